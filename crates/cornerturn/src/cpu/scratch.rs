//! The memory that each thread keeps for its kernels.

use std::cell::Cell;

use super::vector::LINE_BYTES;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; LINE_BYTES]);

thread_local! {
    /// Kept between calls, because faulting in new pages would cost as much as a small transpose.
    static KEPT: Cell<Vec<Line>> = const { Cell::new(Vec::new()) };
}

/// This thread's scratch memory: initialised, and aligned to a line.
pub(super) struct Scratch(Vec<Line>);

impl Scratch {
    /// At least this many bytes, or nothing if memory has run out.
    pub(super) fn take(bytes: usize) -> Option<Scratch> {
        let mut lines = KEPT.try_with(Cell::take).unwrap_or_default();
        let missing = bytes.div_ceil(LINE_BYTES).saturating_sub(lines.len());
        lines.try_reserve_exact(missing).ok()?;
        lines.resize(lines.len() + missing, Line([0; LINE_BYTES]));
        Some(Scratch(lines))
    }

    pub(super) fn start(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // A thread that is exiting has nowhere to keep it, and frees it here.
        _ = KEPT.try_with(|kept| kept.set(std::mem::take(&mut self.0)));
    }
}

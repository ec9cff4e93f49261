//! The buffer where a thread keeps a tile between loading and storing it.

use std::cell::Cell;

use super::vector::LINE_BYTES;

thread_local! {
    /// Kept between calls, because faulting in new pages would cost as much as a small transpose.
    static KEPT: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Where a kernel gets its staging buffer. Every kernel that asks can also do without, slowly, so
/// running out of memory never stops a transpose half-way.
pub(super) enum StagingBuffer<'a> {
    /// The one that this thread keeps. It is taken on first use, grows as needed, and is put back
    /// when this is dropped.
    Kept(Vec<u8>),
    /// Memory that was set aside before a transpose in place began, so that using it allocates
    /// nothing. It is empty if none could be had.
    Reserved(&'a mut [u8]),
}

impl StagingBuffer<'_> {
    pub(super) fn of_this_thread() -> Self {
        StagingBuffer::Kept(Vec::new())
    }

    /// Exactly this many bytes, starting on a line, or nothing if memory has run out. They hold
    /// whatever was left in them.
    pub(super) fn get(&mut self, bytes: usize) -> Option<&mut [u8]> {
        let all = match self {
            StagingBuffer::Reserved(all) => {
                debug_assert!(all.is_empty() || all.len() >= bytes, "too little was reserved");
                all
            }
            StagingBuffer::Kept(all) => {
                if all.is_empty() {
                    *all = KEPT.try_with(Cell::take).unwrap_or_default();
                }
                let unaligned_bytes = bytes + LINE_BYTES - 1;
                if all.len() < unaligned_bytes {
                    // The old buffer is freed first, so that the new one can have its memory.
                    *all = Vec::new();
                    *all = bytemuck::try_zeroed_vec(unaligned_bytes).ok()?;
                }
                &mut all[..]
            }
        };
        let start = all.as_ptr().addr().wrapping_neg() % LINE_BYTES;
        all.get_mut(start..start + bytes)
    }
}

impl Drop for StagingBuffer<'_> {
    #[inline]
    fn drop(&mut self) {
        if let StagingBuffer::Kept(all) = self
            && !all.is_empty()
        {
            // A thread that is exiting has nowhere to keep it, and frees it here.
            _ = KEPT.try_with(|kept| kept.set(std::mem::take(all)));
        }
    }
}

/// The pitch for a copy of rows of this length. An odd number of lines spreads them over the sets
/// of the cache.
pub(super) fn spread_pitch_bytes(row_bytes: usize) -> usize {
    (row_bytes.div_ceil(LINE_BYTES) | 1) * LINE_BYTES
}

/// Sets up this thread's place for a buffer. That takes a few bytes from the C library, which ends
/// the process if it has none, so a new worker does it while there is known to be memory.
pub(super) fn prepare_thread() {
    KEPT.with(|_| ());
}

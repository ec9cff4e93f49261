//! The last step of a strip: from the staging buffer to the destination, in whole lines.
//!
//! A strip's share of a row seldom ends on a line. The odd bytes wait in the spare line before the
//! share, so that the next strip finds them just ahead of its own:
//!
//! ```text
//!  destination lines   |       |       |       |       |       |
//!  first strip           head..stored..........waits
//!  second strip                                stored..........tail
//! ```

use crate::cpu::short_copy::copy_short;
use crate::cpu::valid::Valid;
use crate::cpu::vector::{LINE_BYTES, Vector, VectorJob};

/// A strip's share of one run of the destination.
pub(super) struct StripRun {
    pub(super) from: *mut u8,
    pub(super) to: *mut u8,
    pub(super) bytes: usize,
}

/// Writes one strip's shares of some runs.
///
/// It is [`Valid`] if each share is in the staging buffer, after a spare line, and its place is
/// writable. Unless this is the first strip, the one before stored the bytes that lead up to that
/// place, from the same address. Unless it is the last, each share is a line or more.
/// [`Vector::fence`] must follow the last.
pub(super) struct StripStore<I, F> {
    pub(super) runs: I,
    /// Gives a line of the source for each line that is stored, so that reads and writes overlap.
    pub(super) next_to_prefetch: F,
    pub(super) is_first: bool,
    pub(super) is_last: bool,
    pub(super) stream: bool,
}

impl<I: Iterator<Item = StripRun>, F: FnMut() -> *const u8> VectorJob for Valid<StripStore<I, F>> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let StripStore { runs, mut next_to_prefetch, is_first, is_last, stream } =
            self.into_inner();
        for StripRun { from, to, bytes } in runs {
            // SAFETY: `at` starts less than a line before the share. It stays negative only after
            // the first strip, where those bytes wait in the spare line and their place is part of
            // the same run. Whole lines are aligned, and nothing is written past the share's end.
            unsafe {
                let mut at = -((to.addr() % LINE_BYTES) as isize);
                if is_first && at < 0 {
                    at = (at + LINE_BYTES as isize).min(bytes as isize);
                    copy_short(from, to, at as usize);
                }
                while at + LINE_BYTES as isize <= bytes as isize {
                    V::prefetch(next_to_prefetch());
                    for part in (0..LINE_BYTES / V::BYTES).map(|part| part * V::BYTES) {
                        let (vector, to) = (V::load(from.offset(at).add(part)), to.offset(at));
                        if stream {
                            vector.stream(to.add(part))
                        } else {
                            vector.store(to.add(part))
                        }
                    }
                    at += LINE_BYTES as isize;
                }
                if is_last {
                    copy_short(from.offset(at), to.offset(at), (bytes as isize - at) as usize);
                } else {
                    let last_line = from.add(bytes - LINE_BYTES);
                    last_line.copy_to_nonoverlapping(from.sub(LINE_BYTES), LINE_BYTES);
                }
            }
        }
    }
}

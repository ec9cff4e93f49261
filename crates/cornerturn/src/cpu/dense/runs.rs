//! The kernel for elements of many lines, beyond the cache: each is a streaming copy of its own.
//!
//! ```text
//!  destination lines   |       |       |       |       |
//!  one element            head.streamed................tail
//! ```
//!
//! Only the head and the tail go through the cache. While an element is copied, the next one's
//! source and ends are prefetched.

use super::elementwise::copy_short;
use crate::cpu::Matrix;
use crate::cpu::level::Job;
use crate::cpu::tuning::LEAD_BYTES;
use crate::cpu::vector::{LINE_BYTES, Vector, prefetch_shared_line};

/// Transposes a valid matrix.
pub(super) struct Runs<'a>(pub(super) &'a Matrix);

impl Job for Runs<'_> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let matrix = *self.0;
        let bytes = matrix.element_bytes;
        let lead = bytes.min(LEAD_BYTES);
        for col in 0..matrix.cols.len {
            for row in 0..matrix.rows.len {
                let (from, to) = (matrix.src_at(row, col), matrix.dst_at(row, col));
                let (row, col) =
                    if row + 1 < matrix.rows.len { (row + 1, col) } else { (0, col + 1) };
                let (next_from, next_to) = (matrix.src_at(row, col), matrix.dst_at(row, col));
                let head = bytes.min(to.addr().wrapping_neg() % LINE_BYTES);
                let end = bytes - (bytes - head) % LINE_BYTES;
                // SAFETY: the head, the aligned lines and the tail make up one element of the
                // matrix. The caller vouches for that and `V`.
                unsafe {
                    V::prefetch(next_from);
                    V::prefetch(next_from.wrapping_add(lead - 1));
                    prefetch_shared_line::<V>(next_to);
                    prefetch_shared_line::<V>(next_to.wrapping_add(bytes));
                    copy_short(from, to, head);
                    for line in (head..end).step_by(LINE_BYTES) {
                        let ahead = line + lead + LINE_BYTES - 1;
                        V::prefetch(match ahead.checked_sub(bytes) {
                            Some(beyond) => next_from.wrapping_add(beyond),
                            None => from.add(ahead),
                        });
                        for at in (0..LINE_BYTES / V::BYTES).map(|part| line + part * V::BYTES) {
                            V::load(from.add(at)).stream(to.add(at));
                        }
                    }
                    copy_short(from.add(end), to.add(end), bytes - end);
                }
            }
        }
        // SAFETY: the caller vouches for `V`.
        unsafe { V::fence() };
    }
}

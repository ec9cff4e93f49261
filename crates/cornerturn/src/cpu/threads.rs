//! Cutting a transpose into parts, and sharing them among threads.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Matrix, tuning};
use crate::form::Form;

/// Calls `work` on parts that together cover every matrix of `form` once, on up to `threads`
/// threads. `first` is the batch's first matrix.
pub(super) fn for_each_part(
    form: &Form,
    first: &Matrix,
    threads: usize,
    work: impl Fn(&Matrix) + Sync,
) {
    let nth = |index| {
        let (src, dst) = form.matrix_offsets(index);
        Matrix {
            src: first.src.wrapping_offset(src),
            dst: first.dst.wrapping_offset(dst),
            ..*first
        }
    };
    let matrices = form.matrices();
    if threads == 1 {
        return (0..matrices).for_each(|index| work(&nth(index)));
    }

    // The longer side is cut, which leaves the longest runs in both buffers.
    let most = threads * tuning::PARTS_PER_THREAD;
    let wanted =
        (form.bytes() / tuning::SPARE_PART_BYTES).next_multiple_of(threads).clamp(threads, most);
    let side = first.rows.len.max(first.cols.len);
    let grain = (tuning::PART_GRAIN_BYTES / first.element_bytes).max(1);
    let step = side.div_ceil(wanted.div_ceil(matrices)).next_multiple_of(grain);
    let cuts = side.div_ceil(step);
    let parts = matrices * cuts;
    let part = |index: usize| {
        let start = index % cuts * step;
        let range = start..side.min(start + step);
        if first.rows.len > first.cols.len {
            nth(index / cuts).part(range, 0..first.cols.len)
        } else {
            nth(index / cuts).part(0..first.rows.len, range)
        }
    };
    share(parts, parts.div_ceil(most), threads, |range| range.for_each(|at| work(&part(at))));
}

/// Hands out `0..count` in chunks to this thread and `threads - 1` of the pool's.
fn share(count: usize, chunk: usize, threads: usize, work: impl Fn(Range<usize>) + Sync) {
    let next = AtomicUsize::new(0);
    let worker = || {
        loop {
            let start = next.fetch_add(chunk, Ordering::Relaxed);
            if start >= count {
                break;
            }
            work(start..count.min(start + chunk));
        }
    };
    rayon::in_place_scope(|scope| {
        for _ in 1..threads.min(count) {
            scope.spawn(|_| worker());
        }
        worker();
    });
}

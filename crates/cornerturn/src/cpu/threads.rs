//! Cutting a transpose into parts, and sharing them among threads.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::odometer::Odometer;
use super::{pool, tuning};
use crate::form::Form;

/// A rectangle of one matrix of a batch. It starts on a whole word of packed elements.
pub(super) struct Part {
    /// The distances in bytes from the batch's first matrix to this one.
    pub(super) src_offset: isize,
    pub(super) dst_offset: isize,
    pub(super) rows: Range<usize>,
    pub(super) cols: Range<usize>,
}

/// Calls `work`, on up to `threads` threads, with parts that cover every matrix of `form` once.
pub(super) fn for_each_part(
    form: &Form,
    [rows, cols]: [usize; 2],
    element_bits: usize,
    threads: usize,
    work: impl Fn(Part) + Sync,
) {
    let whole = |batch: &Odometer| Part {
        src_offset: batch.src_offset,
        dst_offset: batch.dst_offset,
        rows: 0..rows,
        cols: 0..cols,
    };
    let matrices = form.matrices();
    let wanted = parts_wanted(form.bytes(), threads);
    if matrices >= wanted {
        return for_each_range(matrices, threads, |range| {
            let mut batch = Odometer::at(&form.batch, range.start);
            for _ in range {
                work(whole(&batch));
                batch.advance();
            }
        });
    }

    // Both sides are cut, so as to leave the longest runs in both buffers.
    let cuts = wanted.div_ceil(matrices);
    let downs = (1..=cuts).filter(|&down| cuts.is_multiple_of(down));
    let shortest_run = |down: &usize| {
        (rows / down).min((cols / (cuts / down)).saturating_mul(tuning::PART_ASPECT))
    };
    let down = downs.rev().max_by_key(shortest_run).unwrap_or(1);
    let grain = (8 * tuning::PART_GRAIN_BYTES / element_bits).max(1);
    let part = |index: usize| Part {
        rows: piece(rows, grain, index % down, down),
        cols: piece(cols, grain, index % cuts / down, cuts / down),
        ..whole(&Odometer::at(&form.batch, index / cuts))
    };
    share(matrices * cuts, 1, threads, |_, chunks| {
        let parts = chunks.flatten().map(part);
        parts.filter(|part| !part.rows.is_empty() && !part.cols.is_empty()).for_each(&work);
    });
}

/// One of `count` pieces of `0..len` that start on multiples of `grain`, and differ by a grain at
/// most.
fn piece(len: usize, grain: usize, index: usize, count: usize) -> Range<usize> {
    let grains = len.div_ceil(grain);
    let start =
        |index: usize| len.min((grains / count * index + (grains % count * index) / count) * grain);
    start(index)..start(index + 1)
}

/// Calls `work`, on up to `threads` threads, with ranges that cover `0..count` once.
pub(super) fn for_each_range(count: usize, threads: usize, work: impl Fn(Range<usize>) + Sync) {
    if threads == 1 {
        return work(0..count);
    }
    let chunk = count.div_ceil(threads * tuning::PARTS_PER_THREAD).max(1);
    share(count, chunk, threads, |_, chunks| chunks.for_each(&work));
}

fn parts_wanted(bytes: usize, threads: usize) -> usize {
    if threads == 1 {
        return 1;
    }
    let most = threads * tuning::PARTS_PER_THREAD;
    (bytes / tuning::SPARE_PART_BYTES).next_multiple_of(threads).clamp(threads, most)
}

/// One thread's chunks of a range that several take from.
pub(super) struct Chunks<'a> {
    next: &'a AtomicUsize,
    count: usize,
    chunk: usize,
}

impl Iterator for Chunks<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let start = self.next.fetch_add(self.chunk, Ordering::Relaxed);
        (start < self.count).then(|| start..self.count.min(start + self.chunk))
    }
}

/// Hands out `0..count` in chunks to this thread and up to `threads - 1` of the pool's, so a slow
/// one gets less. Each calls `work` once, with its own number. One thread never touches the pool.
pub(super) fn share(
    count: usize,
    chunk: usize,
    threads: usize,
    work: impl Fn(usize, Chunks) + Sync,
) {
    let next = AtomicUsize::new(0);
    let worker = &|number| work(number, Chunks { next: &next, count, chunk });
    match threads.min(count.div_ceil(chunk)) {
        0 | 1 => worker(0),
        threads => pool::run_on(threads, worker),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;
    use crate::Layout;

    /// The sides of each part of a matrix.
    fn parts(rows: usize, cols: usize, element_bits: usize, threads: usize) -> Vec<[usize; 2]> {
        let (layout, sides) = (Layout::matrix(rows, cols, 1).unwrap(), Mutex::new(Vec::new()));
        for_each_part(layout.form(), [rows, cols], element_bits, threads, |part| {
            sides.lock().unwrap().push([part.rows.len(), part.cols.len()]);
        });
        sides.into_inner().unwrap()
    }

    #[test]
    fn every_thread_gets_a_part_with_long_runs() {
        assert_eq!(parts(8192, 8192, 1, 16), [[4096, 1024]; 16]);
        assert_eq!(parts(8192, 8192, 32, 2), [[8192, 4096]; 2]);
        assert_eq!(parts(1 << 20, 3, 32, 16), [[1 << 16, 3]; 16]);
        let odd = parts(8191, 8193, 32, 16);
        assert_eq!(odd.len(), 16);
        assert!(odd.iter().all(|[rows, cols]| rows.abs_diff(4096).max(cols.abs_diff(1024)) <= 32));
    }
}

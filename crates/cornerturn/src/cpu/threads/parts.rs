//! Cutting a batch of matrices into parts, so that each thread has some.

use std::ops::Range;

use super::workers::WorkerSet;
use crate::cpu::odometer::Odometer;
use crate::cpu::staging::StagingBuffer;
use crate::cpu::tuning;
use crate::form::Form;

/// A rectangle of one matrix of a batch. It starts on a whole word of packed elements.
pub(in crate::cpu) struct Part {
    /// The distances in bytes from the batch's first matrix to this one.
    pub(in crate::cpu) src_offset: isize,
    pub(in crate::cpu) dst_offset: isize,
    pub(in crate::cpu) rows: Range<usize>,
    pub(in crate::cpu) cols: Range<usize>,
}

/// Has the workers call `work` with parts that cover every matrix of `form`, and do not overlap.
pub(in crate::cpu) fn for_each_part(
    form: &Form,
    [rows, cols]: [usize; 2],
    element_bits: usize,
    workers: WorkerSet,
    work: impl Fn(Part, &mut StagingBuffer) + Sync,
) {
    let whole = |batch: &Odometer| Part {
        src_offset: batch.src_offset,
        dst_offset: batch.dst_offset,
        rows: 0..rows,
        cols: 0..cols,
    };
    let matrices = form.matrices();
    let wanted = parts_wanted(form, workers.threads());
    if matrices >= wanted {
        return for_each_range(matrices, workers, |range, staging| {
            let mut batch = Odometer::at(&form.batch, range.start);
            for _ in range {
                work(whole(&batch), staging);
                batch.advance();
            }
        });
    }

    // Each matrix becomes a grid of parts, `down` high and `across` wide. Of the grids with the
    // right number of parts, this picks the one that leaves the longest runs in both buffers.
    let parts = wanted.div_ceil(matrices);
    let downs = (1..=parts).filter(|&down| parts.is_multiple_of(down));
    let shortest_run = |down: &usize| {
        (rows / down).min((cols / (parts / down)).saturating_mul(tuning::PART_ASPECT))
    };
    let down = downs.rev().max_by_key(shortest_run).unwrap_or(1);
    let across = parts / down;
    let grain = (8 * tuning::PART_GRAIN_BYTES / element_bits).max(1);
    let part = |index: usize| Part {
        rows: even_share(rows, grain, index % down, down),
        cols: even_share(cols, grain, index % parts / down, across),
        ..whole(&Odometer::at(&form.batch, index / parts))
    };
    workers.share(matrices * parts, 1, &|claims, staging| {
        let parts = claims.flatten().map(part);
        for part in parts.filter(|part| !part.rows.is_empty() && !part.cols.is_empty()) {
            work(part, staging);
        }
    });
}

/// One of `count` ranges of `0..len` that start on multiples of `grain`, and whose lengths differ
/// by a grain at most.
pub(in crate::cpu) fn even_share(
    len: usize,
    grain: usize,
    index: usize,
    count: usize,
) -> Range<usize> {
    let grains = len.div_ceil(grain) as u128;
    let start = |index: usize| len.min((grains * index as u128 / count as u128) as usize * grain);
    start(index)..start(index + 1)
}

/// Has the workers call `work` with ranges that cover `0..count`, and do not overlap.
pub(in crate::cpu) fn for_each_range(
    count: usize,
    workers: WorkerSet,
    work: impl Fn(Range<usize>, &mut StagingBuffer) + Sync,
) {
    if workers.threads() == 1 {
        return workers.work_alone(|staging| work(0..count, staging));
    }
    let at_once = count.div_ceil(workers.threads() * tuning::PARTS_PER_THREAD).max(1);
    workers.share(count, at_once, &|claims, staging| claims.for_each(|range| work(range, staging)));
}

#[inline]
fn parts_wanted(form: &Form, threads: usize) -> usize {
    if threads == 1 {
        return 1;
    }
    let most = threads * tuning::PARTS_PER_THREAD;
    (form.bytes() / tuning::SPARE_PART_BYTES).next_multiple_of(threads).clamp(threads, most)
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;
    use crate::layout::Layout;

    /// The sides of each part of a matrix.
    fn parts(rows: usize, cols: usize, element_bits: usize, threads: usize) -> Vec<[usize; 2]> {
        let (layout, sides) = (Layout::matrix(rows, cols, 1).unwrap(), Mutex::new(Vec::new()));
        let workers = WorkerSet::Pool(threads);
        for_each_part(layout.form(), [rows, cols], element_bits, workers, |part, _| {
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

//! How a pass spends the budget: on one or two slabs, and on the workers that fill and drain them.

use cornerturn::Side::{Destination, Source};

use super::grid::Grid;
use super::problem::{Chunks, Problem};
use super::tuning::{
    ALLOWANCE_BYTES, LIBRARY_COPIES, MOST_CHUNKS_PER_PIECE, MOST_PART_BYTES, MOST_READ_BYTES,
    MOST_WRITE_BYTES, PIECE_SHARE, SERIAL_WORKERS, SPARE_SHARE, WORKERS_SHARE,
};
use crate::engine::tuning::workers_for;

/// Which pass of a plan it is, and so which of its ends are stores and which the temporary file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Only,
    First,
    Second,
}

impl Stage {
    /// The store that it reads and the one that it writes. `None` is the temporary file.
    pub(super) fn ends(self, problem: &Problem) -> [Option<&Chunks>; 2] {
        [(Source, Stage::Second), (Destination, Stage::First)]
            .map(|(side, without)| (self != without).then(|| problem.side(side)))
    }

    /// The grid of its smallest slabs.
    pub(super) fn least_slabs(self, problem: &Problem) -> Grid {
        match self {
            Stage::Only => problem.common_grid(),
            Stage::First => problem.side(Source).grid.clone(),
            Stage::Second => problem.side(Destination).grid.clone(),
        }
    }

    /// The least budget that it can run in.
    pub(super) fn least_budget_bytes(self, problem: &Problem) -> usize {
        let slab_bytes = problem.bytes(&self.least_slabs(problem).extents);
        let with_worker = |chunks: &Chunks| {
            let chunk_bytes = chunks.bytes(&chunks.grid.extents);
            let all_bytes = slab_bytes.saturating_add(worker_bytes(Some(chunks), chunk_bytes));
            all_bytes.saturating_sub(ALLOWANCE_BYTES).max(chunk_bytes)
        };
        self.ends(problem).into_iter().flatten().map(with_worker).fold(slab_bytes, usize::max)
    }
}

/// The arrays have an entry for the end that reads, and one for the end that writes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Allotment {
    /// With two, one is drained while the next is filled.
    pub(super) slabs_held: usize,
    /// The most that each may take.
    pub(super) slab_bytes: usize,
    pub(super) workers: [usize; 2],
    /// The most that a worker moves at a time, in that end's own elements.
    pub(super) piece_bytes: [usize; 2],
}

impl Allotment {
    /// The way with the most overlap that leaves room for a slab, if the budget allows any.
    pub(super) fn new(
        problem: &Problem,
        stage: Stage,
        budget: usize,
        threads: usize,
    ) -> Option<Allotment> {
        if budget < stage.least_budget_bytes(problem) {
            return None;
        }
        let (ends, least_bytes) =
            (stage.ends(problem), problem.bytes(&stage.least_slabs(problem).extents));
        let piece_bytes = [0, 1].map(|end| {
            let share_bytes = budget / PIECE_SHARE;
            let Some(chunks) = ends[end] else { return share_bytes.min(MOST_PART_BYTES) };
            let chunk_bytes = chunks.bytes(&chunks.grid.extents);
            let most_bytes = match chunks.padded_bytes {
                Some(_) => chunk_bytes.saturating_mul(MOST_CHUNKS_PER_PIECE),
                None => usize::MAX,
            };
            let ample_bytes = [MOST_READ_BYTES, MOST_WRITE_BYTES][end];
            share_bytes.min(ample_bytes).min(most_bytes).max(chunk_bytes)
        });

        let fitting = |slabs_held: usize, most_workers: usize| {
            let workers = ends.map(|end| match end {
                Some(chunks) if chunks.is_serial => most_workers.min(SERIAL_WORKERS),
                Some(_) => most_workers,
                // A file takes one write at a time, and one reader is faster than any library.
                None => 1,
            });
            let [reading, writing] = [0, 1]
                .map(|end| worker_bytes(ends[end], piece_bytes[end]).saturating_mul(workers[end]));
            // A lone slab is never filled and drained at once.
            let workers_bytes = if slabs_held == 1 {
                reading.max(writing)
            } else {
                reading.saturating_add(writing)
            };
            let room_bytes = budget.checked_sub(workers_bytes)?;
            let slab_bytes =
                (room_bytes.saturating_sub(budget / SPARE_SHARE) / slabs_held).max(least_bytes);
            let is_modest = most_workers == 1 || workers_bytes <= budget / WORKERS_SHARE;
            let allotment = Allotment { slabs_held, slab_bytes, workers, piece_bytes };
            (is_modest && least_bytes <= room_bytes / slabs_held).then_some(allotment)
        };
        let with_most_workers = |slabs_held: usize| {
            let most = (threads / slabs_held).min(workers_for(budget));
            (1..=most).rev().find_map(|workers| fitting(slabs_held, workers))
        };
        let least =
            Allotment { slabs_held: 1, slab_bytes: least_bytes, workers: [1, 1], piece_bytes };
        Some(with_most_workers(2).or_else(|| with_most_workers(1)).unwrap_or(least))
    }
}

/// The memory of a worker that moves pieces of this size, with what its library takes.
fn worker_bytes(end: Option<&Chunks>, piece_bytes: usize) -> usize {
    let library_bytes = end.map_or(0, |chunks| piece_bytes.max(chunks.padded_bytes.unwrap_or(0)));
    library_bytes.saturating_mul(LIBRARY_COPIES).saturating_add(piece_bytes)
}

//! Prefetching the source, run by run, some way ahead of the fill.

use std::ops::Range;

use super::grid::{Grid, Tile};
use super::patch::{Offsets, Patch};
use crate::cpu::tuning;
use crate::cpu::vector::{LINE_BYTES, Vector, step};

const PAGE_BYTES: usize = 4096;

/// Some runs of a tile's source.
#[derive(Clone, Debug)]
struct Stretch<'a> {
    first: *const u8,
    offsets: Offsets<'a>,
    runs: Range<usize>,
    run_bytes: usize,
}

impl<'a> Stretch<'a> {
    fn run(first: *const u8, run_bytes: usize) -> Self {
        Stretch { first, runs: 0..usize::from(run_bytes > 0), run_bytes, ..Stretch::default() }
    }

    fn rows(patch: &Patch<'a>, runs: Range<usize>) -> Self {
        let run_bytes = patch.cols * patch.element_bytes;
        Stretch { first: patch.src, offsets: patch.src_rows, runs, run_bytes }
    }
}

impl Default for Stretch<'_> {
    fn default() -> Self {
        Stretch { first: std::ptr::null(), offsets: Offsets::Pitched(0), runs: 0..0, run_bytes: 0 }
    }
}

/// The rest of one tile's source, and then the start of the next one's.
#[derive(Debug, Default)]
pub(super) struct Lookahead<'a> {
    stretches: [Stretch<'a>; 2],
    woven: bool,
    /// What is left of the current run.
    next: *const u8,
    left_bytes: isize,
    /// What is due, or if negative, how much was fetched early.
    due_bytes: isize,
}

impl<'a> Lookahead<'a> {
    /// What to prefetch during a fill that reads `band_rows` side by side.
    pub(super) fn leading(patch: &Patch<'a>, next: &Tile, band_rows: usize) -> Self {
        let row_bytes = patch.cols * patch.element_bytes;
        let lead_bytes = band_rows * row_bytes + tuning::LEAD_BYTES;
        let contiguous = patch.src_col_stride_bytes == patch.element_bytes as isize;
        let stretches = if !contiguous && patch.cols > 1 {
            Default::default()
        } else if patch.src_is_one_run() {
            let bytes = patch.rows * row_bytes;
            let adjacent = next.src == patch.src.wrapping_add(bytes);
            let from_next = if adjacent { 0 } else { lead_bytes.min(bytes) };
            let rest = Stretch::run(patch.src.wrapping_add(lead_bytes), bytes - from_next);
            [rest, Stretch::run(next.src, from_next)]
        } else if row_bytes < LINE_BYTES / 2 {
            // Stepping through such rows would cost more than moving them.
            Default::default()
        } else {
            let lead_rows = lead_bytes.div_ceil(row_bytes);
            let coming = Patch { src: next.src, cols: next.cols, ..*patch };
            [
                Stretch::rows(patch, lead_rows..patch.rows),
                Stretch::rows(&coming, 0..lead_rows.min(next.rows)),
            ]
        };
        Lookahead { stretches, ..Lookahead::default() }
    }

    /// Whether the tiles read a few long streams, each from its start to its end.
    pub(super) fn weaves(grid: &Grid) -> bool {
        let (streams, bytes) = grid.src_streams();
        streams <= tuning::INTERLEAVED_MOST_RUNS && bytes >= tuning::INTERLEAVED_FROM_BYTES
    }

    /// What to prefetch during the fill of such a tile: as much as it reads, by way of [`weave`].
    pub(super) fn woven(patch: &Patch<'a>) -> Self {
        let all = if patch.src_is_one_run() {
            Stretch::run(patch.src, patch.rows * patch.cols * patch.element_bytes)
        } else {
            Stretch::rows(patch, 0..patch.rows)
        };
        Lookahead { stretches: [all, Stretch::default()], woven: true, ..Lookahead::default() }
    }

    /// Prefetches about this many more bytes, if they are left.
    #[inline(always)]
    pub(super) fn fetch<V: Vector>(&mut self, bytes: isize) {
        let (mut next, mut left, mut due) = (self.next, self.left_bytes, self.due_bytes + bytes);
        let woven = self.woven;
        while due > 0 {
            if left <= 0 {
                let stretch = &mut self.stretches[usize::from(self.stretches[0].runs.is_empty())];
                let Some(run) = stretch.runs.next() else { break };
                let start = stretch.first.wrapping_offset(stretch.offsets.of(run));
                let skew = start.addr() % LINE_BYTES;
                (next, left) = (start.wrapping_sub(skew), (stretch.run_bytes + skew) as isize);
                // The parts of lines beyond the ends of a run are not counted.
                let beyond = (left as usize).next_multiple_of(LINE_BYTES) - stretch.run_bytes;
                due += beyond as isize;
            }
            let rest = left - left.min(due);
            while left > rest {
                V::prefetch(if woven { next.map_addr(weave) } else { next });
                next = step(next, LINE_BYTES as isize);
                (left, due) = (left - LINE_BYTES as isize, due - LINE_BYTES as isize);
            }
        }
        (self.next, self.left_bytes, self.due_bytes) = (next, left, due.min(0));
    }
}

/// Maps a walk through a group of pages to a walk through the next group that takes a piece of each
/// page in turn.
///
/// ```text
///  reading       0 1 | 2 3          prefetching       0 2 | 1 3
/// ```
#[inline(always)]
fn weave(address: usize) -> usize {
    let pages = 1 << tuning::INTERLEAVED_PAGES_LOG;
    let (piece_bytes, group_bytes) =
        (PAGE_BYTES >> tuning::INTERLEAVED_PAGES_LOG, PAGE_BYTES * pages);
    let piece_of_page = (address & (group_bytes - PAGE_BYTES)) >> tuning::INTERLEAVED_PAGES_LOG;
    let page = (address & (PAGE_BYTES - piece_bytes)) << tuning::INTERLEAVED_PAGES_LOG;
    (address & !(group_bytes - piece_bytes) | page | piece_of_page).wrapping_add(group_bytes)
}

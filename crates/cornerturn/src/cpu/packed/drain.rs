//! The second half of the packed kernel: from the stage to the destination.

use super::Matrix;
use super::blocks::{BLOCK_BYTES, turn};
use crate::cpu::staging::{Fit, StagedRow, Tile, Tiling};
use crate::cpu::tuning::{PACKED_WINDOWS_FROM_BYTES, PREFETCH_ROWS};
use crate::cpu::vector::{LANE_BYTES, Vector};

/// How destination rows are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stores {
    /// A lane at a time, into the cache.
    Lanes,
    /// A lane at a time, past the cache. The rows are short, but together they are one aligned run.
    Run,
    /// Whole lines of each row, past the cache.
    Windows,
}

impl Stores {
    pub(super) fn choose(matrix: &Matrix, row_bytes: usize, stream: bool) -> Stores {
        let is_run = matrix.dst.is_run(row_bytes)
            && (matrix.dst.at(0).addr() | row_bytes).is_multiple_of(LANE_BYTES);
        match stream {
            true if row_bytes >= PACKED_WINDOWS_FROM_BYTES => Stores::Windows,
            true if is_run => Stores::Run,
            _ => Stores::Lanes,
        }
    }
}

pub(super) struct Drain<'a> {
    pub(super) matrix: Matrix<'a>,
    pub(super) stores: Stores,
    pub(super) tiling: &'a Tiling,
    pub(super) strip_bytes: usize,
    /// Whether it turns the blocks of each cell as it comes to them, instead of the fill.
    pub(super) turns_late: bool,
    pub(super) stage: *mut u8,
    /// For each column of a cell, its lane within the cell's part of a strip.
    pub(super) lanes: &'a [u16],
}

impl Drain<'_> {
    /// Writes the tile's part of each of its destination rows.
    ///
    /// # Safety
    ///
    /// The processor supports `V`, the matrix is valid, and the stage holds the tile.
    #[inline(always)]
    pub(super) unsafe fn run<V: Vector>(&self, tile: &Tile) {
        // The source's padding has no rows to go to.
        let end = tile.cols.end.min(self.matrix.cols.saturating_sub(tile.left));
        let mut col = tile.cols.start;
        while col < end {
            // A cell at a time, so that its lanes are a slice of the table.
            let in_cell = col & (self.lanes.len() - 1);
            let lanes = &self.lanes[in_cell..self.lanes.len().min(in_cell + end - col)];
            let cell = self.stage.wrapping_add((col - in_cell) * LANE_BYTES);
            if self.turns_late {
                for strip in tile.strips.clone() {
                    let first = cell.wrapping_add(tile.slot(strip) * self.strip_bytes);
                    for block in (0..self.lanes.len() * LANE_BYTES).step_by(BLOCK_BYTES) {
                        // SAFETY: the caller's promise, and this is a block of the cell.
                        unsafe { turn::<V>(first.add(block)) };
                    }
                }
            }
            // SAFETY: the caller's promise.
            unsafe { self.write_cell::<V>(tile, cell, lanes, tile.left + col) };
            col += lanes.len();
        }
    }

    #[inline(always)]
    unsafe fn write_cell<V: Vector>(
        &self,
        tile: &Tile,
        cell: *const u8,
        lanes: &[u16],
        first_row: usize,
    ) {
        let Drain { strip_bytes, matrix: Matrix { dst, .. }, .. } = *self;
        let Tiling { dst_row_bytes, window_lines, .. } = *self.tiling;
        let staged = lanes.iter().map(|&lane| cell.wrapping_add(usize::from(lane) * LANE_BYTES));
        let Tile { window_start, fit, .. } = *tile;
        let (strips, lead_bytes) = (tile.strips.len(), tile.lead_bytes());
        let after_bytes = dst_row_bytes as isize - window_start as isize;
        let window = |row| dst.at(row).wrapping_add(window_start);

        // SAFETY: each arm writes only the tile's part of a row, from the strips that hold it.
        // Lanes have no skew, so their stage starts with their window, and a run is aligned.
        unsafe {
            match self.stores {
                Stores::Run if dst_row_bytes == LANE_BYTES => {
                    let to = window(first_row);
                    for (index, from) in staged.enumerate() {
                        V::stream_lane(from, to.add(index * LANE_BYTES));
                    }
                }
                Stores::Run => {
                    for (row, from) in (first_row..).zip(staged) {
                        let to = window(row);
                        for strip in 0..strips {
                            V::stream_lane(
                                from.add(strip * strip_bytes),
                                to.add(strip * LANE_BYTES),
                            );
                        }
                    }
                }
                Stores::Lanes => {
                    let bytes = (strips * LANE_BYTES).min(after_bytes as usize);
                    for (row, mut from) in (first_row..).zip(staged) {
                        let mut to = window(row);
                        for _ in 0..bytes / LANE_BYTES {
                            from.copy_to_nonoverlapping(to, LANE_BYTES);
                            (from, to) = (from.wrapping_add(strip_bytes), to.add(LANE_BYTES));
                        }
                        if !bytes.is_multiple_of(LANE_BYTES) {
                            from.copy_to_nonoverlapping(to, bytes % LANE_BYTES);
                        }
                    }
                }
                Stores::Windows => {
                    for (row, lane) in (first_row..).zip(staged) {
                        let (to, before_bytes) = (window(row), window_start as isize);
                        let staged = StagedRow {
                            lane,
                            strip_bytes,
                            lead_bytes,
                            to,
                            before_bytes,
                            after_bytes,
                        };
                        if fit == Fit::Clipped {
                            let coming = (row + PREFETCH_ROWS).min(self.matrix.cols - 1);
                            staged.prefetch_ends::<V>(window(coming), window_lines);
                        }
                        staged.write::<V>(window_lines, fit);
                    }
                }
            }
        }
    }
}

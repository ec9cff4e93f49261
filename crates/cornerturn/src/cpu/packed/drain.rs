//! The second half of the packed kernel: from the stage to the destination.

use super::{Matrix, Rows};
use crate::cpu::staging::{StagedRow, Tile, Tiling};
use crate::cpu::tuning::PACKED_WINDOWS_FROM_BYTES;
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
        let is_run = matches!(matrix.dst, Rows::Pitched { first, pitch_bytes }
            if pitch_bytes == row_bytes as isize && (first.addr() | row_bytes).is_multiple_of(LANE_BYTES));
        match stream {
            true if row_bytes >= PACKED_WINDOWS_FROM_BYTES => Stores::Windows,
            true if is_run => Stores::Run,
            _ => Stores::Lanes,
        }
    }
}

/// A staged tile on its way out.
pub(super) struct Drain<'a> {
    matrix: Matrix<'a>,
    stores: Stores,
    row_bytes: usize,
    window_lines: usize,
    strip_bytes: usize,
    /// For each column of a cell, its lane within the cell's part of a strip.
    lanes: &'a [u16],
    /// Its columns are those not yet written.
    tile: Tile,
    stage: *const u8,
}

impl<'a> Drain<'a> {
    /// A drain with nothing to write yet.
    pub(super) fn new(
        matrix: Matrix<'a>,
        tiling: &Tiling,
        stores: Stores,
        strip_bytes: usize,
        lanes: &'a [u16],
    ) -> Self {
        let (row_bytes, window_lines) = (tiling.dst_row_bytes, tiling.window_lines);
        Drain {
            matrix,
            stores,
            row_bytes,
            window_lines,
            strip_bytes,
            lanes,
            tile: Tile::default(),
            stage: std::ptr::null(),
        }
    }

    pub(super) fn start(&mut self, mut tile: Tile, stage: *const u8) {
        debug_assert_eq!(self.rows_left(), 0);
        // The source's padding has no rows to go to.
        tile.cols.end = tile.cols.end.min(self.matrix.cols.saturating_sub(tile.left));
        (self.tile, self.stage) = (tile, stage);
    }

    pub(super) fn rows_left(&self) -> usize {
        self.tile.cols.len()
    }

    /// Writes the tile's part of the next `count` rows, or of all that are left.
    ///
    /// # Safety
    ///
    /// The processor supports `V`, the matrix is valid, and the stage holds the tile.
    #[inline(always)]
    pub(super) unsafe fn write<V: Vector>(&mut self, count: usize) {
        let end = self.tile.cols.start + count.min(self.rows_left());
        while self.tile.cols.start < end {
            // A cell at a time, so that its lanes are a slice of the table.
            let col = self.tile.cols.start;
            let in_cell = col & (self.lanes.len() - 1);
            let lanes = &self.lanes[in_cell..self.lanes.len().min(in_cell + end - col)];
            let cell = self.stage.wrapping_add((col - in_cell) * LANE_BYTES);
            // SAFETY: the caller's promise.
            unsafe { self.write_cell::<V>(cell, lanes, self.tile.left + col) };
            self.tile.cols.start += lanes.len();
        }
    }

    #[inline(always)]
    unsafe fn write_cell<V: Vector>(&self, cell: *const u8, lanes: &[u16], first_row: usize) {
        let Drain { strip_bytes, matrix: Matrix { dst, .. }, .. } = *self;
        let staged = lanes.iter().map(|&lane| cell.wrapping_add(usize::from(lane) * LANE_BYTES));
        let Tile { window_start, fit, .. } = self.tile;
        let (strips, lead_bytes) = (self.tile.strips.len(), self.tile.lead_bytes());
        let after_bytes = self.row_bytes as isize - window_start as isize;
        let window = |row| dst.at(row).wrapping_add(window_start);

        // SAFETY: each arm writes only the tile's part of a row, from the strips that hold it.
        // Lanes have no skew, so their stage starts with their window, and a run is aligned.
        unsafe {
            match self.stores {
                Stores::Run if self.row_bytes == LANE_BYTES => {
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
                        StagedRow { lane, strip_bytes, lead_bytes, to, before_bytes, after_bytes }
                            .write::<V, true>(self.window_lines, fit);
                    }
                }
            }
        }
    }
}

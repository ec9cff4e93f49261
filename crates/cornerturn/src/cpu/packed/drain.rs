//! The second half of the packed kernel: from the stage to the destination.

use super::Matrix;
use super::blocks::{BLOCK_BYTES, turn};
use crate::cpu::staging::{Fit, StagedRow, Tile, Tiling};
use crate::cpu::tuning::{PACKED_LATE_TURN_BYTES, PACKED_WINDOWS_FROM_BYTES, PREFETCH_ROWS};
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, LINE_LANES, Vector};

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
    stage: *mut u8,
    /// Whether it turns the blocks of each cell as it comes to them, instead of the fill.
    pub(super) turns_blocks: bool,
    /// The tile's columns whose blocks it has turned.
    turned_cols: usize,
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
            stage: std::ptr::null_mut(),
            turns_blocks: tiling.most_strips().min(row_bytes.div_ceil(LANE_BYTES))
                * lanes.len()
                * LANE_BYTES
                <= PACKED_LATE_TURN_BYTES,
            turned_cols: 0,
        }
    }

    pub(super) fn start(&mut self, mut tile: Tile, stage: *mut u8) {
        debug_assert_eq!(self.rows_left(), 0);
        // The source's padding has no rows to go to.
        tile.cols.end = tile.cols.end.min(self.matrix.cols.saturating_sub(tile.left));
        (self.tile, self.stage, self.turned_cols) = (tile, stage, 0);
    }

    pub(super) fn rows_left(&self) -> usize {
        self.tile.cols.len()
    }

    /// Writes the tile's part of at least `count` more rows, or of all that are left.
    ///
    /// # Safety
    ///
    /// The processor supports `V`, the matrix is valid, and the stage holds the tile.
    #[inline(always)]
    pub(super) unsafe fn write<V: Vector>(&mut self, count: usize) {
        let mut end = self.tile.cols.start + count.min(self.rows_left());
        if self.stores == Stores::Run {
            // A streamed line that is left half written goes to memory in two parts.
            let ends_line = |&col: &usize| {
                self.matrix.dst.at(self.tile.left + col).addr().is_multiple_of(LINE_BYTES)
            };
            end = (end..end + LINE_LANES).find(ends_line).unwrap_or(end).min(self.tile.cols.end);
        }
        while self.tile.cols.start < end {
            // A cell at a time, so that its lanes are a slice of the table.
            let col = self.tile.cols.start;
            let in_cell = col & (self.lanes.len() - 1);
            let lanes = &self.lanes[in_cell..self.lanes.len().min(in_cell + end - col)];
            let cell = self.stage.wrapping_add((col - in_cell) * LANE_BYTES);
            if self.turns_blocks && col >= self.turned_cols {
                self.turned_cols = col - in_cell + self.lanes.len();
                for strip in self.tile.strips.clone() {
                    let first = cell.wrapping_add(self.tile.slot(strip) * self.strip_bytes);
                    for block in (0..self.lanes.len() * LANE_BYTES).step_by(BLOCK_BYTES) {
                        // SAFETY: the caller's promise, and this is a block of the cell.
                        unsafe { turn::<V>(first.add(block)) };
                    }
                }
            }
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
                            staged.prefetch_ends::<V>(window(coming), self.window_lines);
                        }
                        staged.write::<V>(self.window_lines, fit);
                    }
                }
            }
        }
    }
}

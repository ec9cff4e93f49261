//! The second half of the staged kernel: from the stage to the destination.

use super::strip_bytes;
use crate::cpu::Matrix;
use crate::cpu::staging::{Fit, StagedRow, Tile};
use crate::cpu::tuning::{PREFETCH_ROWS, WINDOW_LINES};
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, Vector, prefetch_shared_line, step};

/// A staged tile on its way out, one destination row at a time.
#[derive(Clone, Copy)]
pub(super) struct Drain<const E: usize, const N: usize, const STREAM: bool> {
    pub(super) fit: Fit,
    stage: *const u8,
    lead_bytes: usize,
    /// The next row's column in the tile, and the place where its window would start with no skew.
    col: usize,
    to: *mut u8,
    end_col: usize,
    dst_pitch_bytes: isize,
    /// The bytes of a row before and from `to`.
    before_bytes: isize,
    after_bytes: isize,
}

impl<const E: usize, const N: usize, const STREAM: bool> Drain<E, N, STREAM> {
    #[inline(always)]
    pub(super) fn new(matrix: &Matrix, tile: &Tile, stage: *const u8) -> Self {
        let before_bytes = tile.window_start as isize;
        Drain {
            fit: tile.fit,
            stage,
            lead_bytes: tile.lead_bytes(),
            col: tile.cols.start,
            to: matrix.dst_at(0, tile.left + tile.cols.start).wrapping_offset(before_bytes),
            end_col: tile.cols.end,
            dst_pitch_bytes: matrix.cols.dst_stride_bytes,
            before_bytes,
            after_bytes: (matrix.rows.len * E) as isize - before_bytes,
        }
    }

    #[inline(always)]
    pub(super) fn rows_left(&self) -> usize {
        self.end_col - self.col
    }

    /// Writes the window of the next row. `fit` is `self.fit` or a later kind, as a constant.
    ///
    /// # Safety
    ///
    /// The processor supports `V`, the matrix is valid, the stage holds the tile, and a row is
    /// left.
    #[inline(always)]
    pub(super) unsafe fn write_row<V: Vector>(&mut self, fit: Fit) {
        let lanes = const { &lanes_of_columns(N, V::LANES) };
        let in_vector = self.col % (N * V::LANES);
        let lane = self.col - in_vector + usize::from(lanes[in_vector]);
        let row = StagedRow {
            lane: self.stage.wrapping_add(lane * LANE_BYTES),
            strip_bytes: strip_bytes(E),
            lead_bytes: self.lead_bytes,
            to: self.to,
            before_bytes: self.before_bytes,
            after_bytes: self.after_bytes,
        };
        self.col += 1;
        self.to = step(self.to, self.dst_pitch_bytes).cast_mut();
        // SAFETY: the caller's promise.
        unsafe {
            let coming = row.to.wrapping_offset(self.dst_pitch_bytes.wrapping_mul(PREFETCH_ROWS));
            if !STREAM {
                for line in 0..WINDOW_LINES {
                    V::prefetch(coming.wrapping_add(line * LINE_BYTES));
                }
            } else if fit == Fit::Clipped {
                if self.before_bytes == 0 {
                    prefetch_shared_line::<V>(coming);
                }
                if self.after_bytes < (WINDOW_LINES * LINE_BYTES) as isize {
                    prefetch_shared_line::<V>(coming.wrapping_offset(self.after_bytes));
                }
            }
            row.write::<V, STREAM>(WINDOW_LINES, fit);
        }
    }
}

/// For each column of a source vector, the lane in which the fill leaves it.
const fn lanes_of_columns(lane_cols: usize, vector_lanes: usize) -> [u8; LINE_BYTES] {
    let (mut lanes, mut col) = ([0; LINE_BYTES], 0);
    while col < lane_cols * vector_lanes {
        lanes[col] = (col % lane_cols * vector_lanes + col / lane_cols) as u8;
        col += 1;
    }
    lanes
}

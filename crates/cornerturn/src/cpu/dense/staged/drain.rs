//! The second half of the staged kernel: from the stage to the destination.

use super::stage::Place;
use crate::cpu::matrix::Matrix;
use crate::cpu::tuning::{PREFETCH_ROWS, WINDOW_LINES};
use crate::cpu::vector::{LINE_BYTES, Vector, step};
use crate::cpu::windows::{StagedRow, StagedTile, WindowFit};

/// A staged tile on its way out, one destination row at a time.
#[derive(Clone, Copy)]
pub(super) struct Drain<const E: usize, const N: usize> {
    pub(super) fit: WindowFit,
    place: Place<E>,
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

impl<const E: usize, const N: usize> Drain<E, N> {
    #[inline(always)]
    pub(super) fn new(matrix: &Matrix, tile: &StagedTile, place: Place<E>) -> Self {
        let before_bytes = tile.window_start as isize;
        Drain {
            fit: tile.fit,
            place,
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

    /// How many columns of the tile's blocks need no more writing, and how many they have.
    #[inline(always)]
    pub(super) fn progress(&self) -> (usize, usize) {
        (self.col, self.end_col.next_multiple_of(Place::<E>::BLOCK_LANES))
    }

    /// Writes the window of the next row. `fit` is `self.fit` or a later kind, as a constant.
    ///
    /// # Safety
    ///
    /// The matrix is valid, the stage holds the tile, and a row is left. [`Vector::fence`] follows.
    #[inline(always)]
    pub(super) unsafe fn write_row<V: Vector>(&mut self, fit: WindowFit) {
        let lanes = const { &lanes_of_columns(N, V::LANES) };
        let in_vector = self.col % (N * V::LANES);
        let lane = self.col - in_vector + usize::from(lanes[in_vector]);
        let row = StagedRow {
            lane: self.place.lane(0, lane),
            band_bytes: self.place.band_bytes,
            lead_bytes: self.lead_bytes,
            to: self.to,
            before_bytes: self.before_bytes,
            after_bytes: self.after_bytes,
        };
        self.col += 1;
        self.to = step(self.to, self.dst_pitch_bytes).cast_mut();
        if fit == WindowFit::Clipped {
            let coming =
                row.to.wrapping_offset(self.dst_pitch_bytes.wrapping_mul(PREFETCH_ROWS as isize));
            row.prefetch_ends::<V>(coming, WINDOW_LINES);
        }
        // SAFETY: a row was left, so this is one of the valid matrix's, whose tile is in the stage.
        unsafe { row.store::<V>(WINDOW_LINES, fit) };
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

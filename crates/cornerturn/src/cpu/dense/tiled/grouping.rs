//! Lengthening short sides with axes of the batch.
//!
//! Where the innermost axes are short, a tile's rows count through several of the destination's
//! innermost axes, and its columns through several of the source's:
//!
//! ```text
//!  source axes        h   w   [t   c]      a row of a tile is contiguous in the source
//!  destination axes   c   t   [w   h]      and a column in the destination
//! ```

use super::grid::{Grid, TILE_AXES};
use super::side::Side;
use crate::axis::Axis;
use crate::cpu::tuning;
use crate::cpu::vector::LINE_BYTES;

impl Grid {
    pub(super) fn group_axes(&mut self) {
        while self.take_axis() {}
        if self.is_cramped() {
            self.give_columns_to_rows();
        }
    }

    /// Lengthens the shorter side that can take an axis of the batch and would gain by it.
    fn take_axis(&mut self) -> bool {
        let element_bytes = self.element_bytes;
        let (row_bytes, col_bytes) = (self.rows.len * element_bytes, self.cols.len * element_bytes);
        let batch = self.batch();
        // A side with several axes can no longer join the other's short runs into one.
        let [dst_gapless, src_gapless] = self.gapless();
        let short = tuning::SHORT_RUN_BYTES;
        let rows_gain = row_bytes < tuning::GROUPED_RUN_BYTES
            && !(src_gapless && col_bytes < short && row_bytes >= short);
        let cols_gain = col_bytes < tuning::GROUPED_RUN_BYTES
            && self.first_cols.src_stride_bytes == element_bytes as isize
            && !(dst_gapless && row_bytes < short);
        let for_rows = batch.iter().position(|axis| axis.dst_stride_bytes == row_bytes as isize);
        let for_cols = batch.iter().position(|axis| axis.src_stride_bytes == col_bytes as isize);
        let (to_cols, index) =
            match (for_rows.filter(|_| rows_gain), for_cols.filter(|_| cols_gain)) {
                (Some(_), Some(index)) if col_bytes < row_bytes => (true, index),
                (Some(index), _) => (false, index),
                (None, Some(index)) => (true, index),
                (None, None) => return false,
            };
        let axis = self.remove_from_batch(index);
        if to_cols {
            self.cols.extend(axis)
        } else {
            self.rows.extend(axis)
        }
        true
    }

    fn remove_from_batch(&mut self, index: usize) -> Axis {
        self.axes[TILE_AXES + index..self.axis_count].rotate_left(1);
        self.axis_count -= 1;
        self.axes[self.axis_count]
    }

    /// Whether the destination's runs are too short to pay, because they go on along the columns.
    fn is_cramped(&self) -> bool {
        let row_bytes = self.rows.len * self.element_bytes;
        if self.gapless()[0] {
            !self.batch().is_empty() && self.rows.len * self.cols.len < tuning::LEAST_TILE_ELEMENTS
        } else {
            let mut col_axes = self.cols.inner.iter().chain([&self.cols.outer]);
            row_bytes < LINE_BYTES
                && col_axes.any(|axis| axis.dst_stride_bytes == row_bytes as isize)
        }
    }

    /// Lets the rows take any axis, and makes the source's densest other one the columns. Their
    /// elements are then seldom adjacent, but both buffers' lines are still used whole.
    fn give_columns_to_rows(&mut self) {
        let cols = std::mem::replace(&mut self.cols, Side::new(Axis::ABSENT));
        for axis in cols.inner.into_iter().chain([cols.outer]) {
            self.axes[self.axis_count] = axis;
            self.axis_count += 1;
        }
        while let row_bytes @ ..tuning::SHORT_RUN_BYTES = self.rows.len * self.element_bytes
            && let Some(index) =
                self.batch().iter().position(|axis| axis.dst_stride_bytes == row_bytes as isize)
        {
            let axis = self.remove_from_batch(index);
            self.rows.extend(axis);
        }
        // The source's lines are finished by the next few tiles, if not by this one.
        let batch = &mut self.axes[TILE_AXES..self.axis_count];
        batch.sort_unstable_by_key(|axis| axis.src_stride_bytes.unsigned_abs());
        if !batch.is_empty() {
            self.cols = Side::new(self.remove_from_batch(0));
        }
        self.first_cols = self.cols.outer;
    }
}

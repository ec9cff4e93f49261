//! Finding the small matrices of a batch that follow each other in both buffers.

use super::fill::Table;
use crate::axis::Axis;
use crate::cpu::matrix::Matrix;
use crate::cpu::odometer::Odometer;
use crate::cpu::tuning::{SMALL_MATRICES_FROM, SMALL_MATRIX_MOST_BYTES};
use crate::form::Form;

/// The destination's innermost axes, where they are the source's innermost too, in another order.
pub(in crate::cpu::dense) struct Cell {
    pub(super) bytes: usize,
    element_bytes: usize,
    /// All axes in the destination's order: the cell's, the one that repeats it, and the rest.
    axes: Vec<Axis>,
    own_axes: usize,
}

impl Cell {
    /// The smallest cell, if it is small enough and repeats often enough for a table.
    pub(in crate::cpu::dense) fn find(form: &Form) -> Option<Cell> {
        // Two axes leave room for one cell only: a row in reverse. This spares matrices the search.
        if form.batch.is_empty() && form.rows.src_stride_bytes >= 0 {
            return None;
        }
        let mut axes = [&[form.rows, form.cols], &form.batch[..]].concat();
        axes.retain(|axis| axis.len > 1);
        axes.sort_by_key(|axis| axis.dst_stride_bytes);
        let element_bytes = form.element_bytes;
        let mut bytes = element_bytes;
        for (own_axes, axis) in axes.iter().enumerate() {
            if bytes > SMALL_MATRIX_MOST_BYTES || axis.dst_stride_bytes != bytes as isize {
                break;
            }
            if axis.src_stride_bytes == bytes as isize && is_dense(&axes[..own_axes], element_bytes)
            {
                let repeated = axis.len >= SMALL_MATRICES_FROM;
                return repeated.then_some(Cell { bytes, element_bytes, axes, own_axes });
            }
            bytes *= axis.len;
        }
        None
    }

    /// How far into a source cell the element with all indices zero is.
    fn origin_bytes(&self) -> isize {
        let backwards = |axis: &Axis| (axis.len - 1) as isize * (-axis.src_stride_bytes).max(0);
        self.axes[..self.own_axes].iter().map(backwards).sum()
    }

    pub(super) fn table(&self) -> Table {
        let mut odometer = Odometer::at(&self.axes[..self.own_axes], 0);
        let first = self.origin_bytes();
        let origins = (0..self.bytes / self.element_bytes).map(|_| {
            let origin = first + odometer.src_offset;
            odometer.advance();
            origin as usize
        });
        Table::new(self.element_bytes, origins.collect())
    }

    /// The array that starts with `first`, as a batch of columns whose elements are cells.
    pub(super) fn columns(&self, first: &Matrix) -> (Matrix, &[Axis]) {
        let column = Matrix {
            src: first.src.wrapping_offset(-self.origin_bytes()),
            dst: first.dst,
            element_bytes: self.bytes,
            rows: self.axes[self.own_axes],
            cols: Axis { len: 1, src_stride_bytes: self.bytes as isize, dst_stride_bytes: 0 },
        };
        (column, &self.axes[self.own_axes + 1..])
    }
}

/// Whether the source's elements along these axes fill a range of bytes, each byte once.
fn is_dense(axes: &[Axis], element_bytes: usize) -> bool {
    let next = |bytes: usize| {
        let axis = axes.iter().find(|axis| axis.src_stride_bytes.unsigned_abs() == bytes)?;
        Some(bytes * axis.len)
    };
    axes.iter().try_fold(element_bytes, |bytes, _| next(bytes)).is_some()
}

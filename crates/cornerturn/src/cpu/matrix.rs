//! What the dense kernels work on: one matrix, and the place for its transpose.

use super::threads::Part;
use crate::axis::Axis;
use crate::form::Form;

/// One source matrix and the place for its transpose.
///
/// It is [`Valid`](super::valid::Valid) if its source elements are readable, and its destination
/// elements are writable and lie on other bytes. No other thread may write to either, or read the
/// destination's.
#[derive(Clone, Copy, Debug)]
pub(super) struct Matrix {
    pub(super) src: *const u8,
    pub(super) dst: *mut u8,
    pub(super) element_bytes: usize,
    pub(super) rows: Axis,
    pub(super) cols: Axis,
}

// SAFETY: these are only addresses. Using them takes a `Valid` matrix, which stays on one thread.
unsafe impl Sync for Matrix {}

impl Matrix {
    /// The first matrix of a form's batch, given the lowest address of each buffer.
    pub(super) fn first_of(form: &Form, src: *const u8, dst: *mut u8) -> Matrix {
        let src = src.wrapping_add(form.src_first_bytes());
        let &Form { element_bytes, rows, cols, .. } = form;
        if form.is_copy() {
            // As a row of bytes, it can be cut among threads like any other matrix.
            let cols = Axis { len: element_bytes, src_stride_bytes: 1, dst_stride_bytes: 1 };
            return Matrix { src, dst, element_bytes: 1, rows, cols };
        }
        Matrix { src, dst, element_bytes, rows, cols }
    }

    /// The address of a source element. Prefetching also asks for ones outside the matrix.
    #[inline(always)]
    pub(super) fn src_at(&self, row: usize, col: usize) -> *const u8 {
        let (rows, cols) = (self.rows.src_stride_bytes, self.cols.src_stride_bytes);
        self.src.wrapping_offset(offset(row, rows)).wrapping_offset(offset(col, cols))
    }

    /// The address that the source element at `row` and `col` goes to.
    #[inline(always)]
    pub(super) fn dst_at(&self, row: usize, col: usize) -> *mut u8 {
        let (rows, cols) = (self.rows.dst_stride_bytes, self.cols.dst_stride_bytes);
        self.dst.wrapping_offset(offset(row, rows)).wrapping_offset(offset(col, cols))
    }

    /// A part of the batch that this matrix is the first of.
    pub(super) fn part(&self, Part { src_offset, dst_offset, rows, cols }: Part) -> Matrix {
        debug_assert!(rows.end <= self.rows.len && cols.end <= self.cols.len);
        Matrix {
            src: self.src_at(rows.start, cols.start).wrapping_offset(src_offset),
            dst: self.dst_at(rows.start, cols.start).wrapping_offset(dst_offset),
            element_bytes: self.element_bytes,
            rows: Axis { len: rows.len(), ..self.rows },
            cols: Axis { len: cols.len(), ..self.cols },
        }
    }
}

#[inline(always)]
fn offset(index: usize, stride_bytes: isize) -> isize {
    (index as isize).wrapping_mul(stride_bytes)
}

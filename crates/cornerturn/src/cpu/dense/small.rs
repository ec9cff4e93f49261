//! Moving a matrix that takes less time than describing and planning it would.

use super::elementwise;
use super::turn::Zips;
use crate::axis::Axis;
use crate::cpu::matrix::Matrix;
use crate::cpu::runner::{Runner, Supported};
use crate::cpu::tuning::Thresholds;
use crate::cpu::valid::Valid;

/// With fewer elements than this, a plan would pick the same kernel as [`transpose_small`].
pub const SMALL_BELOW_ELEMENTS: usize = Thresholds::TUNED.planned_from_elements;

/// Transposes a matrix with these sides and strides into a contiguous one, on this thread.
///
/// # Safety
///
/// `src` is the first of the source's elements, which are initialised, readable and not empty.
/// `dst` is writable for as many, on other bytes. No other thread writes to either, or reads `dst`.
#[inline]
pub unsafe fn transpose_small(
    src: *const u8,
    dst: *mut u8,
    [rows, cols]: [usize; 2],
    src_strides_bytes: [isize; 2],
    element_bytes: usize,
) {
    let axis = |len, place: usize, dst_stride_bytes: usize| Axis {
        len,
        src_stride_bytes: src_strides_bytes[place],
        dst_stride_bytes: dst_stride_bytes.cast_signed(),
    };
    let (rows, cols) = (axis(rows, 0, element_bytes), axis(cols, 1, rows * element_bytes));
    // SAFETY: this function's conditions make the matrix valid.
    let matrix = unsafe { Valid::new(Matrix { src, dst, element_bytes, rows, cols }) };
    transpose_direct(Supported::best(), &matrix);
}

/// Transposes a matrix as a whole, in micro-tiles if it suits them.
#[inline(always)]
pub(super) fn transpose_direct(level: impl Runner, matrix: &Valid<Matrix>) {
    let Matrix { src, dst, element_bytes, rows, cols } = **matrix;
    match Zips::for_matrix(element_bytes, rows, cols, level.lanes()) {
        // SAFETY: the matrix is valid, and the zips are for it and for this level.
        Some(zips) => unsafe { zips.run(level, src, dst) },
        None => elementwise::transpose(matrix),
    }
}

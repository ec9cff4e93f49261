//! The kernel for any width and any strides: one element at a time, in bands that fit the cache.

use crate::cpu::Matrix;
use crate::cpu::tuning::BAND_ROWS;

/// # Safety
///
/// The matrix is valid.
pub(super) unsafe fn transpose(matrix: &Matrix) {
    // SAFETY: the caller's promise. Each arm only turns the width into a constant, so that an
    // element is a move or two instead of a call to `memcpy`.
    unsafe {
        match matrix.element_bytes {
            1 => move_bands(matrix, 1),
            2 => move_bands(matrix, 2),
            3 => move_bands(matrix, 3),
            4 => move_bands(matrix, 4),
            6 => move_bands(matrix, 6),
            8 => move_bands(matrix, 8),
            12 => move_bands(matrix, 12),
            16 => move_bands(matrix, 16),
            other => move_bands(matrix, other),
        }
    }
}

#[inline(always)]
unsafe fn move_bands(&matrix: &Matrix, element_bytes: usize) {
    let (rows, cols) = (matrix.rows.len, matrix.cols.len);
    for top in (0..rows).step_by(BAND_ROWS) {
        for col in 0..cols {
            for row in top..rows.min(top + BAND_ROWS) {
                let (from, to) = (matrix.src_at(row, col), matrix.dst_at(row, col));
                // SAFETY: the indices are within the matrix, which the caller vouches for.
                unsafe { from.copy_to_nonoverlapping(to, element_bytes) };
            }
        }
    }
}

//! The kernel for elements of many lines, beyond the cache: each is a streaming copy of its own.

use crate::cpu::Matrix;
use crate::cpu::copier::{Cold, Run, copy_runs};
use crate::cpu::level::Runner;

/// # Safety
///
/// The matrix is valid.
pub(super) unsafe fn transpose(level: impl Runner, matrix: &Matrix) {
    let places =
        (0..matrix.cols.len).flat_map(|col| (0..matrix.rows.len).map(move |row| (row, col)));
    let runs = places.flat_map(|(row, col)| {
        let (from, to) = (matrix.src_at(row, col).cast_mut(), matrix.dst_at(row, col));
        Run { from, to, bytes: matrix.element_bytes }.pieces()
    });
    // SAFETY: each run is a piece of one element of the matrix, which the caller vouches for.
    unsafe { copy_runs(level, Cold::Both, runs) }
}

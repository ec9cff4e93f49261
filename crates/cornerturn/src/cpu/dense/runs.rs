//! The kernel for elements of many lines, beyond the cache: each is a streaming copy of its own.

use crate::cpu::copier::{RunCopy, Uncached, copy_runs};
use crate::cpu::matrix::Matrix;
use crate::cpu::runner::Runner;
use crate::cpu::valid::Valid;

pub(super) fn transpose(level: impl Runner, matrix: &Valid<Matrix>) {
    let places =
        (0..matrix.cols.len).flat_map(|col| (0..matrix.rows.len).map(move |row| (row, col)));
    let runs = places.flat_map(|(row, col)| {
        let (from, to) = (matrix.src_at(row, col).cast_mut(), matrix.dst_at(row, col));
        RunCopy { from, to, bytes: matrix.element_bytes }.shortened()
    });
    // SAFETY: each run is part of one element of the valid matrix, on its way to its own place.
    unsafe { copy_runs(level, Uncached::Both, runs) }
}

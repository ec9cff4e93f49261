//! The first half of the staged kernel: from the source to the stage.
//!
//! In a band of the stage, each vector of the source's `N` rows becomes `N` vectors in a row. Lane
//! `l` of the `k`th holds column `l * N + k` of that source vector.

use super::drain::Drain;
use super::stage::Place;
use crate::cpu::matrix::Matrix;
use crate::cpu::tuning;
use crate::cpu::vector::{LINE_BYTES, Vector, interleave, load_rows, step};
use crate::cpu::windows::{StagedTile, WindowFit};

/// The most rows that are read side by side. At a pitch of 4096 they share one set of the
/// first-level cache, which may have no more ways than this.
const MOST_ROWS: usize = 8;

/// The part of the staging buffer that a fill writes.
#[derive(Clone, Copy)]
pub(super) struct Target<const E: usize> {
    pub(super) place: Place<E>,
    pub(super) spare_band: *mut u8,
}

/// Stages `tile`, and meanwhile empties `drain` at the pace that has both finish together.
///
/// # Safety
///
/// The matrix is valid and pitched, the target is the tile's in a
/// stage for its tiling, and `drain` has the tile before and may write its rows with `fit`.
#[inline(always)]
pub(super) unsafe fn fill<V: Vector, const E: usize, const N: usize>(
    matrix: &Matrix,
    [tile, next]: [&StagedTile; 2],
    target: Target<E>,
    mut drain: Drain<E, N>,
    fit: WindowFit,
) {
    let pass_rows = N.min(MOST_ROWS);
    let src_pitch = matrix.rows.src_stride_bytes;
    let run_bytes = tile.lines * LINE_BYTES;
    // Bresenham's line: `rows` are spread evenly over `steps`. Both count from the start of their
    // tile's place, even where that is unused, as the stage needs.
    let steps_to = |band: usize| (tile.band_index(band) * (N / pass_rows) * tile.lines) as isize;
    let (steps, (done, rows)) = (steps_to(tile.bands.end), drain.progress());
    let rows = rows as isize;
    let mut owed = steps_to(tile.bands.start) * rows - (done as isize + 1) * steps;

    for band in tile.bands.clone() {
        let slot = tile.band_index(band);
        let (mut from, mut pitch) = (matrix.src_at(band * N, tile.left), src_pitch);
        if (band + 1) * N > matrix.rows.len {
            for (index, row) in (band * N..matrix.rows.len).enumerate() {
                let to = target.spare_band.wrapping_add(index * run_bytes);
                // SAFETY: the run is within a source row, and the spare band holds `N` runs.
                unsafe { matrix.src_at(row, tile.left).copy_to_nonoverlapping(to, run_bytes) };
            }
            (from, pitch) = (target.spare_band, run_bytes as isize);
        }

        for pass in 0..N / pass_rows {
            let mut from = from.wrapping_offset((pass * pass_rows) as isize * pitch);
            let (end, mut col) = (from.wrapping_add(run_bytes), 0);
            let coming_row = band * N + (pass + 1) * pass_rows;
            let coming = if coming_row < tile.bands.end * N {
                matrix.src_at(coming_row, tile.left)
            } else {
                matrix.src_at(next.bands.start * N, next.left)
            };
            // Prefetching runs one pass ahead, less a lag: it finishes these rows and then turns to
            // the coming ones. It names each line by its last byte, as rows seldom start on a line.
            let lag_bytes = tuning::prefetch_lag_lines(tile.lines) * LINE_BYTES;
            let mut ahead = end.wrapping_sub(lag_bytes).wrapping_add(LINE_BYTES - 1);
            let turn = from.wrapping_add(lag_bytes);
            // SAFETY: each line lies within rows of the matrix or of the spare band, and its
            // place within a band of the stage. The drain has left that place, and ends with
            // the last step.
            unsafe {
                while from != end {
                    owed += rows;
                    while owed >= 0 && drain.rows_left() > 0 {
                        drain.write_row::<V>(fit);
                        owed -= steps;
                    }
                    if from == turn {
                        prefetch_line::<V>(coming, pitch, pass_rows);
                        ahead = coming.wrapping_add(LINE_BYTES - 1);
                    }
                    prefetch_line::<V>(ahead, pitch, pass_rows);
                    let to = target.place.lane(slot, col);
                    for part in (0..LINE_BYTES / V::BYTES).map(|part| part * V::BYTES) {
                        stage_vectors::<V, E, N>(from.add(part), pitch, to.add(part * N), pass);
                    }
                    (from, ahead) =
                        (step(from, LINE_BYTES as isize), step(ahead, LINE_BYTES as isize));
                    col += LINE_BYTES / E;
                }
            }
        }
    }
}

#[inline(always)]
fn prefetch_line<V: Vector>(first: *const u8, pitch: isize, rows: usize) {
    for row in 0..rows as isize {
        V::prefetch(first.wrapping_offset(row.wrapping_mul(pitch)));
    }
}

/// Transposes the lanes of one vector from each row of a band, into `N` vectors at `to`.
///
/// Bytes take two passes of eight rows. The first parks its result in the upper half of the room.
///
/// # Safety
///
/// A vector is readable in each row of one pass, and `N` are writable at `to`.
#[inline(always)]
unsafe fn stage_vectors<V: Vector, const E: usize, const N: usize>(
    from: *const u8,
    pitch: isize,
    to: *mut u8,
    pass: usize,
) {
    let at = |index: usize| to.wrapping_add(index * V::BYTES);
    // SAFETY: the loads are of those rows, and every index given to `at` is below `N`.
    unsafe {
        if N <= MOST_ROWS {
            let columns = interleave::<V, E, N>(load_rows(from, pitch));
            for (index, column) in columns.into_iter().enumerate() {
                column.store(at(index));
            }
            return;
        }
        let pairs = interleave::<V, E, MOST_ROWS>(load_rows(from, pitch));
        if pass == 0 {
            for (index, pair) in pairs.into_iter().enumerate() {
                pair.store(at(MOST_ROWS + index));
            }
        } else {
            for (index, pair) in pairs.into_iter().enumerate() {
                let (even, odd) = V::load(at(MOST_ROWS + index)).zip::<8>(pair);
                even.store(at(2 * index));
                odd.store(at(2 * index + 1));
            }
        }
    }
}

//! The kernel for packed matrices with long rows on both sides: a transpose of bytes through a
//! staging buffer, with one step before it.
//!
//! That step makes `P` rows of elements into `P` rows of bytes, each byte of which belongs to one
//! column. For 4-bit elements:
//!
//! ```text
//!  source               load            staging buffer    turn and store     destination
//!
//!  a0 a1 | a2 a3     transposes         a0 b0 | a2 b2       transpose       a0 b0 | c0 d0
//!  b0 b1 | b2 b3  -> the square in  ->  a1 b1 | a3 b3  ->  whole bytes  ->  a1 b1 | c1 d1
//!  c0 c1 | c2 c3     each byte          c0 d0 | c2 d2                       a2 b2 | c2 d2
//!  d0 d1 | d2 d3                        c1 d1 | c3 d3                       a3 b3 | c3 d3
//! ```
//!
//! The columns lie in the staging buffer in an order of their own, which the store looks up in a
//! table. Tiles, bands and windows are as in [`windows`](crate::cpu::windows).
//!
//! A tile is loaded whole, and then stored. Overlapping the two, as the dense kernel does, gains
//! nothing on Emerald Rapids, and is up to a third slower on a Zen 4.

mod load;
mod store;
mod turn;

use super::elementwise;
use super::matrix::PackedMatrix;
use crate::cpu::runner::Runner;
use crate::cpu::staging::StagingBuffer;
use crate::cpu::tuning;
use crate::cpu::valid::Valid;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, Vector, VectorJob};
use crate::cpu::windows::{Skews, Tiling};
use load::TileLoader;
use store::{StoreMethod, TileStorer};
use turn::{BYTE_TILE_BYTES, lanes_of_columns};

/// Transposes a matrix with `P` elements in a byte. `GFNI` is for bits on a level that has it.
pub(super) fn transpose<const P: usize, const GFNI: bool>(
    level: impl Runner,
    matrix: &Valid<PackedMatrix>,
    stream: bool,
    staging: &mut StagingBuffer,
) {
    level.run(StagedPacked::<P, GFNI> { matrix, stream, staging });
}

struct StagedPacked<'a, 'b, const P: usize, const GFNI: bool> {
    matrix: &'a Valid<PackedMatrix<'a>>,
    stream: bool,
    staging: &'a mut StagingBuffer<'b>,
}

impl<const P: usize, const GFNI: bool> VectorJob for StagedPacked<'_, '_, P, GFNI> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let matrix = *self.matrix;
        assert_eq!(P * matrix.packing.bits(), 8);
        let src_row_bytes = matrix.packing.row_bytes(matrix.cols);
        let dst_row_bytes = matrix.packing.row_bytes(matrix.rows);
        let method = StoreMethod::choose(&matrix, dst_row_bytes, self.stream);
        let has_windows = method == StoreMethod::StreamedWindows;
        let skews = if has_windows { matrix.dst.skews() } else { Skews::default() };
        let window_lines = if has_windows {
            tuning::packed_window_lines(8 / P, skews.differ())
        } else {
            tuning::WINDOW_LINES
        };

        // Short destination rows need few bands, so their tiles can reach further across.
        let bands = dst_row_bytes.min(window_lines * LINE_BYTES).div_ceil(LANE_BYTES);
        let band_room_bytes = (tuning::PACKED_STAGING_BYTES / bands).min(tuning::PACKED_BAND_BYTES);
        // One line of each row of a band becomes `P` byte tiles.
        let staged_line_bytes = P * BYTE_TILE_BYTES;
        let lines = (band_room_bytes / staged_line_bytes).min(src_row_bytes.div_ceil(LINE_BYTES));
        let tiling = &Tiling {
            cols: P * src_row_bytes.max(LINE_BYTES),
            line_cols: P * LINE_BYTES,
            most_lines: lines,
            panel_lines: tuning::PACKED_PANEL_LINES,
            window_lines,
            dst_row_bytes,
            skews,
        };
        // An odd number of lines spreads the bands over the sets of the cache.
        let band_bytes = lines * staged_line_bytes + LINE_BYTES;
        let staged_bands = if has_windows { tiling.staged_bands() } else { bands };
        let Some(staging) = self.staging.get(staged_bands * band_bytes) else {
            return elementwise::transpose(&matrix);
        };

        let tile_bands = tiling.most_bands().min(dst_row_bytes.div_ceil(LANE_BYTES));
        let turns_late = tile_bands * staged_line_bytes <= tuning::PACKED_LATE_TURN_BYTES;
        let loader = TileLoader::<P, GFNI> { matrix, src_row_bytes, band_bytes, turns_late };
        let lanes = lanes_of_columns::<P, GFNI>(matrix.packing.position_mask());
        let lanes = &lanes[..tiling.line_cols];
        let storer = TileStorer { matrix, method, tiling, band_bytes, turns_late, lanes };
        for [tile, next] in tiling.tiles() {
            // SAFETY: the tile is from the tiling above, which was made for this matrix and this
            // method. The buffer was sized for it, and the fence follows the loop.
            unsafe {
                loader.load::<V>(&tile, &next, staging);
                storer.store::<V>(&tile, staging);
            }
        }
        V::fence();
    }
}

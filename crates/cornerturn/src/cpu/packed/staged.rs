//! The vector kernel for packed elements: the staged byte kernel, with one step before it.
//!
//! `P` rows of packed elements become one row of bytes, by transposing each `P` x `P` square that
//! they hold in one byte apiece. For 4-bit elements:
//!
//! ```text
//!  a0 a1 | a2 a3    within bytes                                    by bytes     a0 b0 | c0 d0
//!  b0 b1 | b2 b3        -->       a0 b0 | a2 b2 | a1 b1 | a3 b3        -->       a2 b2 | c2 d2
//!  c0 c1 | c2 c3                  c0 d0 | c2 d2 | c1 d1 | c3 d3                  a1 b1 | c1 d1
//!  d0 d1 | d2 d3                                                                 a3 b3 | c3 d3
//! ```
//!
//! The columns come out in an order of their own, which the drain looks up in a table.
//!
//! A tile is filled whole, and then drained. Overlapping the two, as the dense kernel does, gains
//! nothing on Emerald Rapids, and is up to a third slower on a Zen 4.

use super::Matrix;
use super::blocks::BLOCK_BYTES;
use super::drain::{Drain, Stores};
use super::fill::Fill;
use crate::cpu::level::Job;
use crate::cpu::scratch::Scratch;
use crate::cpu::staging::{Skews, Tiling};
use crate::cpu::tuning;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, Vector};

/// Transposes a valid matrix with `P` elements in a byte. `GFNI` needs that instruction set.
pub(super) struct Staged<'a, const P: usize, const GFNI: bool> {
    pub(super) matrix: &'a Matrix<'a>,
    pub(super) stream: bool,
}

impl<const P: usize, const GFNI: bool> Job for Staged<'_, P, GFNI> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let matrix = *self.matrix;
        let src_row_bytes = matrix.packing.row_bytes(matrix.cols);
        let dst_row_bytes = matrix.packing.row_bytes(matrix.rows);
        let stores = Stores::choose(&matrix, dst_row_bytes, self.stream);
        let skews = if stores == Stores::Windows { matrix.dst.skews() } else { Skews::default() };
        let window_lines = match stores {
            Stores::Windows => tuning::packed_window_lines(8 / P, skews.differ()),
            Stores::Lanes | Stores::Run => tuning::WINDOW_LINES,
        };

        // Short destination rows need few strips, so their tiles can reach further across.
        let strips = dst_row_bytes.min(window_lines * LINE_BYTES).div_ceil(LANE_BYTES);
        let strip_room = (tuning::PACKED_STAGE_BYTES / strips).min(tuning::PACKED_STRIP_BYTES);
        let cells = (strip_room / (P * BLOCK_BYTES)).min(src_row_bytes.div_ceil(LINE_BYTES));
        let tiling = Tiling {
            cols: P * src_row_bytes.max(LINE_BYTES),
            cell_cols: P * LINE_BYTES,
            most_cells: cells,
            panel_lines: tuning::PACKED_PANEL_LINES,
            window_lines,
            dst_row_bytes,
            skews,
        };
        // An odd number of lines spreads the strips over the sets of the cache.
        let strip_bytes = cells * P * BLOCK_BYTES + LINE_BYTES;
        let stage_strips = if stores == Stores::Windows { tiling.stage_strips() } else { strips };
        let stage_bytes = stage_strips * strip_bytes;
        let Some(mut scratch) = Scratch::take(stage_bytes + Fill::<P, GFNI>::ROOM_BYTES) else {
            // Other parts may be written already, so finish slowly rather than fail.
            // SAFETY: the caller's promise.
            return unsafe { matrix.transpose_elementwise() };
        };

        let stage = scratch.start();
        let room = stage.wrapping_add(stage_bytes);
        let cell_bytes =
            tiling.most_strips().min(dst_row_bytes.div_ceil(LANE_BYTES)) * P * BLOCK_BYTES;
        let turns_late = cell_bytes <= tuning::PACKED_LATE_TURN_BYTES;
        let fill = Fill::<P, GFNI> { matrix, src_row_bytes, strip_bytes, turns_late, stage, room };
        let lanes = &fill.lanes_of_columns()[..tiling.cell_cols];
        let drain =
            Drain { matrix, stores, tiling: &tiling, strip_bytes, turns_late, stage, lanes };
        // SAFETY: the caller vouches for the matrix and `V`. The stage and the fill's room are apart
        // and within the scratch, and each drain reads the tile that was just filled. Nothing reads
        // the destination before the fence.
        unsafe {
            for [tile, next] in tiling.tiles() {
                fill.run::<V>(&tile, &next);
                drain.run::<V>(&tile);
            }
            V::fence();
        }
    }
}

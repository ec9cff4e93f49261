//! The kernel for matrices beyond the fastest caches: long runs in, whole lines out.
//!
//! Memory is fast only in long runs, and a cache holds only a few rows whose pitch is a large power
//! of two. So the transpose is done in two halves, with a buffer between them:
//!
//! ```text
//!  source tile            fill             stage             drain        destination rows
//!                    a strip at a time                   a row at a time
//!  a0 a1 | a2 a3                       a0 b0 | a2 b2                      a0 b0 | c0 d0
//!  b0 b1 | b2 b3       transposes      a1 b1 | a3 b3      gathers one     a1 b1 | c1 d1
//!  ------+------  -->  within each --> ------+------ -->  lane from   --> a2 b2 | c2 d2
//!  c0 c1 | c2 c3       lane            c0 d0 | c2 d2      each strip      a3 b3 | c3 d3
//!  d0 d1 | d2 d3                       c1 d1 | c3 d3
//! ```
//!
//! Each destination row's share of a tile starts on one of that row's own line boundaries, so
//! whole lines are written at any pitch; see [`staging`].
//!
//! There are two stages. One tile is drained while the next is filled, a few lines of each in
//! turn, which keeps reads and writes in flight together.

mod drain;
mod fill;

use super::direct::Direct;
use super::elementwise;
use crate::cpu::level::Job;
use crate::cpu::staging::{self, Fit, Scratch, Skews, Tile, Tiling};
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, Vector};
use crate::cpu::{Matrix, tuning};
use drain::Drain;
use fill::{Target, fill};

/// A constant for each width, so that the drain's addresses are too.
const fn strip_bytes(element_bytes: usize) -> usize {
    staging::strip_bytes(tuning::tile_lines_across(element_bytes), LANE_BYTES / element_bytes)
}

/// Transposes a valid, pitched matrix of `E`-byte elements. `STREAM` writes past the caches.
pub(super) struct Staged<'a, const E: usize, const N: usize, const STREAM: bool>(
    pub(super) &'a Matrix,
);

impl<const E: usize, const N: usize, const STREAM: bool> Job for Staged<'_, E, N, STREAM> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let matrix = *self.0;
        let tiling = Tiling {
            cols: matrix.cols.len,
            cell_cols: LINE_BYTES / E,
            most_cells: tuning::tile_lines_across(E),
            panel_lines: tuning::PANEL_LINES,
            window_lines: tuning::WINDOW_LINES,
            dst_row_bytes: matrix.rows.len * E,
            skews: Skews::of(matrix.dst, matrix.cols.dst_stride_bytes as usize),
        };
        if tiling.cols < tiling.cell_cols {
            // SAFETY: the caller's promise.
            return unsafe { Direct::<E, N>(&matrix).run::<V>() };
        }
        let stage_bytes = tiling.stage_strips() * strip_bytes(E);
        let Some(mut scratch) = Scratch::take(2 * stage_bytes + strip_bytes(E)) else {
            // Other parts may be written already, so finish slowly rather than fail.
            // SAFETY: the caller's promise.
            return unsafe { elementwise::transpose(&matrix) };
        };

        let mut stage = scratch.start();
        let mut other = stage.wrapping_add(stage_bytes);
        let spare_strip = other.wrapping_add(stage_bytes);
        let mut drain = Drain::<E, N, STREAM>::new(&matrix, &Tile::default(), other);
        let mut tiles = tiling.tiles().peekable();
        // SAFETY: the caller vouches for the matrix and `V`. The two stages and the spare strip
        // are apart and within the scratch, and each drain reads a stage that was just filled with
        // its tile. Nothing reads the destination before the fence.
        unsafe {
            while let Some(tile) = tiles.next() {
                let pair = [&tile, tiles.peek().unwrap_or(&tile)];
                let target = Target { stage, spare_strip };
                // A copy of the loop for each fit keeps its state in registers.
                match drain.fit {
                    Fit::Aligned => {
                        fill::<V, E, N, STREAM>(&matrix, pair, target, drain, Fit::Aligned)
                    }
                    Fit::Shifted => {
                        fill::<V, E, N, STREAM>(&matrix, pair, target, drain, Fit::Shifted)
                    }
                    Fit::Clipped => {
                        fill::<V, E, N, STREAM>(&matrix, pair, target, drain, Fit::Clipped)
                    }
                }
                drain = Drain::new(&matrix, &tile, stage);
                (stage, other) = (other, stage);
            }
            for _ in 0..drain.rows_left() {
                drain.write_row::<V>(Fit::Clipped);
            }
            if STREAM {
                V::fence();
            }
        }
    }
}

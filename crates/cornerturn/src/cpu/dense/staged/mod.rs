//! The kernel for matrices beyond the caches: long runs in, whole lines out.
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
//! whole lines are written at any pitch; see [`staging`](crate::cpu::staging).
//!
//! One tile is drained while the next is filled, a few lines of each in turn, which keeps reads and
//! writes in flight together.

mod drain;
mod fill;
mod stage;

use super::elementwise;
use crate::cpu::level::Job;
use crate::cpu::staging::{Fit, Skews, Tile, Tiling};
use crate::cpu::vector::{LINE_BYTES, Vector};
use crate::cpu::{Matrix, tuning};
use drain::Drain;
use fill::{Target, fill};
use stage::{Place, Stage};

/// Transposes a valid, pitched matrix of `E`-byte elements, which is at least a line wide.
pub(super) struct Staged<'a, const E: usize, const N: usize>(pub(super) &'a Matrix);

impl<const E: usize, const N: usize> Job for Staged<'_, E, N> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let matrix = *self.0;
        let mut tiling = Tiling {
            cols: matrix.cols.len,
            cell_cols: LINE_BYTES / E,
            most_cells: tuning::block_cells(E),
            panel_lines: tuning::panel_lines(E, V::LANES),
            window_lines: tuning::WINDOW_LINES,
            dst_row_bytes: matrix.rows.len * E,
            skews: Skews::of(matrix.dst, matrix.cols.dst_stride_bytes as usize),
        };
        tiling.most_cells *= tiling.most_strips();
        let Some(mut stage) = Stage::<E>::take(&tiling) else {
            // Other parts may be written already, so finish slowly rather than fail.
            // SAFETY: the caller's promise.
            return unsafe { elementwise::transpose(&matrix) };
        };

        let mut drain = Drain::<E, N>::new(&matrix, &Tile::default(), Place::default());
        // SAFETY: the caller vouches for the matrix and `V`. Each fill runs the drain of the tile
        // before, whose place it takes. Nothing reads the destination before the fence.
        unsafe {
            for [tile, next] in tiling.tiles() {
                let pair = [&tile, &next];
                let target = Target { place: stage.place(&tile), spare_strip: stage.spare_strip() };
                // A copy of the loop for each fit keeps its state in registers.
                match drain.fit {
                    Fit::Aligned => fill::<V, E, N>(&matrix, pair, target, drain, Fit::Aligned),
                    Fit::Shifted => fill::<V, E, N>(&matrix, pair, target, drain, Fit::Shifted),
                    Fit::Clipped => fill::<V, E, N>(&matrix, pair, target, drain, Fit::Clipped),
                }
                drain = Drain::new(&matrix, &tile, target.place);
            }
            for _ in 0..drain.rows_left() {
                drain.write_row::<V>(Fit::Clipped);
            }
            V::fence();
        }
    }
}

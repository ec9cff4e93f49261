//! The kernel for matrices beyond the caches: long runs in, whole lines out.
//!
//! Memory is fast only in long runs, and a cache holds only a few rows whose pitch is a large power
//! of two. So the transpose is done in two halves, with a buffer between them:
//!
//! ```text
//!  source tile            fill             stage             drain        destination rows
//!                    a band at a time                   a row at a time
//!  a0 a1 | a2 a3                       a0 b0 | a2 b2                      a0 b0 | c0 d0
//!  b0 b1 | b2 b3       transposes      a1 b1 | a3 b3      gathers one     a1 b1 | c1 d1
//!  ------+------  -->  within each --> ------+------ -->  lane from   --> a2 b2 | c2 d2
//!  c0 c1 | c2 c3       lane            c0 d0 | c2 d2      each band      a3 b3 | c3 d3
//!  d0 d1 | d2 d3                       c1 d1 | c3 d3
//! ```
//!
//! Each destination row's share of a tile starts on one of that row's own line boundaries, so
//! whole lines are written at any pitch; see [`windows`](crate::cpu::windows).
//!
//! One tile is drained while the next is filled, a few lines of each in turn, which keeps reads and
//! writes in flight together.

mod drain;
mod fill;
mod stage;

use super::elementwise;
use crate::cpu::matrix::Matrix;
use crate::cpu::staging::StagingBuffer;
use crate::cpu::tuning;
use crate::cpu::valid::Valid;
use crate::cpu::vector::{LINE_BYTES, Vector, VectorJob};
use crate::cpu::windows::{Skews, StagedTile, Tiling, WindowFit};
use drain::Drain;
use fill::{Target, fill};
pub(in crate::cpu) use stage::MOST_STAGED_BYTES;
use stage::{Place, Stage};

/// Transposes a matrix. It is [`Valid`] if both sides have contiguous rows of `E`-byte elements,
/// and those of the source are at least a line.
pub(super) struct Staged<'a, 'b, const E: usize, const N: usize> {
    pub(super) matrix: &'a Valid<Matrix>,
    pub(super) staging: &'a mut StagingBuffer<'b>,
}

impl<const E: usize, const N: usize> VectorJob for Valid<Staged<'_, '_, E, N>> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let Staged { matrix: &matrix, staging } = self.into_inner();
        let mut tiling = Tiling {
            cols: matrix.cols.len,
            line_cols: LINE_BYTES / E,
            most_lines: tuning::staged_unit_lines(E),
            panel_lines: tuning::panel_lines(E, V::LANES),
            window_lines: tuning::WINDOW_LINES,
            dst_row_bytes: matrix.rows.len * E,
            skews: Skews::of(matrix.dst, matrix.cols.dst_stride_bytes as usize),
        };
        tiling.most_lines *= tiling.most_bands();
        let Some(mut stage) = Stage::<E>::take(&tiling, staging) else {
            // Other parts may be written already, so finish slowly rather than fail.
            return elementwise::transpose(&matrix);
        };

        let mut drain = Drain::<E, N>::new(&matrix, &StagedTile::default(), Place::default());
        // SAFETY: the tiling and the stage were made for this matrix. Each fill runs the drain of
        // the tile before, whose place it takes. Nothing reads the destination before the fence.
        unsafe {
            for [tile, next] in tiling.tiles() {
                let pair = [&tile, &next];
                let target = Target { place: stage.place(&tile), spare_band: stage.spare_band() };
                // A copy of the loop for each fit keeps its state in registers.
                match drain.fit {
                    WindowFit::Aligned => {
                        fill::<V, E, N>(&matrix, pair, target, drain, WindowFit::Aligned)
                    }
                    WindowFit::Shifted => {
                        fill::<V, E, N>(&matrix, pair, target, drain, WindowFit::Shifted)
                    }
                    WindowFit::Clipped => {
                        fill::<V, E, N>(&matrix, pair, target, drain, WindowFit::Clipped)
                    }
                }
                drain = Drain::new(&matrix, &tile, target.place);
            }
            for _ in 0..drain.rows_left() {
                drain.write_row::<V>(WindowFit::Clipped);
            }
            V::fence();
        }
    }
}

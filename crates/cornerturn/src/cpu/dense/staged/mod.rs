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
//! whole lines are written at any pitch; see [`tiles`].
//!
//! There are two stages. One tile is drained while the next is filled, a few lines of each in
//! turn, which keeps reads and writes in flight together.

mod drain;
mod fill;
mod tiles;

use std::cell::Cell;

use super::direct::Direct;
use super::elementwise;
use crate::cpu::Matrix;
use crate::cpu::level::Job;
use crate::cpu::vector::{LINE_BYTES, Vector};
use drain::Drain;
use fill::{Target, fill};
use tiles::{Fit, Tile, Tiling};

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; LINE_BYTES]);

thread_local! {
    /// Kept between calls, because faulting in new pages would cost as much as a small transpose.
    static SCRATCH: Cell<Vec<Line>> = const { Cell::new(Vec::new()) };
}

/// Transposes a valid, pitched matrix of `E`-byte elements. `STREAM` writes past the caches.
pub(super) struct Staged<'a, const E: usize, const N: usize, const STREAM: bool>(
    pub(super) &'a Matrix,
);

impl<const E: usize, const N: usize, const STREAM: bool> Job for Staged<'_, E, N, STREAM> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let matrix = *self.0;
        if matrix.cols.len < Tiling::<E>::CELL_COLS {
            // SAFETY: the caller's promise.
            return unsafe { Direct::<E, N>(&matrix).run::<V>() };
        }
        let tiling = Tiling::<E>::new(&matrix);
        let (stage_bytes, strip_bytes) = (Tiling::<E>::STAGE_BYTES, Tiling::<E>::STRIP_BYTES);
        let scratch_lines = (2 * stage_bytes + strip_bytes) / LINE_BYTES;

        let mut scratch = SCRATCH.try_with(Cell::take).unwrap_or_default();
        let missing = scratch_lines.saturating_sub(scratch.len());
        if scratch.try_reserve_exact(missing).is_err() {
            // Other parts may be written already, so finish slowly rather than fail.
            // SAFETY: the caller's promise.
            return unsafe { elementwise::transpose(&matrix) };
        }
        scratch.resize(scratch.len() + missing, Line([0; LINE_BYTES]));

        let mut stage = scratch.as_mut_ptr().cast::<u8>();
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
        // A thread that is exiting has nowhere to keep the scratch, and frees it here.
        _ = SCRATCH.try_with(|kept| kept.set(scratch));
    }
}

//! One stage for two tiles: each part is refilled just after it is drained, while it is still in
//! the first-level cache.
//!
//! The stage is a square of *blocks*, each a few cells of one strip. A fill works strip by strip,
//! and a drain cell by cell. So tiles take turns to lie along the square's rows and its columns:
//!
//! ```text
//!  . a a a      . a a a      . . a a      . . . a
//!  . a a a  ->  b a a a  ->  b b a a  ->  b b b a     a drains, with a strip in each row
//!  . a a a      b a a a      b b a a      b b b a     b fills, with a strip in each column
//!  . . . .      b . . .      b b . .      b b b .
//! ```
//!
//! A tile's strips start at the first row or column, and its cells end at the last. So a fill
//! overwrites nothing that is needed, as long as the drain has done as large a share of its tile.

use crate::cpu::scratch::Scratch;
use crate::cpu::staging::{Tile, Tiling};
use crate::cpu::tuning::block_cells;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES};

/// The stage for `E`-byte elements.
pub(super) struct Stage<const E: usize> {
    scratch: Scratch,
    /// The blocks along each side.
    side: usize,
    /// From strip to strip of the next tile, and from block to block within one.
    strides: [usize; 2],
    /// Room for a copy of the matrix's last strip, when that is short of rows.
    spare_strip_offset: usize,
}

/// Where one tile is in the stage.
#[derive(Clone, Copy, Default)]
pub(super) struct Place<const E: usize> {
    first: *mut u8,
    pub(super) strip_bytes: usize,
    block_stride: usize,
}

impl<const E: usize> Stage<E> {
    /// For tiles up to [`Tiling::most_strips`] blocks across. Nothing if memory has run out.
    pub(super) fn take(tiling: &Tiling) -> Option<Self> {
        debug_assert!(tiling.most_cells <= tiling.most_strips() * block_cells(E));
        // Odd numbers of lines spread both ways over the sets of the cache.
        let (side, block_stride) =
            (tiling.most_strips() + 1, Place::<E>::BLOCK_LANES * LANE_BYTES + LINE_BYTES);
        let row_bytes = (side * block_stride) | LINE_BYTES;
        let spare_strip_offset = tiling.stage_strips() * row_bytes;
        let scratch = Scratch::take(spare_strip_offset + row_bytes)?;
        Some(Stage { scratch, side, strides: [row_bytes, block_stride], spare_strip_offset })
    }

    /// The place for the next tile, which lies across the one before.
    pub(super) fn place(&mut self, tile: &Tile) -> Place<E> {
        let [strip_bytes, block_stride] = self.strides;
        self.strides.reverse();
        let skipped = self.side - tile.cells.div_ceil(block_cells(E));
        Place {
            first: self.scratch.start().wrapping_add(skipped * block_stride),
            strip_bytes,
            block_stride,
        }
    }

    pub(super) fn spare_strip(&mut self) -> *mut u8 {
        self.scratch.start().wrapping_add(self.spare_strip_offset)
    }
}

impl<const E: usize> Place<E> {
    /// A block has a lane for each of its columns.
    pub(super) const BLOCK_LANES: usize = block_cells(E) * LINE_BYTES / E;

    /// A lane of the strip that is `slot` after the tile's base.
    #[inline(always)]
    pub(super) fn lane(&self, slot: usize, lane: usize) -> *mut u8 {
        let (block, within) = (lane / Self::BLOCK_LANES, lane % Self::BLOCK_LANES);
        self.first
            .wrapping_add(slot * self.strip_bytes + block * self.block_stride + within * LANE_BYTES)
    }
}

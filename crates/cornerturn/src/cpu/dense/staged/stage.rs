//! One stage for two tiles: each part is refilled just after it is drained, while it is still in
//! the first-level cache.
//!
//! The stage is a square of *blocks*, each a few lines of one band. A fill works band by band,
//! and a drain line by line. So tiles take turns to lie along the square's rows and its columns:
//!
//! ```text
//!  . a a a      . a a a      . . a a      . . . a
//!  . a a a  ->  b a a a  ->  b b a a  ->  b b b a     a drains, with a band in each row
//!  . a a a      b a a a      b b a a      b b b a     b fills, with a band in each column
//!  . . . .      b . . .      b b . .      b b b .
//! ```
//!
//! A tile's bands start at the first row or column, and its lines end at the last. So a fill
//! overwrites nothing that is needed, as long as the drain has done as large a share of its tile.

use crate::cpu::staging::StagingBuffer;
use crate::cpu::tuning::{WINDOW_LINES, staged_unit_lines};
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, LINE_LANES};
use crate::cpu::windows::{StagedTile, Tiling};

/// The largest stage. Tiles have the most bands when skews add a line to each window, and a block
/// is largest for bytes, where it has a lane for each byte of a line.
pub(in crate::cpu) const MOST_STAGED_BYTES: usize = {
    let bands = (WINDOW_LINES + 1) * LINE_LANES;
    let row_bytes = ((bands + 1) * (LINE_BYTES * LANE_BYTES + LINE_BYTES)) | LINE_BYTES;
    (bands + LINE_LANES + 1) * row_bytes
};

/// The stage for `E`-byte elements.
pub(super) struct Stage<'a, const E: usize> {
    staging: &'a mut [u8],
    /// The blocks along each side.
    side: usize,
    /// From band to band of the next tile, and from block to block within one.
    strides: [usize; 2],
    /// Room for a copy of the matrix's last band, when that is short of rows.
    spare_band_offset: usize,
}

/// Where one tile is in the stage.
#[derive(Clone, Copy, Default)]
pub(super) struct Place<const E: usize> {
    first: *mut u8,
    pub(super) band_bytes: usize,
    block_stride: usize,
}

impl<'a, const E: usize> Stage<'a, E> {
    /// For tiles up to [`Tiling::most_bands`] blocks across. Nothing if memory has run out.
    pub(super) fn take(tiling: &Tiling, staging: &'a mut StagingBuffer) -> Option<Self> {
        debug_assert!(tiling.most_lines <= tiling.most_bands() * staged_unit_lines(E));
        // Odd numbers of lines spread both ways over the sets of the cache.
        let (side, block_stride) =
            (tiling.most_bands() + 1, Place::<E>::BLOCK_LANES * LANE_BYTES + LINE_BYTES);
        let row_bytes = (side * block_stride) | LINE_BYTES;
        let spare_band_offset = tiling.staged_bands() * row_bytes;
        debug_assert!(spare_band_offset + row_bytes <= MOST_STAGED_BYTES);
        let staging = staging.get(spare_band_offset + row_bytes)?;
        Some(Stage { staging, side, strides: [row_bytes, block_stride], spare_band_offset })
    }

    /// The place for the next tile, which lies across the one before.
    pub(super) fn place(&mut self, tile: &StagedTile) -> Place<E> {
        let [band_bytes, block_stride] = self.strides;
        self.strides.reverse();
        let skipped = self.side - tile.lines.div_ceil(staged_unit_lines(E));
        Place {
            first: self.staging.as_mut_ptr().wrapping_add(skipped * block_stride),
            band_bytes,
            block_stride,
        }
    }

    pub(super) fn spare_band(&mut self) -> *mut u8 {
        self.staging.as_mut_ptr().wrapping_add(self.spare_band_offset)
    }
}

impl<const E: usize> Place<E> {
    /// A block has a lane for each of its columns.
    pub(super) const BLOCK_LANES: usize = staged_unit_lines(E) * LINE_BYTES / E;

    /// A lane of the band that is `slot` after the tile's base.
    #[inline(always)]
    pub(super) fn lane(&self, slot: usize, lane: usize) -> *mut u8 {
        let (block, within) = (lane / Self::BLOCK_LANES, lane % Self::BLOCK_LANES);
        self.first
            .wrapping_add(slot * self.band_bytes + block * self.block_stride + within * LANE_BYTES)
    }
}

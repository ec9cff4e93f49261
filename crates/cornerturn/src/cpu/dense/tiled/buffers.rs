//! The parts of the staging buffer that tiles pass through.
//!
//! ```text
//!  | spare line | buffer | spare line | spare line | buffer | spare line | carried lines |
//! ```

use std::marker::PhantomData;

use super::grid::{Grid, Tile};
use crate::cpu::staging::StagingBuffer;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES};

/// Two buffers for a grid's tiles, and a line for each run across one of its panels.
pub(super) struct Buffers<'a> {
    staging: PhantomData<&'a mut [u8]>,
    /// The one to fill next comes first.
    pub(super) starts: [*mut u8; 2],
    /// The distance between the destination rows of a tile.
    pub(super) pitch_bytes: usize,
    carried: *mut u8,
    tile_carried_bytes: usize,
}

impl<'a> Buffers<'a> {
    /// The pitch, the size of one buffer with its spare lines, and what one tile carries.
    fn sizes(grid: &Grid) -> [usize; 3] {
        let (row_bytes, cols) = (grid.rows.tile_len * grid.element_bytes, grid.cols.tile_len);
        // Each run has slack after it. An odd number of lines spreads runs over the cache's sets.
        let room = |bytes: usize| ((bytes + LANE_BYTES).div_ceil(LINE_BYTES) | 1) * LINE_BYTES;
        let (pitch_bytes, runs) =
            if grid.joined { (row_bytes, 1) } else { (room(row_bytes), cols) };
        [pitch_bytes, room(pitch_bytes * cols) + 2 * LINE_BYTES, runs * LINE_BYTES]
    }

    pub(super) fn bytes(grid: &Grid) -> usize {
        let [_, bytes, tile_carried_bytes] = Self::sizes(grid);
        2 * bytes + tile_carried_bytes * grid.panel_tiles()
    }

    /// Nothing if memory has run out.
    pub(super) fn take(grid: &Grid, staging: &'a mut StagingBuffer) -> Option<Self> {
        let [pitch_bytes, bytes, tile_carried_bytes] = Self::sizes(grid);
        let start = staging.get(Self::bytes(grid))?.as_mut_ptr();
        Some(Buffers {
            staging: PhantomData,
            starts: [0, bytes].map(|offset| start.wrapping_add(offset + LINE_BYTES)),
            pitch_bytes,
            carried: start.wrapping_add(2 * bytes),
            tile_carried_bytes,
        })
    }

    /// The lines that `tile` shares with the ones that it continues and that continue it.
    pub(super) fn carried(&self, tile: &Tile) -> *mut u8 {
        self.carried.wrapping_add(tile.place * self.tile_carried_bytes)
    }
}

//! Moving a tile with no buffer and no tables, as any route does without memory. A tile of a list
//! is moved array by array.

use super::address::Address;
use super::elementwise::Moves;
use super::tile::{Offset, Tile};
use crate::axis::Axis;

/// The moves for the tiles of an array whose first element is at `src` and `dst`.
pub(super) struct ByArray<S, D> {
    src: S,
    dst: D,
    /// The tile's axis that steps through the list.
    arrays: Axis,
    /// For its other axes.
    moves: Moves,
}

impl<S: Address, D: Address> ByArray<S, D> {
    pub(super) fn new(tile: &Tile, (src, dst): (S, D)) -> Self {
        let mut tile = tile.clone();
        let place = tile.axes.iter().position(|axis| {
            src.leaves_array(axis.src_stride_bytes) || dst.leaves_array(axis.dst_stride_bytes)
        });
        let arrays = place.map_or(Axis::ABSENT, |place| tile.axes.remove(place));
        ByArray { src, dst, arrays, moves: Moves::new(&tile) }
    }

    /// # Safety
    ///
    /// The tile at this offset is readable in the source, and writable in the destination on other
    /// bytes.
    pub(super) unsafe fn move_tile(&self, offset: Offset) {
        for index in 0..self.arrays.len {
            let Offset { src, dst } = offset.along(&self.arrays, index);
            // SAFETY: these are the tile's elements of one array.
            unsafe {
                self.moves.move_tile(self.src.moved(src).pointer(), self.dst.moved(dst).pointer());
            }
        }
    }
}

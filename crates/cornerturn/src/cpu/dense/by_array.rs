//! Moving tiles with no buffer and no tables, as any route does without memory. A tile of a list is
//! moved array by array.

use super::address::Address;
use super::elementwise::Moves;
use super::tile::{Offset, Tile};
use super::walk::Walk;
use crate::axis::Axis;

/// Moves the tiles of a walk through the array whose first element is at `src` and `dst`.
///
/// # Safety
///
/// They have the shape of `tile`, and are readable in the source, and writable in the destination on
/// other bytes.
pub(super) unsafe fn move_tiles(tile: &Tile, (src, dst): (impl Address, impl Address), walk: Walk) {
    let mut tile = tile.clone();
    let place = tile.axes.iter().position(|axis| {
        src.leaves_array(axis.src_stride_bytes) || dst.leaves_array(axis.dst_stride_bytes)
    });
    let arrays = place.map_or(Axis::ABSENT, |place| tile.axes.remove(place));
    let moves = Moves::new(&tile);
    for position in walk {
        for index in 0..arrays.len {
            let Offset { src: from, dst: to } = position.offset.along(&arrays, index);
            // SAFETY: these are a tile's elements of one array.
            unsafe { moves.move_tile(src.moved(from).pointer(), dst.moved(to).pointer()) };
        }
    }
}

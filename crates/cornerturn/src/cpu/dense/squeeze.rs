//! The load of a tile whose source has a step along its rows, as in `x[:, ::2]`. Zips need elements
//! side by side, so shuffles first *squeeze* the gaps out:
//!
//! ```text
//!  a0 .  a1 .  a2 .    squeeze   a0 a1 a2    turn   a0 b0
//!  b0 .  b1 .  b2 .      -->     b0 b1 b2    -->    a1 b1 ...
//! ```

use super::load;
use super::tile::{Tile, src_order};
use super::turn::{Choice, LoadMethod, Method, Turn};
use super::workspace::{Line, Workspace};
use crate::axis::Axis;
use crate::cpu::runner::Runner;
use crate::cpu::vector::LINE_BYTES;

/// A turn after a squeeze, for an array of this many tiles, if both can use vectors and beat the
/// `plain` turn.
pub(super) fn choice(tile: &Tile, plain: &Choice, tiles: usize, lanes: usize) -> Option<Choice> {
    if matches!(plain.method, Method::Zips { .. }) || !load::runs(tile, lanes).has_gaps {
        return None;
    }
    let choose = |tile: &Tile| Choice::new(tile, tiles, lanes, usize::MAX);
    let mut turned = tile.clone();
    let (squeeze, turn) = (choose(&through_buffer(&mut turned)), choose(&turned));
    let cost = squeeze.cost + turn.cost;
    // The buffer has a line to spare, so only the squeeze may not read beyond its runs.
    let is_quick =
        matches!(squeeze, Choice { method: Method::Shuffles { .. }, load: LoadMethod::None, .. })
            && matches!(turn.method, Method::Zips { .. })
            && cost < plain.cost;
    is_quick.then_some(Choice {
        method: turn.method,
        load: LoadMethod::Squeeze(squeeze.method),
        cost,
    })
}

/// Gives a tile the strides that it has in a contiguous buffer, in the order of the source. Returns
/// the tile that goes from the source to there.
fn through_buffer(tile: &mut Tile) -> Tile {
    let mut squeezed = Tile::element([tile.element_bytes; 2]);
    for place in src_order(&tile.axes) {
        let (axis, dst_stride_bytes) = (&mut tile.axes[place], squeezed.bytes() as isize);
        squeezed.push(Axis { dst_stride_bytes, ..*axis });
        axis.src_stride_bytes = dst_stride_bytes;
    }
    squeezed
}

/// The tables of a squeeze, and its buffer, which ends with a spare line.
pub(super) struct Squeeze<'a> {
    shuffles: Turn<'a>,
    buffer: &'a mut [Line],
}

impl<'a> Squeeze<'a> {
    /// Also gives the tile the strides that it has in the buffer.
    pub(super) fn new(
        method: Method,
        tile: &mut Tile,
        lanes: usize,
        workspace: &mut Workspace<'a>,
    ) -> Option<Self> {
        let buffer = workspace.take(tile.bytes().div_ceil(LINE_BYTES) + 1, Line::ZERO)?;
        let shuffles = Turn::new(method, &through_buffer(tile), lanes, workspace)?;
        Some(Squeeze { shuffles, buffer })
    }

    /// Squeezes the tile whose first element is at `src`, and returns where that element then is.
    ///
    /// # Safety
    ///
    /// The tile's elements are readable, and the tables were made for this level's lanes.
    #[inline(always)]
    pub(super) unsafe fn run(&mut self, level: impl Runner, src: *const u8) -> *const u8 {
        let buffer = self.buffer.as_mut_ptr().cast::<u8>();
        // SAFETY: the source is readable, and the buffer holds the whole tile.
        unsafe { self.shuffles.run(level, src, buffer) };
        buffer
    }
}

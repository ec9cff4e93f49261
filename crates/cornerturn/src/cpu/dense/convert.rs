//! The step of the tile loop that converts numbers, between the turn and the store.
//!
//! Tiles are turned at the source's width, into a buffer where they have no gaps. Their numbers are
//! then in the destination's order, and are converted a run at a time. A tile whose runs are long
//! in the source too needs no turn, and is converted from there.

use super::tile::{Axes, Tile, indices};
use super::workspace::{Line, Workspace};
use crate::axis::Axis;
use crate::conversion::Conversion;
use crate::cpu::convert::{Buffers, Channels, Converter, Factor};
use crate::cpu::odometer::Odometer;
use crate::cpu::runner::Runner;
use crate::cpu::tuning::LONG_RUN_NUMBERS;
use crate::cpu::vector::LINE_BYTES;

/// The tile that the turn has to make: the source's numbers, packed in the destination's order.
/// Nothing if the source will do as it is.
pub(super) fn turned(tile: &Tile, conversion: &Conversion) -> Option<Tile> {
    let mut turned = Tile::element([tile.element_bytes; 2]);
    for (axis, packed_bytes) in tile.axes.iter().zip(packed_strides(tile)) {
        turned.push(Axis { dst_stride_bytes: packed_bytes, ..*axis });
    }
    let is_long = turned.element_bytes >= LONG_RUN_NUMBERS * conversion.from.bytes();
    (!is_long && !turned.axes.is_empty()).then_some(turned)
}

fn packed_strides(tile: &Tile) -> impl Iterator<Item = isize> {
    (0..tile.axes.len()).map(|place| (tile.element_bytes * indices(&tile.axes[..place])) as isize)
}

/// A tile's runs, and what converts them.
pub(super) struct Convert<'a, R> {
    converter: Converter<'a, R>,
    /// Where the turn leaves a tile. It is empty if there is no turn.
    buffer: &'a mut [Line],
    /// The axes that step from run to run, and the place of the channel axis if it is one of them.
    between: Axes,
    channel_between: Option<usize>,
}

impl<'a, R: Runner> Convert<'a, R> {
    /// The tile has the strides of wherever its results go.
    pub(super) fn new(
        level: R,
        tile: &Tile,
        is_turned: bool,
        conversion: Conversion,
        factors: [Factor<'a>; 2],
        workspace: &mut Workspace<'a>,
    ) -> Option<Self> {
        let buffers = workspace.take(1, Buffers::EMPTY)?.first_mut()?;
        let lines = if is_turned { tile.bytes().div_ceil(LINE_BYTES) } else { 0 };
        let buffer = workspace.take(lines, Line::ZERO)?;
        let mut axes = tile.axes.clone();
        for (axis, packed_bytes) in axes.iter_mut().zip(packed_strides(tile)).filter(|_| is_turned)
        {
            axis.src_stride_bytes = packed_bytes;
        }

        // A run takes in the axes that carry it on in both buffers. Once it is long enough it stops
        // short of the channel axis, since one channel for a whole run is cheaper.
        let widths = [conversion.from.bytes(), conversion.to.bytes()];
        let (mut len, mut taken) = (tile.element_bytes / widths[0], 0);
        let mut channels = Channels { count: 1, numbers_each: len };
        for axis in &axes {
            let is_channel = tile.channel_axis == Some(taken);
            let strides = [axis.src_stride_bytes, axis.dst_stride_bytes];
            if strides != widths.map(|bytes| (bytes * len) as isize)
                || is_channel && len >= LONG_RUN_NUMBERS
            {
                break;
            } else if is_channel {
                channels = Channels { count: axis.len, numbers_each: len };
            }
            (len, taken) = (len * axis.len, taken + 1);
        }
        Some(Convert {
            converter: Converter::new(level, conversion, factors, len, channels, buffers),
            buffer,
            between: axes[taken..].iter().copied().collect(),
            channel_between: tile.channel_axis.and_then(|place| place.checked_sub(taken)),
        })
    }

    /// Where the first element of a turned tile belongs.
    #[inline(always)]
    pub(super) fn buffer(&mut self) -> *mut u8 {
        self.buffer.as_mut_ptr().cast()
    }

    /// Converts a tile whose first element has this channel, and tells `converted` of its progress
    /// in bytes of the source.
    ///
    /// # Safety
    ///
    /// `src` is the [buffer](Convert::buffer), or the readable tile if there is no turn. Its
    /// results are writable from `dst`, on other bytes.
    pub(super) unsafe fn run(
        &mut self,
        src: *const u8,
        dst: *mut u8,
        channel: usize,
        mut converted: impl FnMut(usize),
    ) {
        let mut at = Odometer::at(&self.between, 0);
        for _ in 0..indices(&self.between) {
            let channel = channel + self.channel_between.map_or(0, |place| at.indices[place]);
            let (src, dst) =
                (src.wrapping_offset(at.src_offset), dst.wrapping_offset(at.dst_offset));
            // SAFETY: this is a run of the tile, which is contiguous on both sides.
            unsafe { self.converter.run(src, dst, channel, &mut converted) };
            at.advance();
        }
    }
}

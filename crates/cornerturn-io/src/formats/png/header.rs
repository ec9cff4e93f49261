//! The IHDR chunk: an image's sides, and how its pixels are stored.

use png::{BitDepth, ColorType, Info};

use super::orientation::Orientation;
use crate::size::ByteSize;

/// The format's own limit.
const MOST_SIDE: u32 = i32::MAX as u32;
/// An RGBA image of 131072x131072.
const MOST_IMAGE_BYTES: u64 = 64 << 30;
/// Deflate needs at least two bits for a match, and the longest has 258 bytes.
const MOST_EXPANSION: u64 = 258 * 4;

#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub(super) width: u32,
    pub(super) height: u32,
    pub(super) interlaced: bool,
    depth: BitDepth,
    colour: ColorType,
}

impl Header {
    pub(super) fn of(info: &Info) -> Header {
        let Info { width, height, interlaced, bit_depth: depth, color_type: colour, .. } = *info;
        Header { width, height, interlaced, depth, colour }
    }

    /// Refuses an image that is past the limits, or that so much compressed data cannot hold.
    pub(super) fn check_size(self, compressed_bytes: u64) -> Result<(), String> {
        let limit = if self.image_bytes() > MOST_IMAGE_BYTES {
            format!("; the limit is {} decoded", ByteSize(MOST_IMAGE_BYTES))
        } else if self.width.max(self.height) > MOST_SIDE {
            format!(", and a side must be 1 to {MOST_SIDE}")
        } else if self.image_bytes() / MOST_EXPANSION > compressed_bytes {
            format!(", which its {compressed_bytes} bytes of compressed data cannot hold")
        } else {
            return Ok(());
        };
        Err(format!("its header promises {} by {} pixels{limit}", self.width, self.height))
    }

    pub(super) fn to_bytes(self) -> Vec<u8> {
        let rest = [self.depth as u8, self.colour as u8, 0, 0, self.interlaced.into()];
        [&self.width.to_be_bytes()[..], &self.height.to_be_bytes(), &rest].concat()
    }

    /// The output's header.
    pub(super) fn oriented(self, orientation: Orientation) -> Header {
        let [width, height] = orientation.pair(self.sides());
        Header { width, height, interlaced: false, ..self }
    }

    /// The width and the height.
    pub(super) fn sides(self) -> [u32; 2] {
        [self.width, self.height]
    }

    pub(super) fn has_palette(self) -> bool {
        self.colour == ColorType::Indexed
    }

    pub(super) fn pixel_bits(self) -> usize {
        self.colour.samples() * self.depth as usize
    }

    /// How far back a filter looks for the byte to the left.
    pub(super) fn step_bytes(self) -> usize {
        self.pixel_bits().div_ceil(8)
    }

    /// A row's length, without its filter's byte.
    pub(super) fn row_bytes(self) -> u64 {
        (u64::from(self.width) * self.pixel_bits() as u64).div_ceil(8)
    }

    /// The size of all rows, or `u64::MAX` if it is more.
    pub(super) fn image_bytes(self) -> u64 {
        self.row_bytes().saturating_mul(self.height.into())
    }

    /// The pixel, as `info` prints it.
    pub(super) fn pixel(self) -> String {
        let colour = match self.colour {
            ColorType::Grayscale => "grey",
            ColorType::Rgb => "RGB",
            ColorType::Indexed => "palette index",
            ColorType::GrayscaleAlpha => "grey and alpha",
            ColorType::Rgba => "RGBA",
        };
        let order = if self.interlaced { ", interlaced" } else { "" };
        format!("{}-bit {colour}{order}", self.depth as u8)
    }
}

//! An image's header: `P` and a digit, the width, the height and, but for a bitmap, the maxval.

use cornerturn::{BitOrder, Packing};

use super::scanner::Scanner;
use crate::engine::{Array, Element};
use crate::error::Error;

/// netpbm's own limit.
const MOST_SIDE: u32 = i32::MAX as u32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Bitmap,
    Greymap,
    Pixmap,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Header {
    pub(super) kind: Kind,
    /// Whether the raster is text.
    pub(super) is_plain: bool,
    pub(super) width: u32,
    pub(super) height: u32,
    pub(super) maxval: u32,
}

impl Header {
    /// Leaves the scanner at the raster, which the file is long enough for.
    pub(super) fn read(scanner: &mut Scanner) -> Result<Header, Error> {
        let digit = match [scanner.byte()?, scanner.byte()?] {
            [Some(b'P'), Some(digit @ b'1'..=b'6')] => Ok(digit),
            [Some(b'P'), Some(b'7')] => {
                Err("it is a PAM image (P7), and only P1 to P6 are supported; convert it with \
                 pamtopnm, or with pamtopng if it has transparency")
            }
            [Some(b'P'), Some(b'F' | b'f')] => {
                Err("it is a PFM image, and only P1 to P6 are supported; save its samples as .npy")
            }
            _ => Err("it does not start as a Netpbm image does, with P1 to P6"),
        };
        let index = digit.map_err(|reason| scanner.malformed(reason.into()))? - b'1';
        let kind = [Kind::Bitmap, Kind::Greymap, Kind::Pixmap][usize::from(index % 3)];
        let mut field = |what, most| match scanner.number(what, most)? {
            0 => Err(scanner.malformed(format!("{what} is 0"))),
            number => Ok(number),
        };
        let (width, height) = (field("the width", MOST_SIDE)?, field("the height", MOST_SIDE)?);
        let maxval = if kind == Kind::Bitmap { 1 } else { field("the maxval", u16::MAX.into())? };
        let header = Header { kind, is_plain: index < 3, width, height, maxval };
        scanner.input.require(scanner.offset_bytes().saturating_add(header.least_file_bytes()))?;
        Ok(header)
    }

    pub(super) fn transposed(self) -> Header {
        Header { width: self.height, height: self.width, ..self }
    }

    /// Laid out as netpbm's tools write it, with the comments after the first line.
    pub(super) fn to_bytes(self, comments: &[u8]) -> Vec<u8> {
        let Header { width, height, maxval, .. } = self;
        let maxval = if self.kind == Kind::Bitmap { String::new() } else { format!("{maxval}\n") };
        let (magic, sizes) = (self.magic() + "\n", format!("{width} {height}\n{maxval}"));
        [magic.as_bytes(), comments, sizes.as_bytes()].concat()
    }

    pub(super) fn pixel_samples(self) -> usize {
        if self.kind == Kind::Pixmap { 3 } else { 1 }
    }

    pub(super) fn row_samples(self) -> u64 {
        u64::from(self.width) * self.pixel_samples() as u64
    }

    pub(super) fn samples(self) -> u64 {
        self.row_samples() * u64::from(self.height)
    }

    pub(super) fn sample_bytes(self) -> usize {
        if self.maxval > 255 { 2 } else { 1 }
    }

    /// The size of the raster as the engine sees it, or `u64::MAX` if it is more.
    pub(super) fn raster_bytes(self) -> u64 {
        match self.is_packed() {
            true => u64::from(self.width.div_ceil(8)) * u64::from(self.height),
            false => self.samples().saturating_mul(self.sample_bytes() as u64),
        }
    }

    /// The raster at this offset. A plain one has been parsed, to a byte for each bit of a bitmap.
    pub(super) fn array(self, offset_bytes: u64) -> Array {
        let element = match self.is_packed() {
            true => Element::Packed(Packing::new(1, BitOrder::MsbFirst, 8).expect("it is valid")),
            false => Element::Bytes(self.pixel_samples() * self.sample_bytes()),
        };
        Array::matrix(offset_bytes, self.height as usize, self.width as usize, element)
    }

    /// The pixel, in words.
    pub(super) fn pixel(self) -> String {
        let pixel = match self.kind {
            Kind::Bitmap => "black or white".into(),
            Kind::Greymap => format!("grey, maxval {}", self.maxval),
            Kind::Pixmap => format!("RGB, maxval {}", self.maxval),
        };
        format!("{pixel}, {} ({})", if self.is_plain { "plain" } else { "raw" }, self.magic())
    }

    fn is_packed(self) -> bool {
        self.kind == Kind::Bitmap && !self.is_plain
    }

    fn least_file_bytes(self) -> u64 {
        match (self.is_plain, self.kind) {
            (true, Kind::Greymap | Kind::Pixmap) => self.samples().saturating_mul(2) - 1,
            _ => self.raster_bytes(),
        }
    }

    fn magic(self) -> String {
        format!("P{}", self.kind as u8 + if self.is_plain { 1 } else { 4 })
    }
}

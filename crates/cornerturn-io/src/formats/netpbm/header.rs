//! An image's header, which is text and starts with `P` and one more character.
//!
//! | Start | Kind | The rest |
//! |---|---|---|
//! | `P1`, `P4` | Bitmap, plain or raw | The width and the height |
//! | `P2`, `P5`; `P3`, `P6` | Greymap; pixmap | Those, and the maxval |
//! | `Pf`, `PF` | PFM, grey or RGB | The width, the height and a scale |
//! | `P7` | PAM | Text lines of a keyword and a value, up to `ENDHDR` |

use cornerturn::{BitOrder, Packing};

use super::scanner::{Scanner, is_space};
use crate::engine::{Array, Element};
use crate::error::Error;
use crate::job::Axes;

/// netpbm's own limits.
const MOST_SIDE: u32 = i32::MAX as u32;
const MOST_MAXVAL: u32 = u16::MAX as u32;
const MOST_TUPLE_TYPE_BYTES: usize = 255;
/// The keywords of PAM that take a number, and the largest for each.
const PAM_FIELDS: [(&str, u32); 4] =
    [("WIDTH", MOST_SIDE), ("HEIGHT", MOST_SIDE), ("DEPTH", MOST_SIDE), ("MAXVAL", MOST_MAXVAL)];

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Kind {
    Bitmap,
    Greymap,
    Pixmap,
    /// The tuple type says what the samples of a pixel mean, as `RGB_ALPHA` does.
    Pam {
        depth: u32,
        tuple_type: Vec<u8>,
    },
    /// Samples are 32-bit floats, little-endian if the scale is negative. It is kept as written.
    Pfm {
        is_rgb: bool,
        scale: String,
    },
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Header {
    pub(super) kind: Kind,
    /// Whether the raster is text.
    pub(super) is_plain: bool,
    pub(super) width: u32,
    pub(super) height: u32,
    /// The largest value of a sample. It is 1 for a bitmap and for PFM, which state none.
    pub(super) maxval: u32,
}

impl Header {
    /// Leaves the scanner at the raster, which the file is long enough for.
    pub(super) fn read(scanner: &mut Scanner) -> Result<Header, Error> {
        let header = match [scanner.byte()?, scanner.byte()?] {
            [Some(b'P'), Some(b'7')] => Header::read_pam(scanner)?,
            [Some(b'P'), Some(code @ (b'1'..=b'6' | b'F' | b'f'))] => {
                Header::read_numbers(scanner, code)?
            }
            _ => {
                let reason = "it does not start as a Netpbm image does, with P1 to P7, PF or Pf";
                return Err(scanner.malformed(reason.into()));
            }
        };
        scanner.input.require(scanner.offset_bytes().saturating_add(header.least_file_bytes()))?;
        Ok(header)
    }

    fn read_numbers(scanner: &mut Scanner, code: u8) -> Result<Header, Error> {
        let mut field = |what, most| match scanner.number(what, most)? {
            0 => Err(scanner.malformed(format!("{what} is 0"))),
            number => Ok(number),
        };
        let (width, height) = (field("the width", MOST_SIDE)?, field("the height", MOST_SIDE)?);
        let (kind, maxval) = match code {
            b'1' | b'4' => (Kind::Bitmap, 1),
            b'2' | b'5' => (Kind::Greymap, field("the maxval", MOST_MAXVAL)?),
            b'3' | b'6' => (Kind::Pixmap, field("the maxval", MOST_MAXVAL)?),
            _ => (Kind::Pfm { is_rgb: code == b'F', scale: read_scale(scanner)? }, 1),
        };
        Ok(Header { kind, is_plain: code < b'4', width, height, maxval })
    }

    fn read_pam(scanner: &mut Scanner) -> Result<Header, Error> {
        let mut fields = PAM_FIELDS.map(|(name, most)| (name, most, None));
        let mut tuple_type = Vec::new();
        loop {
            let line = scanner.text_line("ENDHDR")?;
            let line = line.trim_ascii();
            let keyword_bytes = line.iter().take_while(|&&byte| !is_space(byte)).count();
            let (keyword, value) = (&line[..keyword_bytes], line[keyword_bytes..].trim_ascii());
            let field = fields.iter_mut().find(|(name, ..)| name.as_bytes() == keyword);
            let fault = match (keyword, field) {
                (b"ENDHDR", _) => break,
                // The tuple type may be given in parts, which are joined by spaces.
                (b"TUPLTYPE", _) => {
                    tuple_type = [&tuple_type[..], value].join(&b' ').trim_ascii().to_vec();
                    if tuple_type.len() <= MOST_TUPLE_TYPE_BYTES {
                        continue;
                    }
                    format!("makes the tuple type longer than {MOST_TUPLE_TYPE_BYTES} bytes")
                }
                (_, Some((_, most, number))) => {
                    *number = str::from_utf8(value).ok().and_then(|text| text.parse().ok());
                    if number.is_some_and(|number| (1..=*most).contains(&number)) {
                        continue;
                    }
                    format!("does not give a number from 1 to {most}")
                }
                (_, None) => "starts with no keyword of PAM".into(),
            };
            let line = line[..line.len().min(40)].escape_ascii();
            return Err(scanner.malformed(format!("its header's line '{line}' {fault}")));
        }
        let [width, height, depth, maxval] = fields.map(|(name, _, number)| {
            number.ok_or_else(|| scanner.malformed(format!("its header has no {name}")))
        });
        let (width, height, kind) = (width?, height?, Kind::Pam { depth: depth?, tuple_type });
        Ok(Header { kind, is_plain: false, width, height, maxval: maxval? })
    }

    /// The header of the result that has these axes.
    pub(super) fn permuted(&self, axes: &Axes) -> Header {
        let sides = [self.height, self.width];
        Header { height: sides[axes[0]], width: sides[axes[1]], ..self.clone() }
    }

    /// Laid out as netpbm's tools write it, with the comments after the first line.
    pub(super) fn to_bytes(&self, comments: &[u8]) -> Vec<u8> {
        let Header { width, height, maxval, .. } = self;
        let fields = match &self.kind {
            Kind::Bitmap => format!("{width} {height}\n").into_bytes(),
            Kind::Greymap | Kind::Pixmap => format!("{width} {height}\n{maxval}\n").into_bytes(),
            Kind::Pfm { scale, .. } => format!("{width} {height}\n{scale}\n").into_bytes(),
            Kind::Pam { depth, tuple_type } => {
                let sizes =
                    format!("WIDTH {width}\nHEIGHT {height}\nDEPTH {depth}\nMAXVAL {maxval}");
                let keyword = if tuple_type.is_empty() { "" } else { "\nTUPLTYPE " };
                [sizes.as_bytes(), keyword.as_bytes(), tuple_type, b"\nENDHDR\n"].concat()
            }
        };
        [self.magic().as_bytes(), b"\n", comments, &fields].concat()
    }

    fn pixel_samples(&self) -> u64 {
        match self.kind {
            Kind::Bitmap | Kind::Greymap | Kind::Pfm { is_rgb: false, .. } => 1,
            Kind::Pixmap | Kind::Pfm { is_rgb: true, .. } => 3,
            Kind::Pam { depth, .. } => depth.into(),
        }
    }

    pub(super) fn row_samples(&self) -> u64 {
        u64::from(self.width) * self.pixel_samples()
    }

    /// The number of samples, or `u64::MAX` if it is more.
    pub(super) fn samples(&self) -> u64 {
        self.row_samples().saturating_mul(self.height.into())
    }

    pub(super) fn sample_bytes(&self) -> usize {
        match self.kind {
            Kind::Pfm { .. } => 4,
            _ if self.maxval > 255 => 2,
            _ => 1,
        }
    }

    fn pixel_bytes(&self) -> usize {
        self.pixel_samples() as usize * self.sample_bytes()
    }

    /// The size of the raster as the engine sees it, or `u64::MAX` if it is more.
    pub(super) fn raster_bytes(&self) -> u64 {
        match self.is_packed() {
            true => u64::from(self.width.div_ceil(8)) * u64::from(self.height),
            false => self.samples().saturating_mul(self.sample_bytes() as u64),
        }
    }

    /// The raster at this offset. A plain one has been parsed, to a byte for each bit of a bitmap.
    /// `axes` are for the picture as it is shown.
    pub(super) fn array(&self, offset_bytes: u64, axes: &Axes) -> Array {
        let element = match self.is_packed() {
            true => Element::Packed(Packing::new(1, BitOrder::MsbFirst, 8).expect("it is valid")),
            false => Element::Bytes(self.pixel_bytes()),
        };
        let mut axes = axes.clone();
        if let Kind::Pfm { .. } = self.kind {
            // Rows are stored from the bottom up, which flips the source's rows and the result's.
            // If those are the same axis, the two flips cancel.
            let both: &[isize] = if axes.is_sorted() { &[] } else { &[0, 1] };
            axes = axes.then_flip(both).expect("an image has both axes");
        }
        let (rows, cols) = (self.height as usize, self.width as usize);
        Array { axes, ..Array::matrix(offset_bytes, rows, cols, element) }
    }

    /// The pixel, as `info` prints it.
    pub(super) fn pixel(&self) -> String {
        let maxval = self.maxval;
        let pixel = match &self.kind {
            Kind::Bitmap => "black or white".into(),
            Kind::Greymap => format!("grey, maxval {maxval}"),
            Kind::Pixmap => format!("RGB, maxval {maxval}"),
            Kind::Pam { depth, tuple_type } => {
                format!("{} tuple of depth {depth}, maxval {maxval}", tuple_type.escape_ascii())
            }
            Kind::Pfm { is_rgb, scale } => {
                format!("32-bit float {}, scale {scale}", if *is_rgb { "RGB" } else { "grey" })
            }
        };
        let encoding = if self.is_plain { "plain" } else { "raw" };
        format!("{}, {encoding} ({})", pixel.trim_start(), self.magic())
    }

    fn is_packed(&self) -> bool {
        self.kind == Kind::Bitmap && !self.is_plain
    }

    /// Plain numbers have a digit each, and white space between them.
    fn least_file_bytes(&self) -> u64 {
        match (self.is_plain, &self.kind) {
            (true, Kind::Greymap | Kind::Pixmap) => self.samples().saturating_mul(2) - 1,
            _ => self.raster_bytes(),
        }
    }

    fn magic(&self) -> &'static str {
        let [plain, raw] = match self.kind {
            Kind::Bitmap => ["P1", "P4"],
            Kind::Greymap => ["P2", "P5"],
            Kind::Pixmap => ["P3", "P6"],
            Kind::Pam { .. } => return "P7",
            Kind::Pfm { is_rgb, .. } => return if is_rgb { "PF" } else { "Pf" },
        };
        if self.is_plain { plain } else { raw }
    }
}

fn read_scale(scanner: &mut Scanner) -> Result<String, Error> {
    let scale = scanner.token("the scale")?.escape_ascii().to_string();
    match scale.parse::<f64>() {
        Ok(number) if number.is_finite() && number != 0.0 => Ok(scale),
        _ => {
            Err(scanner.malformed(format!("the scale is '{scale}', and not a number other than 0")))
        }
    }
}

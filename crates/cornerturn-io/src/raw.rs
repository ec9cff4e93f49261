//! Raw files: elements in row-major order, with the shape and type given by the user.

use std::fmt;
use std::str::FromStr;

use cornerturn::{Layout, Packing};

use crate::format::Contents;
use crate::input::Input;
use crate::{Error, Options, ParseError};

/// The rows and columns of a raw file, written `7000x6000`.
///
/// One of them may be `auto`, as in `autox385`, and then follows from the file's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    rows: Option<usize>,
    cols: Option<usize>,
}

impl Shape {
    /// A shape with both sides given.
    pub fn new(rows: usize, cols: usize) -> Shape {
        Shape { rows: Some(rows), cols: Some(cols) }
    }

    /// The rows and columns, unless one is `auto`.
    pub fn sides(self) -> Option<(usize, usize)> {
        self.rows.zip(self.cols)
    }
}

impl FromStr for Shape {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let side =
            |text: &str| if text == "auto" { Some(None) } else { text.parse().ok().map(Some) };
        let sides = text.split_once(['x', 'X']).and_then(|(rows, cols)| side(rows).zip(side(cols)));
        match sides {
            None | Some((None, None | Some(0)) | (Some(0), None)) => Err(ParseError(
                "ROWSxCOLS, such as 7000x6000; one side may be auto if the other is above 0",
            )),
            Some((rows, cols)) => Ok(Shape { rows, cols }),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = |side: Option<usize>| side.map_or("auto".into(), |len| len.to_string());
        f.pad(&format!("{}x{}", side(self.rows), side(self.cols)))
    }
}

/// The type of an element, of which only the width matters.
///
/// It is written as in Rust (`u8`, `i16`, `f32`, also `f16` and `bf16`), as in NumPy (`uint8`,
/// `float32`, `complex64`), as `bytesN`, or as `b1`, `b2` or `b4` for packed elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dtype {
    /// An element of this many bytes.
    Bytes(usize),
    /// A packed element of this many bits.
    Bits(usize),
}

impl FromStr for Dtype {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let bytes = match text {
            "b1" => return Ok(Dtype::Bits(1)),
            "b2" => return Ok(Dtype::Bits(2)),
            "b4" => return Ok(Dtype::Bits(4)),
            "u8" | "i8" | "uint8" | "int8" | "bool" => Some(1),
            "u16" | "i16" | "f16" | "bf16" | "uint16" | "int16" | "float16" | "bfloat16" => Some(2),
            "u32" | "i32" | "f32" | "uint32" | "int32" | "float32" => Some(4),
            "u64" | "i64" | "f64" | "uint64" | "int64" | "float64" | "complex64" => Some(8),
            "u128" | "i128" | "float128" | "complex128" => Some(16),
            _ => text.strip_prefix("bytes").and_then(|count| count.parse().ok()),
        };
        bytes.filter(|&bytes| bytes > 0).map(Dtype::Bytes).ok_or(ParseError(
            "a type such as u8, i16, bf16, f32, float64 or complex64, bytesN for N bytes, or b1, b2 or b4",
        ))
    }
}

/// A type, and for a packed one its place in a row.
#[derive(Clone, Copy)]
enum Element {
    Bytes(usize),
    Packed(Packing),
}

impl Element {
    fn new(dtype: Dtype, options: &Options) -> Result<Element, Error> {
        let element = match (dtype, options.bit_order, options.word_bits) {
            (Dtype::Bytes(0), ..) => Err("an element needs at least one byte".into()),
            (Dtype::Bytes(bytes), None, None) => Ok(Element::Bytes(bytes)),
            (Dtype::Bytes(_), ..) => Err("--bit-order and --word-bits are only for b1, b2 and b4".into()),
            (Dtype::Bits(_), None, _) => Err(
                "packed elements need --bit-order: msb if the first is in the highest bits of each \
                 word, lsb if it is in the lowest"
                    .into(),
            ),
            (Dtype::Bits(bits), Some(order), word_bits) => Packing::new(bits, order, word_bits.unwrap_or(8))
                .map(Element::Packed)
                .map_err(|error| error.to_string()),
        };
        element.map_err(Error::Usage)
    }

    fn row_bytes(self, elements: usize) -> u128 {
        match self {
            Element::Bytes(bytes) => elements as u128 * bytes as u128,
            Element::Packed(packing) => packing.row_bytes(elements) as u128,
        }
    }
}

pub(crate) fn describe(input: &Input, options: &Options) -> Result<Contents, Error> {
    let (Some(shape), Some(dtype)) = (options.shape, options.dtype) else {
        return Err(Error::Usage(format!(
            "{} is not a .npy file; to read it as a raw matrix, give both --shape and --dtype",
            input.path().display()
        )));
    };
    let element = Element::new(dtype, options)?;
    let wrong = |reason| Error::WrongSize { path: input.path().into(), reason };
    let offset_bytes = options.offset_bytes;
    let Some(data_bytes) = input.len().checked_sub(offset_bytes) else {
        return Err(wrong(format!("--offset {offset_bytes} is past its {} bytes", input.len())));
    };
    let has = match offset_bytes {
        0 => format!("it has {data_bytes} bytes"),
        _ => format!("it has {data_bytes} bytes after the offset"),
    };

    // The rows that the file holds, or the columns, given the other side.
    let lines = |line_bytes: u128, what: &str| match u128::from(data_bytes) % line_bytes {
        0 => Ok(usize::try_from(u128::from(data_bytes) / line_bytes).unwrap_or(usize::MAX)),
        over => Err(wrong(format!(
            "{has}, which is {over} more than a whole number of {line_bytes}-byte {what}; \
             check --shape, --dtype and --offset"
        ))),
    };
    let (rows, cols) = match (shape.rows, shape.cols, element) {
        (Some(rows), Some(cols), _) => (rows, cols),
        (None, cols, _) => {
            let cols = cols.expect("a shape has at least one side");
            (lines(element.row_bytes(cols), "rows")?, cols)
        }
        (Some(rows), None, Element::Bytes(_)) => (rows, lines(element.row_bytes(rows), "columns")?),
        (Some(_), None, Element::Packed(_)) => {
            let reason =
                "the columns of a packed file cannot be auto: they may end anywhere in a word";
            return Err(Error::Usage(reason.into()));
        }
    };

    let layout = match element {
        Element::Bytes(bytes) => Layout::matrix(rows, cols, bytes),
        Element::Packed(packing) => Layout::packed(rows, cols, packing),
    };
    let layout = layout.map_err(|cause| input.refuse(cause))?;
    if layout.src_bytes() as u64 != data_bytes {
        return Err(wrong(format!(
            "{has}, but {rows} rows of {} bytes are {}; check --shape, --dtype and --offset",
            element.row_bytes(cols),
            layout.src_bytes()
        )));
    }
    Ok(Contents { offset_bytes, layout, output_header: Vec::new() })
}

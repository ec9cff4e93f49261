//! Raw files: elements in row-major order, with the shape and type given by the user.

use std::fmt;
use std::str::FromStr;

use cornerturn::Layout;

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
/// `float32`, `complex64`), or as `bytesN`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dtype {
    bytes: usize,
}

impl Dtype {
    /// The width of an element.
    pub fn bytes(self) -> usize {
        self.bytes
    }
}

impl FromStr for Dtype {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let bytes = match text {
            "u8" | "i8" | "uint8" | "int8" | "bool" => Some(1),
            "u16" | "i16" | "f16" | "bf16" | "uint16" | "int16" | "float16" | "bfloat16" => Some(2),
            "u32" | "i32" | "f32" | "uint32" | "int32" | "float32" => Some(4),
            "u64" | "i64" | "f64" | "uint64" | "int64" | "float64" | "complex64" => Some(8),
            "u128" | "i128" | "complex128" => Some(16),
            _ => text.strip_prefix("bytes").and_then(|count| count.parse().ok()),
        };
        bytes.filter(|&bytes| bytes > 0).map(|bytes| Dtype { bytes }).ok_or(ParseError(
            "a type such as u8, i16, bf16, f32, float64 or complex64, or bytesN for N bytes",
        ))
    }
}

pub(crate) fn describe(input: &Input, options: &Options) -> Result<Contents, Error> {
    let (Some(shape), Some(Dtype { bytes: element_bytes })) = (options.shape, options.dtype) else {
        return Err(Error::Usage(format!(
            "{} is not a .npy file; to read it as a raw matrix, give both --shape and --dtype",
            input.path().display()
        )));
    };
    let wrong = |reason| Error::WrongSize { path: input.path().into(), reason };
    let offset_bytes = options.offset_bytes;
    let Some(data_bytes) = input.len().checked_sub(offset_bytes) else {
        return Err(wrong(format!("--offset {offset_bytes} is past its {} bytes", input.len())));
    };
    let has = match offset_bytes {
        0 => format!("it has {data_bytes} bytes"),
        _ => format!("it has {data_bytes} bytes after the offset"),
    };

    let other_side = |given: Option<usize>, what: &str| {
        let line_bytes = given.unwrap_or(1) as u128 * element_bytes as u128;
        match u128::from(data_bytes) % line_bytes {
            0 => Ok(usize::try_from(u128::from(data_bytes) / line_bytes).unwrap_or(usize::MAX)),
            over => Err(wrong(format!(
                "{has}, which is {over} more than a whole number of {line_bytes}-byte {what}; \
                 check --shape, --dtype and --offset"
            ))),
        }
    };
    let rows = shape.rows.map_or_else(|| other_side(shape.cols, "rows"), Ok)?;
    let cols = shape.cols.map_or_else(|| other_side(shape.rows, "columns"), Ok)?;

    let layout = Layout::matrix(rows, cols, element_bytes).map_err(|cause| input.refuse(cause))?;
    if layout.src_bytes() as u64 != data_bytes {
        return Err(wrong(format!(
            "{has}, but {shape} elements of {element_bytes} bytes are {}; \
             check --shape, --dtype and --offset",
            layout.src_bytes()
        )));
    }
    Ok(Contents { offset_bytes, layout, output_header: Vec::new() })
}

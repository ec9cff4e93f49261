//! The element type that a user gives a raw file.

use std::fmt;
use std::str::FromStr;

use cornerturn_device::{ParseError, expected};

/// The type of an element, of which only the width matters.
///
/// It is written as in Rust (`u8`, `i16`, `f32`, also `f16` and `bf16`), as in NumPy (`uint8`,
/// `float32`, `complex64`), as `bytesN`, or as `b1`, `b2` or `b4` for packed elements.
///
/// ```
/// use cornerturn_io::Dtype;
///
/// assert_eq!("bf16".parse(), Ok(Dtype::Bytes(2)));
/// assert_eq!([Dtype::Bytes(2), Dtype::Bits(4)].map(|it| it.to_string()), ["bytes2", "b4"]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
        bytes.filter(|&bytes| bytes > 0).map(Dtype::Bytes).ok_or_else(|| expected(
            "a type such as u8, i16, bf16, f32, float64 or complex64, bytesN for N bytes, or b1, b2 or b4",
        ))
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Dtype::Bytes(bytes) => format!("bytes{bytes}"),
            Dtype::Bits(bits) => format!("b{bits}"),
        })
    }
}

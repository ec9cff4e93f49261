//! The element type that a user gives a raw file, or asks for in a conversion.

use std::fmt;
use std::str::FromStr;

use cornerturn::NumberType;
use cornerturn::backend::CONVERTIBLE;
use cornerturn_device::{ParseError, expected};

/// The names of each type, and NumPy's kind and size for it. `V` is for those that NumPy lacks.
const NAMES: [(&[&str], &str); 18] = [
    (&["bool"], "b1"),
    (&["u8", "uint8"], "u1"),
    (&["u16", "uint16"], "u2"),
    (&["u32", "uint32"], "u4"),
    (&["u64", "uint64"], "u8"),
    (&["i8", "int8"], "i1"),
    (&["i16", "int16"], "i2"),
    (&["i32", "int32"], "i4"),
    (&["i64", "int64"], "i8"),
    (&["f16", "float16"], "f2"),
    (&["f32", "float32"], "f4"),
    (&["f64", "float64"], "f8"),
    (&["float128"], "f16"),
    (&["complex64"], "c8"),
    (&["complex128"], "c16"),
    (&["float8_e4m3fn", "float8_e5m2"], "V1"),
    (&["bf16", "bfloat16"], "V2"),
    (&["u128", "i128"], "V16"),
];

pub(crate) const BYTE_ORDERS: [char; 4] = ['<', '>', '|', '='];

/// The type of an element, of which only the width matters.
///
/// It is written as in Rust (`u8`, `i16`, `f32`, also `f16` and `bf16`), as in NumPy (`uint8`,
/// `float32`, `complex64`), as `bytesN`, or as `b1`, `b2` or `b4` for packed elements. NumPy's type
/// strings count bytes where Rust's names count bits, so they need their byte order: `<i2`, `|u1`.
///
/// ```
/// use cornerturn_io::Dtype;
///
/// assert_eq!(["bf16", ">i2"].map(str::parse), [Ok(Dtype::Bytes(2)), Ok(Dtype::Bytes(2))]);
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

/// NumPy's kind and size for a type's name, as `i2` is for `int16`.
pub(crate) fn code_of(name: &str) -> Option<&'static str> {
    NAMES.iter().find(|(names, _)| names.contains(&name)).map(|&(_, code)| code)
}

/// How a file holds numbers that can be converted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NumberFormat {
    pub(crate) number: NumberType,
    pub(crate) big_endian: bool,
}

impl NumberFormat {
    /// For a name that a [`Dtype`] is parsed from.
    pub(crate) fn named(name: &str) -> Option<NumberFormat> {
        if name.starts_with(BYTE_ORDERS) {
            return NumberFormat::in_numpy(name);
        }
        // The 8-bit floats share a row, but each has only its own name.
        let (names, _) = NAMES.iter().find(|(names, _)| names.contains(&name))?;
        let own = number_where(|it| it.name() == name);
        Some(NumberFormat::little_endian(
            own.or_else(|| number_where(|it| names.contains(&it.name())))?,
        ))
    }

    /// For a type as NumPy reads it: a kind and a size, a letter, or a full name.
    pub(crate) fn in_numpy(text: &str) -> Option<NumberFormat> {
        const LETTERS: [&str; 10] = ["B", "b", "H", "h", "i", "e", "f", "d", "F", "D"];
        const CODES: [&str; 10] = ["u1", "i1", "u2", "i2", "i4", "f2", "f4", "f8", "c8", "c16"];
        let bare = text.trim_start_matches(BYTE_ORDERS);
        let code = LETTERS.iter().position(|&letter| letter == bare).map_or(bare, |at| CODES[at]);
        let is_code = |it: NumberType| code_of(it.name()) == Some(code) && !code.starts_with('V');
        let number = number_where(|it| it.name() == bare || is_code(it))?;
        Some(NumberFormat { number, big_endian: text.starts_with('>') })
    }

    pub(crate) fn little_endian(number: NumberType) -> NumberFormat {
        NumberFormat { number, big_endian: false }
    }
}

fn number_where(fits: impl Fn(NumberType) -> bool) -> Option<NumberType> {
    NumberType::ALL.iter().copied().find(|&number| fits(number))
}

/// The type of a conversion's result, from any name that a [`Dtype`] has for it.
///
/// # Errors
///
/// If no conversion gives such a type.
pub fn parse_number_type(name: &str) -> Result<NumberType, ParseError> {
    let format = NumberFormat::named(name).filter(|format| !format.big_endian);
    format.map(|format| format.number).ok_or_else(|| {
        expected(format!("a little-endian type such as f32, bf16 or u8: {CONVERTIBLE}"))
    })
}

/// The size of a NumPy kind and count, such as `f4`, `U8` or `M8[ns]`. One that overflows
/// saturates.
pub(crate) fn code_bytes(code: &str) -> Option<usize> {
    let (kind, rest) = code.split_at_checked(1)?;
    let count = |digits: &str| digits.parse::<usize>().ok();
    match kind {
        "b" | "i" | "u" | "f" | "c" | "S" | "a" | "V" => count(rest),
        "U" => count(rest).map(|characters| characters.saturating_mul(4)),
        "M" | "m" => rest.split('[').next().and_then(count),
        _ => None,
    }
}

/// Whether NumPy has such a type. `<i16` is more likely a slip for `i16` than 16 bytes.
fn is_numpy_code(code: &str) -> bool {
    let is_unit = |unit: &str| unit.bytes().all(|byte| byte.is_ascii_alphanumeric());
    match code.split_at_checked(2) {
        Some(("M8" | "m8", "")) => true,
        Some(("M8" | "m8", rest)) => {
            rest.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).is_some_and(is_unit)
        }
        _ => {
            code.starts_with(['S', 'U', 'V'])
                || ["f1", "c32"].contains(&code)
                || NAMES.iter().any(|&(_, known)| known == code)
        }
    }
}

impl FromStr for Dtype {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let bytes = match (text, text.strip_prefix(BYTE_ORDERS), text.strip_prefix("bytes")) {
            ("b1", ..) => return Ok(Dtype::Bits(1)),
            ("b2", ..) => return Ok(Dtype::Bits(2)),
            ("b4", ..) => return Ok(Dtype::Bits(4)),
            (_, Some(code), _) => code_bytes(code).filter(|_| is_numpy_code(code)),
            (.., Some(count)) => count.parse().ok(),
            _ => code_of(text).and_then(code_bytes),
        };
        bytes.filter(|&bytes| bytes > 0).map(Dtype::Bytes).ok_or(expected(
            "a type such as u8, i16, bf16, f32, float64 or complex64, a NumPy type string with its \
             byte order, such as '<i2', bytesN for N bytes, or b1, b2 or b4",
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

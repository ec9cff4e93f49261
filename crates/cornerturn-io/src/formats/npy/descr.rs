//! The size of the element that a `.npy` header's `descr` describes.

use super::literal::{Literal, Value};
use crate::dtype::{self, BYTE_ORDERS};

/// The types that are named after C's, by their letters and names, with their sizes in bytes. Those
/// that vary are as on 64-bit Linux; if the writer's differed, the file's size will not fit.
const C_TYPES: [(&str, usize); 7] = [
    ("S U V a bytes str void", 0),
    ("? b B c bool_ byte ubyte", 1),
    ("h H e short ushort half", 2),
    ("i I f intc uintc single", 4),
    (
        "l L q Q n N p P d F M m float double csingle int uint int_ long ulong longlong ulonglong intp uintp",
        8,
    ),
    ("D g complex cdouble longdouble", 16),
    ("G clongdouble complex256", 32),
];

pub(super) enum BadDescr {
    /// The type is, or has a field that is, a Python object.
    Object,
    Unknown(String),
}

/// A type is a string, a list of fields `(name, type[, shape])`, or a subarray `(type, shape)`.
/// Padding is listed as fields with no name. A size that overflows saturates.
pub(super) fn element_bytes(descr: &Literal) -> Result<usize, BadDescr> {
    let unknown = |literal: &Literal| BadDescr::Unknown(literal.to_string());
    let repeated = |element: &Literal, shape: &Literal| {
        let sides = shape.sizes().ok_or_else(|| unknown(shape))?;
        Ok(sides.into_iter().fold(element_bytes(element)?, usize::saturating_mul))
    };
    match &descr.value {
        Value::Text(text) => {
            string_bytes(str::from_utf8(text).unwrap_or_default())?.ok_or_else(|| unknown(descr))
        }
        Value::Tuple(parts) if parts.len() == 2 => match parts[1].value {
            // Older versions of NumPy wrote a type's metadata beside it.
            Value::Dict(_) => element_bytes(&parts[0]),
            _ => repeated(&parts[0], &parts[1]),
        },
        Value::List(fields) => fields.iter().try_fold(0usize, |sum, field| {
            let bytes = match &field.value {
                Value::Tuple(parts) if parts.len() == 2 => element_bytes(&parts[1]),
                Value::Tuple(parts) if parts.len() == 3 => repeated(&parts[1], &parts[2]),
                _ => Err(unknown(field)),
            };
            Ok(sum.saturating_add(bytes?))
        }),
        _ => Err(unknown(descr)),
    }
}

/// A string is one type or several between commas, each perhaps after a shape: `i4, (2,3)f8, 3u1`.
fn string_bytes(text: &str) -> Result<Option<usize>, BadDescr> {
    let (mut rest, mut sum) = (text, 0usize);
    loop {
        let field = rest.trim_start().trim_start_matches(BYTE_ORDERS);
        let (sides, field) = match field.strip_prefix('(').and_then(|it| it.split_once(')')) {
            Some(parts) => parts,
            None => field.split_at(field.find(|c: char| !c.is_ascii_digit()).unwrap_or(0)),
        };
        let (scalar, others) = field.split_once(',').unwrap_or((field, ""));
        let repeat = |bytes: usize, side: &str| Some(bytes.saturating_mul(side.parse().ok()?));
        let mut sides = sides.split(',').map(str::trim).filter(|side| !side.is_empty());
        let Some(bytes) = scalar_bytes(scalar.trim())?.and_then(|it| sides.try_fold(it, repeat))
        else {
            return Ok(None);
        };
        (rest, sum) = (others, sum.saturating_add(bytes));
        if rest.trim().is_empty() {
            return Ok(Some(sum));
        }
    }
}

/// NumPy writes a byte order, a kind and a count, as in `<f4`. It also reads a letter or a name, as
/// in `<f` and `float32`, which other writers use.
fn scalar_bytes(text: &str) -> Result<Option<usize>, BadDescr> {
    let text = text.trim_start_matches(BYTE_ORDERS);
    if text.starts_with('O') || text.starts_with("object") {
        return Err(BadDescr::Object);
    }
    let of_c = || C_TYPES.iter().find(|(names, _)| names.split(' ').any(|name| name == text));
    let is_time = text.starts_with("datetime64") || text.starts_with("timedelta64");
    Ok(dtype::code_bytes(text)
        .or_else(|| dtype::code_bytes(dtype::code_of(text)?))
        .or_else(|| of_c().map(|&(_, bytes)| bytes))
        .or(is_time.then_some(8)))
}

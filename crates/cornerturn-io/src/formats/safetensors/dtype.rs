//! The format's element types: their widths, and those that can be converted.

use cornerturn::NumberType::{self, *};

const NUMBERS: [(&str, NumberType); 12] = [
    ("U8", U8),
    ("I8", I8),
    ("U16", U16),
    ("I16", I16),
    ("I32", I32),
    ("F16", F16),
    ("BF16", Bf16),
    ("F32", F32),
    ("F64", F64),
    ("F8_E4M3", F8E4M3),
    ("F8_E5M2", F8E5M2),
    ("C64", Complex64),
];

pub(super) fn number(dtype: &str) -> Option<NumberType> {
    NUMBERS.iter().find(|row| row.0 == dtype).map(|row| row.1)
}

pub(super) fn name(number: NumberType) -> Option<&'static str> {
    NUMBERS.iter().find(|row| row.1 == number).map(|row| row.0)
}

pub(super) fn bits(dtype: &str) -> Option<usize> {
    Some(match dtype {
        "F4" => 4,
        "F6_E2M3" | "F6_E3M2" => 6,
        "BOOL" | "U8" | "I8" => 8,
        "F8_E4M3" | "F8_E5M2" | "F8_E8M0" | "F8_E4M3FNUZ" | "F8_E5M2FNUZ" => 8,
        "U16" | "I16" | "F16" | "BF16" => 16,
        "U32" | "I32" | "F32" => 32,
        "U64" | "I64" | "F64" | "C64" => 64,
        _ => return None,
    })
}

//! The parts of a `.npy` header.

use super::literal::{self, Literal, Value};

pub(in crate::formats) const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit.
const MOST_AXES: usize = 64;

/// The size of the number that gives the text's length, in this version.
pub(super) fn length_bytes(major: u8) -> usize {
    if major == 1 { 2 } else { 4 }
}

/// The size of all that comes before the text.
pub(super) fn prefix_bytes(major: u8) -> usize {
    MAGIC.len() + 2 + length_bytes(major)
}

pub(super) struct Header<'a> {
    pub(super) descr: Literal<'a>,
    pub(super) fortran_order: bool,
    pub(super) shape: Vec<usize>,
}

impl<'a> Header<'a> {
    pub(super) fn parse(text: &'a [u8]) -> Result<Header<'a>, String> {
        let Value::Dict(entries) = literal::parse(text)?.value else {
            return Err("it is not a dictionary".into());
        };
        let (mut descr, mut fortran_order, mut shape) = (None, None, None);
        for (key, literal) in entries {
            match (key.value, &literal.value) {
                (Value::Text(b"descr"), _) => descr = Some(literal),
                (Value::Text(b"fortran_order"), &Value::Bool(value)) => fortran_order = Some(value),
                (Value::Text(b"shape"), Value::Tuple(_)) if literal.sizes().is_some() => {
                    shape = literal.sizes()
                }
                _ => {
                    return Err(format!(
                        "unexpected entry {}: {literal}",
                        literal::excerpt(key.source)
                    ));
                }
            }
        }
        let shape = shape.ok_or("it has no 'shape'")?;
        if shape.len() > MOST_AXES {
            return Err(format!("the shape has {} axes; the limit is {MOST_AXES}", shape.len()));
        }
        Ok(Header {
            descr: descr.ok_or("it has no 'descr'")?,
            fortran_order: fortran_order.ok_or("it has no 'fortran_order'")?,
            shape,
        })
    }
}

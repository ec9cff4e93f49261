//! One entry of a header.
//!
//! It borrows from the header's text, so that its shape can be changed where it stands and every
//! other byte kept.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use super::dtype;
use crate::formats::choose::quoted;

/// As in NumPy and PyTorch.
pub(super) const MOST_AXES: usize = 64;

pub(super) struct Tensor<'a> {
    pub(super) name: Cow<'a, str>,
    pub(super) dtype: Cow<'a, str>,
    /// A JSON list of sizes, within the header's text.
    pub(super) shape_text: &'a str,
    /// From the end of the header.
    pub(super) bytes: Range<u64>,
    /// A field that the format does not define, and that might say how the data is laid out.
    pub(super) unknown_field: Option<Box<str>>,
}

impl Tensor<'_> {
    pub(super) fn shape(&self) -> Vec<usize> {
        sizes(self.shape_text).expect("the shape was checked in parsing")
    }

    /// The shape's text with its sizes in the order of `axes`. It is just as long.
    pub(super) fn permuted_shape_text(&self, axes: &[usize]) -> String {
        let is_digit = |c: char| c.is_ascii_digit();
        let sizes: Vec<_> =
            self.shape_text.split(|c| !is_digit(c)).filter(|size| !size.is_empty()).collect();
        let sizes = axes.iter().map(|&axis| sizes[axis]).chain([""]);
        let punctuation = self.shape_text.split(is_digit).filter(|text| !text.is_empty());
        punctuation.zip(sizes).flat_map(|(before, size)| [before, size]).collect()
    }

    /// A type that is newer than this program can still be copied, so its size is not checked.
    pub(super) fn check_size(&self) -> Result<(), String> {
        let Range { start, end } = self.bytes;
        let bytes =
            end.checked_sub(start).ok_or_else(|| format!("{self} ends before it starts"))?;
        let Some(element_bits) = dtype::bits(&self.dtype) else { return Ok(()) };
        let shape = self.shape();
        let bits = shape.iter().fold(element_bits as u128, |all, &n| all.saturating_mul(n as u128));
        if bits != u128::from(bytes) * 8 {
            let dtype = &self.dtype;
            return Err(format!("{self} has {bytes} bytes, which do not fit {dtype} of {shape:?}"));
        }
        Ok(())
    }
}

impl fmt::Display for Tensor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "tensor {}", quoted(&self.name))
    }
}

/// The sizes in a valid JSON value, if it is a list of no more than `MOST_AXES` of them.
pub(super) fn sizes(json: &str) -> Option<Vec<usize>> {
    let list = json.strip_prefix('[')?.strip_suffix(']')?.trim_ascii();
    let sizes = list.split_terminator(',').take(MOST_AXES + 1);
    let sizes: Vec<_> = sizes.map(|size| size.trim_ascii().parse().ok()).collect::<Option<_>>()?;
    (sizes.len() <= MOST_AXES).then_some(sizes)
}

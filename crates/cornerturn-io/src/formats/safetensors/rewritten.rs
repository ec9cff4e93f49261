//! The header of a file whose tensors change their types, and so their sizes and places.

use std::cmp::Reverse;
use std::fmt;
use std::ops::Range;

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::dtype;
use super::header::{Text, skip_past};
use super::tensor::Tensor;

/// What one tensor of the input becomes.
pub(super) struct Placed<'a> {
    pub(super) tensor: Tensor<'a>,
    pub(super) is_chosen: bool,
    /// Its new type, if that changes.
    pub(super) dtype: Option<&'static str>,
    /// Where it is in the output's data.
    pub(super) bytes: Range<u64>,
}

impl<'a> Placed<'a> {
    pub(super) fn new(tensor: Tensor<'a>, is_chosen: bool, dtype: Option<&'static str>) -> Self {
        let mut bytes = tensor.bytes.end - tensor.bytes.start;
        if let (Some(from), Some(to)) = (dtype::bits(&tensor.dtype), dtype.and_then(dtype::bits)) {
            bytes = (bytes / (from / 8) as u64).saturating_mul((to / 8) as u64);
        }
        Placed { tensor, is_chosen, dtype, bytes: 0..bytes }
    }
}

/// Gives each tensor its place, and returns the header with those places, padded to 8 bytes. It
/// leaves the tensors in the order of the output's data. `shape_text` gives a chosen one's shape.
///
/// As in the reference writer, wider types come first, so that every tensor is aligned for the
/// readers that map the file. All else in the header is kept byte for byte.
pub(super) fn lay_out(
    text: &str,
    tensors: &mut [Placed],
    shape_text: impl Fn(&Tensor) -> String,
) -> String {
    tensors.sort_unstable_by_key(|placed| {
        let bits = dtype::bits(placed.dtype.unwrap_or(&placed.tensor.dtype));
        (Reverse(bits), placed.tensor.bytes.start, placed.tensor.shape_text.as_ptr())
    });
    let mut end = 0u64;
    for placed in tensors.iter_mut() {
        placed.bytes = end..end.saturating_add(placed.bytes.end);
        end = placed.bytes.end;
    }

    let mut in_text_order: Vec<&Placed> = tensors.iter().collect();
    in_text_order.sort_unstable_by_key(|placed| placed.tensor.shape_text.as_ptr());
    let mut in_text_order = in_text_order.into_iter();
    let (mut header, mut rest) = (String::with_capacity(text.len()), text);
    let rewrite = |fields: Fields| {
        let placed = in_text_order.next().expect("every entry was parsed into a tensor");
        let Range { start, end } = placed.bytes;
        let mut changes = [
            (fields.dtype, placed.dtype.map(|name| format!("\"{name}\""))),
            (fields.shape, placed.is_chosen.then(|| shape_text(&placed.tensor))),
            (fields.data_offsets, Some(format!("[{start},{end}]"))),
        ];
        changes.sort_unstable_by_key(|(old, _)| old.get().as_ptr());
        for (old, new) in changes {
            header.extend([skip_past(&mut rest, old.get()), new.as_deref().unwrap_or(old.get())]);
        }
    };
    let outcome = serde_json::Deserializer::from_str(text).deserialize_map(Entries(rewrite));
    outcome.expect("the header has been parsed before");
    header.push_str(rest.trim_end());
    header.extend(std::iter::repeat_n(' ', header.len().wrapping_neg() % 8));
    header
}

/// The texts of an entry's values.
#[derive(Deserialize)]
struct Fields<'a> {
    #[serde(borrow)]
    dtype: &'a RawValue,
    shape: &'a RawValue,
    data_offsets: &'a RawValue,
}

/// Calls a function with the entry of each tensor.
struct Entries<F>(F);

impl<'a, F: FnMut(Fields<'a>)> Visitor<'a> for Entries<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of tensors")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<(), M::Error> {
        while let Some(Text(name)) = map.next_key()? {
            match &*name {
                "__metadata__" => map.next_value::<IgnoredAny>().map(drop)?,
                _ => self.0(map.next_value()?),
            }
        }
        Ok(())
    }
}

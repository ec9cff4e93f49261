//! The JSON header: an object with an entry for each tensor, and perhaps `__metadata__`.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::tensor::{MOST_AXES, Tensor, sizes};
use crate::formats::choose::excerpt;

/// The tensors in the order of their data, which is checked to have no gap and no overlap.
pub(super) fn parse(text: &str) -> Result<Vec<Tensor<'_>>, String> {
    let mut json = serde_json::Deserializer::from_str(text);
    let tensors = json.deserialize_map(Tensors).and_then(|tensors| json.end().map(|()| tensors));
    let mut tensors = tensors.map_err(|error| excerpt(&error.to_string(), 300))?;
    tensors.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    if let Some(pair) = tensors.windows(2).find(|pair| pair[0].name == pair[1].name) {
        return Err(format!("{} appears twice", pair[0]));
    }
    tensors.sort_unstable_by_key(|tensor| (tensor.bytes.start, tensor.bytes.end));
    let mut end = 0;
    for tensor in &tensors {
        if tensor.bytes.start != end {
            let start = tensor.bytes.start;
            return Err(format!(
                "{tensor} starts at {start}, but the data before it ends at {end}"
            ));
        }
        tensor.check_size()?;
        end = tensor.bytes.end;
    }
    Ok(tensors)
}

/// Moves `rest` past `part`, which is a slice of it, and returns what came before that. So a text is
/// copied with some of its values replaced.
pub(super) fn skip_past<'a>(rest: &mut &'a str, part: &str) -> &'a str {
    let (before, from_part) = rest.split_at(part.as_ptr().addr() - rest.as_ptr().addr());
    *rest = &from_part[part.len()..];
    before
}

/// Reads the object that follows a tensor's name.
struct Entry<'a> {
    name: Cow<'a, str>,
}

impl<'a> DeserializeSeed<'a> for Entry<'a> {
    type Value = Tensor<'a>;

    fn deserialize<D: Deserializer<'a>>(self, json: D) -> Result<Tensor<'a>, D::Error> {
        json.deserialize_map(self)
    }
}

impl<'a> Visitor<'a> for Entry<'a> {
    type Value = Tensor<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object with a tensor's dtype, shape and data_offsets")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Tensor<'a>, M::Error> {
        let (mut dtype, mut shape, mut offsets, mut unknown_field) = (None, None, None, None);
        while let Some(Text(field)) = map.next_key()? {
            let is_repeated = match &*field {
                "dtype" => dtype.replace(map.next_value::<Text<'_>>()?).is_some(),
                "shape" => shape.replace(map.next_value::<&RawValue>()?).is_some(),
                "data_offsets" => offsets.replace(map.next_value::<[u64; 2]>()?).is_some(),
                // The reference reader passes over these too.
                other => {
                    unknown_field = Some(excerpt(other, 40).into());
                    map.next_value::<IgnoredAny>().map(|_| false)?
                }
            };
            if is_repeated {
                return Err(M::Error::custom(format!("duplicate field `{field}`")));
            }
        }
        let Text(dtype) = dtype.ok_or_else(|| M::Error::missing_field("dtype"))?;
        let shape_text = shape.ok_or_else(|| M::Error::missing_field("shape"))?.get();
        let [start, end] = offsets.ok_or_else(|| M::Error::missing_field("data_offsets"))?;
        Ok(Tensor { name: self.name, dtype, shape_text, bytes: start..end, unknown_field })
    }
}

/// A string, which is copied only if it has escapes.
#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct Text<'a>(#[serde(borrow)] pub(super) Cow<'a, str>);

/// Reads the whole header.
struct Tensors;

impl<'a> Visitor<'a> for Tensors {
    type Value = Vec<Tensor<'a>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of tensors")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut tensors = Vec::new();
        while let Some(Text(name)) = map.next_key()? {
            if name == "__metadata__" {
                map.next_value::<Option<Metadata>>()?;
                continue;
            }
            let tensor = map.next_value_seed(Entry { name })?;
            if sizes(tensor.shape_text).is_none() {
                return Err(M::Error::custom(format!(
                    "the shape of {tensor} is not a list of at most {MOST_AXES} sizes"
                )));
            }
            tensors.push(tensor);
        }
        Ok(tensors)
    }
}

/// An object of strings, which is checked and not kept.
struct Metadata;

impl<'a> Deserialize<'a> for Metadata {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(Metadata)
    }
}

impl<'a> Visitor<'a> for Metadata {
    type Value = Metadata;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("__metadata__ to be an object of strings")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Metadata, M::Error> {
        while map.next_entry::<Text<'_>, Text<'_>>()?.is_some() {}
        Ok(Metadata)
    }
}

//! The index: a JSON object whose `weight_map` gives the file of each tensor.
//!
//! Its other entries hold for the output too. So it is copied byte for byte, but for the names of
//! shards that are renamed, and the total size after a conversion.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::{fmt, io};

use serde::Deserialize;
use serde::de::{Deserializer, Error as _, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::error::Error;
use crate::format::Format;
use crate::formats::choose::{excerpt, quoted};
use crate::formats::handler::Probe;
use crate::formats::index_memory::job_holding;
use crate::formats::safetensors::file::grown;
use crate::formats::safetensors::header::{Text, skip_past};
use crate::job::Job;
use crate::size::ByteSize;
use crate::storage::input::Input;

/// As for the header of a shard.
const MOST_INDEX_BYTES: u64 = 100_000_000;
/// What is held for each tensor beside the text, in lists that may have twice the room they need.
const MEMORY_PER_TENSOR_BYTES: usize = 2 * size_of::<(Cow<str>, &RawValue)>() + 32;
/// The usual names of shards have five digits.
const MOST_SHARDS: usize = 99_999;
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Its name counts too, since long metadata may keep `weight_map` out of the head.
pub(in crate::formats) fn recognises(&Probe { input, head, .. }: &Probe) -> bool {
    let text = head.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(head);
    let [b'{', rest @ ..] = text.trim_ascii_start() else { return false };
    rest.trim_ascii_start().starts_with(b"\"")
        && (memchr::memmem::find(rest, b"\"weight_map\"").is_some()
            || Format::by_extension(input.path()) == Some(Format::SafetensorsIndex))
}

/// The text of an index, and the memory that it will take once it is parsed.
pub(super) fn read(job: &Job, input: &Input) -> Result<(String, usize), Error> {
    if input.len() > MOST_INDEX_BYTES {
        let reason =
            format!("it has {} bytes; an index's limit is {MOST_INDEX_BYTES}", input.len());
        return Err(input.malformed(reason));
    }
    let list = format!("an index of {}", ByteSize(input.len()));
    // The tensors are counted before the text is held, by the colon after each name.
    let mut colons = 0;
    for start in (0..input.len()).step_by(1 << 20) {
        let piece = input.read(start, (input.len() - start).min(1 << 20) as usize)?;
        colons += memchr::memchr_iter(b':', &piece).count();
    }
    let held_bytes = input.len() as usize + colons * MEMORY_PER_TENSOR_BYTES;
    job_holding(job, input.path(), &list, held_bytes)?;
    let text = String::from_utf8(input.read(0, input.len() as usize)?);
    Ok((text.map_err(|_| input.malformed("bad checkpoint index: it is not UTF-8"))?, held_bytes))
}

pub(super) struct Index<'a> {
    text: &'a str,
    /// In the order of their names.
    pub(super) shards: Vec<Shard<'a>>,
}

pub(super) struct Shard<'a> {
    /// A path within the index's directory.
    pub(super) name: PathBuf,
    /// The name of each of its tensors, and the JSON string that names the shard after it.
    entries: Vec<(Cow<'a, str>, &'a RawValue)>,
}

impl Shard<'_> {
    /// The tensors that the index says it holds.
    pub(super) fn tensors(&self) -> impl Iterator<Item = &str> + Clone {
        self.entries.iter().map(|(tensor, _)| &**tensor)
    }
}

impl<'a> Index<'a> {
    pub(super) fn parse(input: &Input, text: &'a str) -> Result<Index<'a>, Error> {
        #[derive(Deserialize)]
        struct Json<'a> {
            #[serde(borrow)]
            weight_map: WeightMap<'a>,
        }
        let json = serde_json::from_str::<Json>(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text));
        let json = json.map_err(|error| {
            input.malformed(format!("bad checkpoint index: {}", excerpt(&error.to_string(), 400)))
        })?;
        let shards = json.weight_map.0.into_iter().map(|(name, entries)| Shard { name, entries });
        Ok(Index { text, shards: shards.collect() })
    }

    /// The text of `metadata.total_size`, and the bytes of all tensors that it states.
    fn total_size(&self) -> Option<(&'a str, u64)> {
        #[derive(Deserialize)]
        struct Json<'a> {
            #[serde(borrow)]
            metadata: Metadata<'a>,
        }
        #[derive(Deserialize)]
        struct Metadata<'a> {
            #[serde(borrow)]
            total_size: &'a RawValue,
        }
        let json: Json =
            serde_json::from_str(self.text.trim_start_matches(BYTE_ORDER_MARK)).ok()?;
        // Some writers give it as a string.
        let text = json.metadata.total_size.get().trim_matches('"');
        Some((text, text.parse().ok()?))
    }

    /// Writes the index in pieces, for shards of these names whose tensors have grown by so much.
    pub(super) fn write(
        &self,
        names: &[PathBuf],
        growth_bytes: i128,
        mut write: impl FnMut(&str) -> io::Result<()>,
    ) -> io::Result<()> {
        let total = self.total_size().filter(|_| growth_bytes != 0);
        let total = total.map(|(old, bytes)| (old, grown(bytes, growth_bytes).to_string()));
        let renamed = self.shards.iter().zip(names).filter(|(shard, name)| shard.name != **name);
        let renamed = renamed.map(|(shard, name)| Ok((shard, serde_json::to_string(name)?)));
        let renamed = renamed.collect::<io::Result<Vec<_>>>()?;

        let mut changes = Vec::from_iter(total.as_ref().map(|(old, new)| (*old, new)));
        for (shard, new) in &renamed {
            changes.extend(shard.entries.iter().map(|(_, old)| (old.get(), new)));
        }
        changes.sort_unstable_by_key(|(old, _)| old.as_ptr());
        let mut rest = self.text;
        for (old, new) in changes {
            write(skip_past(&mut rest, old))?;
            write(new)?;
        }
        write(rest)
    }
}

/// The entries of `weight_map`, gathered by shard.
#[derive(Default)]
struct WeightMap<'a>(BTreeMap<PathBuf, Vec<(Cow<'a, str>, &'a RawValue)>>);

impl<'de: 'a, 'a> Deserialize<'de> for WeightMap<'a> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(WeightMap::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for WeightMap<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("weight_map to be an object of file names")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some((Text(tensor), json)) = map.next_entry::<Text<'a>, &RawValue>()? {
            let refuse = |why| M::Error::custom(format!("the shard of {} {why}", quoted(&tensor)));
            let Text(name) =
                serde_json::from_str(json.get()).map_err(|_| refuse("is not a string".into()))?;
            let path = path_within(&name).ok_or_else(|| {
                refuse(format!(
                    "is {}, which is no file within the index's directory",
                    quoted(&name)
                ))
            })?;
            self.0.entry(path).or_default().push((tensor, json));
            if self.0.len() > MOST_SHARDS {
                return Err(M::Error::custom(format!("it has more than {MOST_SHARDS} shards")));
            }
        }
        Ok(self)
    }
}

/// `name` as a path, unless it could lead out of the directory that it is joined to.
fn path_within(name: &str) -> Option<PathBuf> {
    let parts = Path::new(name).components().filter(|part| *part != Component::CurDir);
    let is_plain = parts.clone().all(|part| matches!(part, Component::Normal(_)));
    let path: PathBuf = parts.collect();
    (is_plain && path.file_name().is_some() && !name.contains(char::is_control)).then_some(path)
}

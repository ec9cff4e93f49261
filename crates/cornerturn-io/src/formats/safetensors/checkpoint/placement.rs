//! What the output's shards are called. They go beside its index.
//!
//! If the index keeps its file name, the shards keep theirs. Otherwise they are named after it, so
//! `out.safetensors.index.json` gets `out-00001-of-00002.safetensors` and so on.
//!
//! The user names only the index. So a file is replaced only if the earlier index of that name
//! lists it, and a file that the input needs only if the output is the input.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::index::{self, Index};
use crate::error::Error;
use crate::job::Job;
use crate::storage::input::Input;
use crate::storage::output::Output;
use crate::storage::staging::{directory_of, links_from};

pub(super) struct Placement {
    /// For each shard of the input, that of the output.
    pub(super) names: Vec<PathBuf>,
    pub(super) is_in_place: bool,
}

impl Placement {
    pub(super) fn new(
        job: &Job,
        input: &Input,
        index: &Index,
        output: &Output,
    ) -> Result<Placement, Error> {
        let (from, to) = (input.path(), output.path());
        if !output.is_positioned() {
            return Err(Error::usage(format!(
                "{} is the index of a checkpoint, so the output must be a plain file that shards \
                 can go beside, such as DIRECTORY/model.safetensors.index.json",
                from.display()
            )));
        }
        let own_names: Vec<_> = index.shards.iter().map(|shard| shard.name.clone()).collect();
        if entry_of(from) == entry_of(to) {
            return Ok(Placement { names: own_names, is_in_place: true });
        }
        // Shards in subdirectories are renamed too, so that no directory has to be made.
        let keeps_names = from.file_name() == to.file_name()
            && own_names.iter().all(|name| name.components().count() == 1);
        let names = if keeps_names { own_names.clone() } else { names_after(to, own_names.len())? };

        let sources =
            own_names.iter().map(|name| directory_of(from).join(name)).chain([from.into()]);
        let needed: HashSet<_> =
            sources.flat_map(|it| links_from(&it)).map(|it| entry_of(&it)).collect();
        let targets = names.iter().map(|name| directory_of(to).join(name));
        if let Some(target) = targets.chain([to.into()]).find(|it| needed.contains(&entry_of(it))) {
            return Err(Error::usage(format!(
                "the output would replace {}, which is part of the input; choose another name or \
                 directory, or give the input's index as the output to transpose it in place",
                target.display()
            )));
        }
        refuse_strangers(job, to, &names)?;
        Ok(Placement { names, is_in_place: false })
    }
}

/// Names in the style of Hugging Face, whose `model.safetensors.index.fp16.json` has the shards
/// `model.fp16-00001-of-00002.safetensors` and so on.
fn names_after(index: &Path, count: usize) -> Result<Vec<PathBuf>, Error> {
    let name = index.file_name().and_then(|name| name.to_str()).ok_or_else(|| {
        Error::usage(format!(
            "{} is not Unicode, so no index can name shards after it",
            index.display()
        ))
    })?;
    let is_kept = |(position, part): &(usize, &str)| {
        *position == 0 || !matches!(*part, "safetensors" | "index" | "json")
    };
    let stem: Vec<_> = name.split('.').enumerate().filter(is_kept).map(|(_, part)| part).collect();
    let stem = stem.join(".");
    Ok((1..=count)
        .map(|number| format!("{stem}-{number:05}-of-{count:05}.safetensors").into())
        .collect())
}

/// The one spelling of a directory entry. If that is a link, it is not followed.
fn entry_of(path: &Path) -> PathBuf {
    match (fs::canonicalize(directory_of(path)), path.file_name()) {
        (Ok(directory), Some(name)) => directory.join(name),
        _ => path.into(),
    }
}

/// Refuses to replace anything but the shards of the earlier index at `to`.
fn refuse_strangers(job: &Job, to: &Path, names: &[PathBuf]) -> Result<(), Error> {
    let earlier_names = || {
        let earlier = Input::open_if_present(to).ok()??;
        let (text, _) = index::read(job, &earlier).ok()?;
        let shards = Index::parse(&earlier, &text).ok()?.shards;
        Some(shards.into_iter().map(|shard| shard.name).collect())
    };
    let earlier_names: HashSet<PathBuf> = earlier_names().unwrap_or_default();
    for name in names {
        let path = directory_of(to).join(name);
        let is_stranger = |it: fs::Metadata| it.is_dir() || !earlier_names.contains(name);
        if path.symlink_metadata().is_ok_and(is_stranger) {
            let reason = format!(
                "it exists, and is no shard of an earlier {}; remove it, or choose another name or \
                 directory for the output",
                to.display()
            );
            return Err(Error::Write {
                path,
                cause: io::Error::new(io::ErrorKind::AlreadyExists, reason),
            });
        }
    }
    Ok(())
}

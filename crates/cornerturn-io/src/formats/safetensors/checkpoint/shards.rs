//! The input's shards. Only one is open at a time, however many there are.

use std::collections::HashSet;

use super::index::{Index, Shard};
use crate::error::Error;
use crate::formats::choose::{Choice, quoted};
use crate::formats::safetensors::file::TensorFile;
use crate::job::Job;
use crate::storage::input::Input;
use crate::storage::staging::directory_of;

pub(super) struct Shards<'a> {
    job: &'a Job<'a>,
    /// The file of the index.
    input: &'a Input,
    index: &'a Index<'a>,
    /// Tensors that a shard holds and the index does not list for it. Loaders read those too.
    unlisted: Vec<String>,
    /// The memory that the index and `unlisted` take.
    held_bytes: usize,
}

impl<'a> Shards<'a> {
    /// Checks that each shard is there and whole, and holds the tensors that the index says.
    pub(super) fn check(
        job: &'a Job<'a>,
        input: &'a Input,
        index: &'a Index<'a>,
        held_bytes: usize,
    ) -> Result<Shards<'a>, Error> {
        if input.is_standard_input() {
            return Err(Error::usage(
                "standard input is the index of a checkpoint, whose shards are found beside it; \
                 name the file instead",
            ));
        }
        let mut shards = Shards { job, input, index, unlisted: Vec::new(), held_bytes };
        for shard in &index.shards {
            job.progress.check()?;
            let file = shards.open(shard)?;
            let tensors = file.tensors()?;
            let mut unseen: HashSet<&str> = shard.tensors().collect();
            for tensor in tensors.iter().filter(|tensor| !unseen.remove(&*tensor.name)) {
                shards.held_bytes += 2 * size_of::<String>() + tensor.name.len();
                shards.unlisted.push(tensor.name.to_string());
            }
            if let Some(absent) = shard.tensors().find(|name| unseen.contains(name)) {
                return Err(input.malformed(format!(
                    "it lists tensor {} in {}, which does not hold it; check that the index and \
                     the shards belong together",
                    quoted(absent),
                    file.input.path().display()
                )));
            }
        }
        Ok(shards)
    }

    /// The user's globs, each of which must match a tensor of some shard.
    pub(super) fn choice(&self) -> Result<Choice, Error> {
        let listed = self.index.shards.iter().flat_map(Shard::tensors);
        let names = listed.chain(self.unlisted.iter().map(String::as_str));
        Choice::new(self.input.path(), &self.job.options.tensors, names)
    }

    /// As loaders do, this looks beside the index as it was named, even if that is a link.
    pub(super) fn open(&self, shard: &Shard) -> Result<TensorFile<'a>, Error> {
        let path = directory_of(self.input.path()).join(&shard.name);
        let file = Input::open_if_present(&path)?.ok_or_else(|| {
            self.input.malformed(format!("its shard {} is missing", path.display()))
        })?;
        TensorFile::open(self.job, file, self.held_bytes)
    }
}

//! A sharded checkpoint: an [index] that says which safetensors file holds each tensor.
//!
//! Every shard is checked before any is written, and the output's index and shards appear together.
//! [`placement`] says what they are called.

mod index;
mod placement;
mod shards;
mod summary;

use std::io::Write;

use super::file::{self, note_odd_rows};
use crate::error::Error;
use crate::info::ArrayInfo;
use crate::job::Job;
use crate::storage::batch::Batch;
use crate::storage::input::Input;
use crate::storage::output::Output;
use crate::storage::staging::directory_of;
use index::Index;
pub(super) use index::recognises;
use placement::Placement;
use shards::Shards;
use summary::Summary;

/// The chosen tensors, or all as they are if none is chosen. Each plan names the tensor's shard.
pub(super) fn describe(job: &Job, input: &Input) -> Result<Vec<ArrayInfo>, Error> {
    let (text, held_bytes) = index::read(job, input)?;
    let index = Index::parse(input, &text)?;
    let shards = Shards::check(job, input, &index, held_bytes)?;
    let choice = (!job.options.tensors.is_empty()).then(|| shards.choice()).transpose()?;
    let (mut arrays, mut odd) = (Vec::new(), Vec::new());
    for shard in &index.shards {
        let file = shards.open(shard)?;
        let mut tensors = file.tensors()?;
        if let Some(choice) = &choice {
            tensors.retain(|tensor| choice.contains(&tensor.name));
            odd.extend(file.check(&tensors)?);
        }
        for tensor in &tensors {
            let info = if choice.is_some() {
                file.describe(tensor)?
            } else {
                file::describe_unchanged(tensor)
            };
            let plan = format!("{}\nshard: {}", info.plan, shard.name.display());
            arrays.push(ArrayInfo { plan, ..info });
        }
    }
    note_odd_rows(job, input.path(), &odd);
    Ok(arrays)
}

pub(super) fn transpose(job: &Job, input: &Input, output: &mut Output) -> Result<(), Error> {
    let (text, held_bytes) = index::read(job, input)?;
    let index = Index::parse(input, &text)?;
    let shards = Shards::check(job, input, &index, held_bytes)?;
    let choice = shards.choice()?;
    let placement = Placement::new(job, input, &index, output)?;

    let (mut summary, mut odd) = (Summary::default(), Vec::new());
    let (mut to_write, mut total_bytes, mut growth_bytes) = (Vec::new(), 0, 0);
    for (shard, name) in index.shards.iter().zip(&placement.names) {
        let file = shards.open(shard)?;
        let chosen = file.chosen(&choice)?;
        odd.extend(file.check(&chosen)?);
        growth_bytes += file.growth_bytes(&chosen)?;
        summary.add_shard(chosen.iter().map(|tensor| &*tensor.name));
        if !(placement.is_in_place && chosen.is_empty()) {
            total_bytes += file.input.len();
            to_write.push((shard, name));
        }
    }
    output.check_space(file::grown(total_bytes, growth_bytes))?;

    // The index must come into place in one step with its shards, so it is written with them, and
    // the caller is left nothing to commit.
    let path = output.path().to_owned();
    *output = Output::in_memory();
    let directory = directory_of(&path);
    let mut batch = Batch::new(directory, job.progress)?;
    job.progress.begin("transposing", total_bytes);
    for (shard, name) in to_write {
        let file = shards.open(shard)?;
        batch.add(&directory.join(name), |output| file.write(file.chosen(&choice)?, output))?;
    }
    batch.add(&path, |output| {
        index
            .write(&placement.names, growth_bytes, |text| output.write_all(text.as_bytes()))
            .map_err(Error::from_io)
    })?;
    batch.commit()?;
    job.note(input.path(), summary.to_string());
    note_odd_rows(job, input.path(), &odd);
    Ok(())
}

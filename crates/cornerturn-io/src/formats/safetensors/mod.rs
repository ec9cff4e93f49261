//! safetensors: one [file](mod@file) of named tensors, or a [checkpoint] of several with an index.
//!
//! The user must choose the tensors, since quantised weights pose as plain integers.

mod checkpoint;
mod dtype;
mod file;
mod header;
mod nibbles;
mod rewritten;
mod step;
mod tensor;

use super::choose::Choice;
use super::handler::{ARRAY_OPTIONS, Evidence, Handler, Method};
use crate::converted::Converted;
use crate::error::Error;
use crate::info::ArrayInfo;
use crate::job::Job;
use crate::options::OptionName;
use crate::storage::input::Input;
use crate::storage::output::Output;
use file::{TensorFile, note_odd_rows};
use tensor::Tensor;

const OPTIONS: &[&[OptionName]] = &[ARRAY_OPTIONS, Converted::OPTIONS, &[OptionName::Tensor]];

/// A file starts with a length, which can look like the magic bytes of any other format. So it is
/// told by its structure, which outweighs those.
pub(super) const HANDLER: Handler = Handler {
    evidence: |probe| Ok(Evidence::Structure.when(file::recognises(probe.head))),
    options: OPTIONS,
    method: Method::Own { describe, transpose },
};

pub(super) const INDEX: Handler = Handler {
    evidence: |probe| Ok(Evidence::Magic.when(checkpoint::recognises(probe))),
    options: OPTIONS,
    method: Method::Own { describe: checkpoint::describe, transpose: checkpoint::transpose },
};

/// The chosen tensors, or all as they are if none is chosen.
fn describe(job: &Job, input: &Input) -> Result<Vec<ArrayInfo>, Error> {
    let file = TensorFile::open(job, input.clone(), 0)?;
    let tensors = file.tensors()?;
    if job.options.tensors.is_empty() {
        return Ok(tensors.iter().map(file::describe_unchanged).collect());
    }
    chosen(job, &file, tensors)?.iter().map(|tensor| file.describe(tensor)).collect()
}

fn transpose(job: &Job, input: &Input, output: &mut Output) -> Result<(), Error> {
    let file = TensorFile::open(job, input.clone(), 0)?;
    file.write(chosen(job, &file, file.tensors()?)?, output)
}

/// The chosen tensors, which are checked.
fn chosen<'a>(
    job: &Job,
    file: &TensorFile,
    mut tensors: Vec<Tensor<'a>>,
) -> Result<Vec<Tensor<'a>>, Error> {
    let names = tensors.iter().map(|tensor| &*tensor.name);
    let choice = Choice::new(file.input.path(), &job.options.tensors, names)?;
    tensors.retain(|tensor| choice.contains(&tensor.name));
    note_odd_rows(job, file.input.path(), &file.check(&tensors)?);
    Ok(tensors)
}

//! safetensors: the length of a [header], the header, and the tensors that it lists.
//!
//! The user [chooses](choose) the tensors, since quantised weights pose as plain integers. A
//! transpose keeps a tensor's size and the length of its shape's text, so the output differs from
//! the input only within the chosen tensors and their shapes.

mod choose;
mod dtype;
mod header;
mod json;
mod nibbles;
mod step;

use std::io::Write;

use super::handler::{Evidence, Handler, Method};
use crate::engine;
use crate::error::Error;
use crate::info::ArrayInfo;
use crate::job::Job;
use crate::message::message;
use crate::options::OptionName;
use crate::remedy::Remedy;
use crate::size::ByteSize;
use crate::storage::input::Input;
use crate::storage::output::Output;
use header::{Tensor, excerpt};
use step::Step;

const LENGTH_BYTES: u64 = 8;
/// The reference implementation's limit.
const MOST_HEADER_BYTES: u64 = 100_000_000;
/// A parsed header takes at most this many times its size: its text, and a [`Tensor`] for every 48
/// bytes of that.
const MEMORY_PER_HEADER_BYTE: usize = 3;
/// So much of that is among the small buffers that the budget leaves out.
const UNCOUNTED_BYTES: usize = 12 << 20;

pub(super) const HANDLER: Handler = Handler {
    evidence: |probe| Ok(Evidence::Structure.when(recognises(probe.head))),
    options: &[OptionName::Tensor, OptionName::Axes, OptionName::Device],
    method: Method::Own { describe, transpose },
};

fn recognises(head: &[u8]) -> bool {
    let Some((&length, [b'{', rest @ ..])) = head.split_first_chunk() else { return false };
    (2..=MOST_HEADER_BYTES).contains(&u64::from_le_bytes(length))
        && matches!(rest.trim_ascii_start(), [b'"' | b'}', ..])
}

/// The chosen tensors, or all as they are if none is chosen.
fn describe(job: &Job, input: &Input) -> Result<Vec<ArrayInfo>, Error> {
    let (text, job) = read_header(job, input)?;
    let tensors = parse(input, &text)?;
    let unchanged = |tensor: &Tensor| ArrayInfo {
        name: Some(excerpt(&tensor.name, 1000).replace(char::is_control, "\u{fffd}")),
        shape: tensor.shape(),
        output_shape: tensor.shape(),
        element: excerpt(tensor.dtype, 40),
        bytes: tensor.bytes.end - tensor.bytes.start,
        plan: "copy, unless --tensor names it".into(),
    };
    if job.options.tensors.is_empty() {
        return Ok(tensors.iter().map(unchanged).collect());
    }
    let transposed = |tensor| {
        let plan = |array| engine::describe(&job, input, &array).map(|info| info.plan);
        let plan = match Step::of(&job, input, tensor, data_offset_bytes(&text))? {
            Step::Copy => "copy".into(),
            Step::Transpose(array) => plan(array)?,
            Step::Widen(array) => format!("widen to bytes, transpose and pack\n{}", plan(array)?),
        };
        let (info, axes) = (unchanged(tensor), step::axes(&job, input, tensor)?);
        let output_shape = axes.iter().map(|&axis| info.shape[axis]).collect();
        Ok(ArrayInfo { output_shape, plan, ..info })
    };
    choose::matching(input, &tensors, &job.options.tensors)?.into_iter().map(transposed).collect()
}

fn transpose(job: &Job, input: &Input, output: &mut Output) -> Result<(), Error> {
    let (text, job) = &read_header(job, input)?;
    let tensors = parse(input, text)?;
    let mut chosen = choose::matching(input, &tensors, &job.options.tensors)?;
    let data_offset_bytes = data_offset_bytes(text);
    let step = |tensor| Step::of(job, input, tensor, data_offset_bytes);
    chosen.iter().try_for_each(|tensor| step(tensor).map(drop))?;
    output.check_space(input.len())?;

    chosen.sort_unstable_by_key(|tensor| tensor.shape_text.as_ptr());
    write_header(job, input, text, &chosen, output)?;
    chosen.sort_unstable_by_key(|tensor| tensor.bytes.start);
    let mut done_bytes = data_offset_bytes;
    for tensor in chosen {
        let step = step(tensor)?;
        let (Step::Transpose(array) | Step::Widen(array)) = &step else { continue };
        engine::copy(job, input, done_bytes..array.offset_bytes, output)?;
        done_bytes = data_offset_bytes + tensor.bytes.end;
        if let Step::Widen(_) = step {
            nibbles::transpose_widened(job, input, array, output)?;
            job.progress.begin("transposing", input.len());
            job.progress.advance(done_bytes)?;
        } else {
            engine::transpose(job, input, array, output)?;
        }
    }
    engine::copy(job, input, done_bytes..input.len(), output)
}

fn data_offset_bytes(text: &str) -> u64 {
    LENGTH_BYTES + text.len() as u64
}

/// The header's text, and the job with what the header leaves of the budget.
fn read_header<'a>(job: &Job<'a>, input: &Input) -> Result<(String, Job<'a>), Error> {
    let start = input.read(0, LENGTH_BYTES as usize + 1)?;
    let (&length, first) = start.split_first_chunk().expect("it has been read");
    if !matches!(first.trim_ascii(), b"{" | b"") {
        return Err(input.malformed(match start.starts_with(b"version ") {
            true => "it is a Git LFS pointer, and not the file; fetch that with `git lfs pull`",
            false => "it does not start as a safetensors file does",
        }));
    }
    let header_bytes = u64::from_le_bytes(length);
    if header_bytes > MOST_HEADER_BYTES {
        let reason =
            format!("its header has {header_bytes} bytes; the limit is {MOST_HEADER_BYTES}");
        return Err(input.malformed(reason));
    }
    input.require(LENGTH_BYTES + header_bytes)?;
    let header_bytes = header_bytes as usize;
    let held_bytes = (header_bytes * MEMORY_PER_HEADER_BYTE).saturating_sub(UNCOUNTED_BYTES);
    // The engine gets at least a quarter.
    if held_bytes > job.memory_bytes / 4 * 3 {
        let size = ByteSize(header_bytes as u64);
        return Err(Error::usage(message!(
            "{}: its header of {size} does not fit the memory budget; give {} or more",
            input.path(),
            Remedy::Memory((held_bytes.div_ceil(3 << 18) as u64) << 20)
        )));
    }
    let text = String::from_utf8(input.read(LENGTH_BYTES, header_bytes)?)
        .map_err(|_| input.malformed("bad safetensors header: it is not UTF-8"))?;
    Ok((text, job.with_memory(job.memory_bytes - held_bytes)))
}

/// The tensors, which are checked to fill the rest of the file.
fn parse<'a>(input: &Input, text: &'a str) -> Result<Vec<Tensor<'a>>, Error> {
    let tensors = header::parse(text)
        .map_err(|why| input.malformed(format!("bad safetensors header: {why}")))?;
    let data_bytes = tensors.last().map_or(0, |tensor| tensor.bytes.end);
    let end_bytes = data_offset_bytes(text).saturating_add(data_bytes);
    input.require(end_bytes)?;
    match input.len() - end_bytes {
        0 => Ok(tensors),
        extra_bytes => Err(input.malformed(format!(
            "{extra_bytes} bytes follow the last tensor, which the format does not allow"
        ))),
    }
}

/// `chosen` is in the order of the text.
fn write_header(
    job: &Job,
    input: &Input,
    text: &str,
    chosen: &[&Tensor],
    output: &mut Output,
) -> Result<(), Error> {
    let mut write = |bytes: &[u8]| output.write_all(bytes).map_err(Error::from_io);
    write(&(text.len() as u64).to_le_bytes())?;
    let mut rest = text.as_bytes();
    for tensor in chosen {
        let (before, from_shape) =
            rest.split_at(tensor.shape_text.as_ptr().addr() - rest.as_ptr().addr());
        write(before)?;
        write(tensor.permuted_shape_text(&step::axes(job, input, tensor)?).as_bytes())?;
        rest = &from_shape[tensor.shape_text.len()..];
    }
    write(rest)?;
    job.progress.advance(data_offset_bytes(text))
}

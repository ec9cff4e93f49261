//! The engine under every binary format: it transposes one array within the job's budget.
//!
//! The result is assembled in *slabs*, of which two are in memory: one is written while workers
//! fill the other. Each worker reads a *piece* of the slab, and transposes it into its place.
//!
//! Each call advances the progress by the size of the array in the input.

mod array;
mod assemble;
mod boxes;
mod form;
mod parts;
mod pass;
mod plan;
mod run;
#[cfg(test)]
mod tests;
mod tuning;
mod warm;
mod workers;

use std::io::Write;
use std::ops::Range;

use cornerturn::Layout;

use crate::error::Error;
use crate::info::ArrayInfo;
use crate::job::Job;
use crate::memory;
use crate::size::ByteSize;
use crate::storage::input::Input;
use crate::storage::output::Output;
pub(crate) use array::{Array, Element, Order};
use form::FileForm;
pub(crate) use parts::PartsPlan;
use plan::{Plan, Resources};
use run::{PassOutput, Scatter};
use tuning::Storage;

/// Appends the transpose of `array` to `output`.
pub(crate) fn transpose(
    job: &Job,
    input: &Input,
    array: &Array,
    output: &mut Output,
) -> Result<(), Error> {
    let layout = layout_in(input, array)?;
    // Small arrays come in thousands, and are gathered by the output's buffer.
    if layout.dst_bytes() > tuning::SMALL_BYTES.min(job.memory_bytes)
        && let Some(region) = output.claim(layout.dst_bytes() as u64)?
    {
        let plan = plan(job, &layout, false)?;
        return run::plan(
            job,
            input,
            array.offset_bytes,
            &plan,
            PassOutput::File(Scatter::new(region)),
        );
    }
    transpose_to_writer(job, input, array, output)
}

/// Writes the transpose of `array` in order, on this thread, in pieces of any size.
pub(crate) fn transpose_to_writer(
    job: &Job,
    input: &Input,
    array: &Array,
    writer: &mut dyn Write,
) -> Result<(), Error> {
    let layout = layout_in(input, array)?;
    let (src_bytes, dst_bytes) = (layout.src_bytes(), layout.dst_bytes());
    let is_small = src_bytes + dst_bytes <= tuning::SMALL_BYTES.min(job.memory_bytes);
    // Planning would take longer than the work.
    if is_small && (job.gpu.is_none() || cornerturn::backend::form(&layout).is_copy()) {
        let (src, mut dst) = (input.read(array.offset_bytes, src_bytes)?, vec![0; dst_bytes]);
        assemble::cpu_plan(&layout, dst_bytes)
            .run(&src, &mut dst)
            .map_err(|cause| input.refuse(cause))?;
        writer.write_all(&dst).map_err(Error::from_io)?;
        return job.progress.advance(src_bytes as u64);
    }
    run::plan(
        job,
        input,
        array.offset_bytes,
        &plan(job, &layout, true)?,
        PassOutput::Writer(writer),
    )
}

/// Appends these bytes of the input to `output`, unchanged.
pub(crate) fn copy(
    job: &Job,
    input: &Input,
    range: Range<u64>,
    output: &mut Output,
) -> Result<(), Error> {
    let len = usize::try_from(range.end - range.start).unwrap_or(usize::MAX);
    transpose(job, input, &Array::matrix(range.start, 1, len, Element::Bytes(1)), output)
}

/// The array and the plan for writing it to a plain file. The input need not hold it.
pub(crate) fn describe(job: &Job, input: &Input, array: &Array) -> Result<ArrayInfo, Error> {
    let layout = array.layout().map_err(|cause| input.refuse(cause))?;
    Ok(ArrayInfo {
        name: None,
        shape: array.shape.clone(),
        output_shape: array.output_shape(),
        element: array.element.to_string(),
        bytes: layout.src_bytes() as u64,
        plan: if layout.dst_bytes() == 0 {
            "nothing to move".into()
        } else {
            explain(job, &layout)?
        },
    })
}

/// The kernel for a piece, the passes, and the budget.
fn explain(job: &Job, layout: &Layout) -> Result<String, Error> {
    let plan = plan(job, layout, false)?;
    let pass = plan.first();
    let piece = pass.form.layout(&pass.piece, &pass.slab);
    let kernel = match job.gpu.as_deref().filter(|_| pass.on_gpu) {
        Some(gpu) => gpu.plan(&piece, Default::default()).map_err(Error::on_gpu)?.to_string(),
        None => assemble::cpu_plan(&piece, pass.slab_bytes()).to_string(),
    };
    let budget = ByteSize(job.memory_bytes as u64);
    Ok(format!("{plan}\neach piece: {kernel}\nmemory budget: {budget}"))
}

/// Validates an array that `input` must hold.
fn layout_in(input: &Input, array: &Array) -> Result<Layout, Error> {
    let layout = array.layout().map_err(|cause| input.refuse(cause))?;
    input.require(array.offset_bytes.saturating_add(layout.src_bytes() as u64)).map(|()| layout)
}

/// Plans a layout that is not empty, for this machine as it is now.
fn plan(job: &Job, layout: &Layout, is_sequential: bool) -> Result<Plan, Error> {
    let both_bytes = layout.src_bytes().saturating_add(layout.dst_bytes());
    let is_cached =
        both_bytes <= tuning::AMPLE_SLAB_BYTES || both_bytes <= memory::available_bytes();
    let resources = Resources {
        memory_bytes: job.memory_bytes,
        gpu_bytes: match &job.gpu {
            Some(gpu) => gpu.free_memory_bytes().map_err(Error::on_gpu)?,
            None => None,
        },
        storage: if is_cached { Storage::CACHED } else { Storage::UNCACHED },
        is_sequential,
    };
    Ok(Plan::new(&FileForm::of(cornerturn::backend::form(layout)), &resources))
}

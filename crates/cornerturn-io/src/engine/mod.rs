//! The engine under every binary format: it transposes one array within the job's budget.
//!
//! The result is assembled in memory one *slab* at a time. Workers share a slab by *pieces*: each
//! reads a piece from the source, and turns it into its place in the slab.
//!
//! ```text
//!   source                               result
//!   +-----+-----+-----------+            +-----+-----+-----+
//!   |     |  a  |           |            |     written     |
//!   |     +-----+           |            +-----+-----+-----+
//!   |done |  b  |   later   |    ==>     |  a  |  b  |  c  |  <- the slab, of pieces a, b and c
//!   |     +-----+           |            +-----+-----+-----+
//!   |     |  c  |           |            |      later      |
//!   +-----+-----+-----------+            +-----------------+
//! ```
//!
//! This slab is written as one long run of bytes, but each row of a piece is a short run that takes
//! a read of its own. Most of [`plan`] is about keeping the runs long on both sides.
//!
//! | Module | Its job |
//! |---|---|
//! | [`array`](mod@array) | What a format says about its array |
//! | [`form`], [`boxes`] | Where the bytes of a box of elements lie in the source and in the result |
//! | [`pass`], [`plan`], [`tuning`] | Choosing one pass or two, and the shapes of slabs and pieces |
//! | [`run`] | The loop over slabs, which calls [`assemble`] and then [`write`](mod@write) |
//! | [`read`], [`packed_rows`] | Reading a piece, and flipping it if it is packed |
//! | [`warm`], [`workers`] | Bringing the source into the page cache; the threads |
//! | [`parts`] | One pass, shared among processes |
//! | [`stored`] | The passes over an array that another library keeps in chunks |
//!
//! Each call advances the job's progress by the size of the array in the input.

mod array;
mod assemble;
mod boxes;
mod form;
mod packed_rows;
mod parts;
mod pass;
mod plan;
mod read;
mod run;
pub(crate) mod stored;
#[cfg(test)]
mod tests;
mod tuning;
mod warm;
mod workers;
mod write;

use std::io::Write;
use std::ops::Range;

use cornerturn::{Layout, Side};

use crate::error::Error;
use crate::info::ArrayInfo;
use crate::job::Job;
use crate::memory;
use crate::size::ByteSize;
use crate::storage::input::Input;
use crate::storage::output::Output;
pub(crate) use array::{Array, Element, Order};
use boxes::IndexBox;
use form::FileForm;
pub(crate) use parts::PartsPlan;
use plan::{Plan, Resources};
use read::Reader;
use tuning::Storage;
use write::{PassOutput, Placer};

/// Appends the transpose of `array` to `output`.
pub(crate) fn transpose(
    job: &Job,
    input: &Input,
    array: &Array,
    output: &mut Output,
) -> Result<(), Error> {
    let layout = layout_in(input, array)?;
    // A file may hold thousands of small arrays. Those are appended, so that the output's buffer
    // gathers them into few writes.
    if layout.dst_bytes() > tuning::SMALL_BYTES.min(job.memory_bytes)
        && let Some(region) = output.claim(layout.dst_bytes() as u64)?
    {
        let plan = plan_here(job, &FileForm::of(array, &layout), false)?;
        return run::all_passes(
            job,
            input,
            array.offset_bytes,
            &plan,
            PassOutput::File(Placer::new(region)),
        );
    }
    transpose_to_writer(job, input, array, output)
}

/// Writes the transpose of `array` in order, from this thread, in writes of any size.
pub(crate) fn transpose_to_writer(
    job: &Job,
    input: &Input,
    array: &Array,
    writer: &mut dyn Write,
) -> Result<(), Error> {
    let layout = layout_in(input, array)?;
    let (src_bytes, dst_bytes) = (layout.src_bytes(), layout.dst_bytes());
    if dst_bytes == 0 {
        return Ok(());
    }
    let form = &FileForm::of(array, &layout);
    let is_small = src_bytes + dst_bytes <= tuning::SMALL_BYTES.min(job.memory_bytes);
    // For so small an array, planning slabs would take longer than the transpose itself.
    if is_small && (job.gpu.is_none() || form.is_copy()) {
        let (mut src, mut dst) = (vec![0; src_bytes], vec![0; dst_bytes]);
        let (offset_bytes, whole) = (array.offset_bytes, &IndexBox::whole(&form.lens));
        Reader { job, input, offset_bytes, form, storage: Storage::CACHED }
            .read(whole, whole, &mut src)?;
        assemble::cpu_plan(&layout, dst_bytes)
            .convert(&src, &mut dst, form.scaling())
            .map_err(|cause| input.refuse(cause))?;
        writer.write_all(&dst).map_err(Error::from_io)?;
        return job.progress.advance(src_bytes as u64);
    }
    run::all_passes(
        job,
        input,
        array.offset_bytes,
        &plan_here(job, form, true)?,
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

/// Describes the array, and the plan for writing it to a plain file. Its bytes are not read.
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
            explain(job, &FileForm::of(array, &layout))?
        },
    })
}

/// Prints the passes, the kernel that turns a piece, and the budget.
fn explain(job: &Job, form: &FileForm) -> Result<String, Error> {
    let plan = plan_here(job, form, false)?;
    let pass = plan.first();
    let piece = pass.form.piece_layout(&pass.piece, &pass.slab);
    let kernel = match job.gpu.as_deref().filter(|_| pass.on_gpu) {
        Some(gpu) => gpu.plan(&piece, Default::default()).map_err(Error::on_gpu)?.to_string(),
        None => assemble::cpu_plan(&piece, pass.slab_bytes()).to_string(),
    };
    let budget = ByteSize(job.memory_bytes as u64);
    let flip = if form.flips_as_it_reads() { "flipped as it is read, then " } else { "" };
    Ok(format!("{plan}\neach piece: {flip}{kernel}\nmemory budget: {budget}"))
}

/// Validates an array, and checks that `input` is long enough to hold it.
fn layout_in(input: &Input, array: &Array) -> Result<Layout, Error> {
    let layout = array.layout().map_err(|cause| input.refuse(cause))?;
    input.require(array.offset_bytes.saturating_add(layout.src_bytes() as u64)).map(|()| layout)
}

/// Plans for the memory that this machine has free at the moment.
fn plan_here(job: &Job, form: &FileForm, is_sequential: bool) -> Result<Plan, Error> {
    // Asking the system for its free memory takes longer than a small array does.
    let is_large = form.array_bytes(Side::Source) > tuning::AMPLE_SLAB_BYTES / 2;
    let resources = Resources {
        memory_bytes: job.memory_bytes,
        threads: job.threads(),
        gpu_bytes: match &job.gpu {
            Some(gpu) => gpu.free_memory_bytes().map_err(Error::on_gpu)?,
            None => None,
        },
        storage: Storage::CACHED,
        is_sequential,
    };
    let cache_bytes = if is_large { memory::available_bytes() } else { usize::MAX };
    Ok(Plan::for_cache(form, &resources, cache_bytes))
}

//! Running a plan: each pass assembles its slabs one after another, and writes them.

use std::ops::Range;

use cornerturn::Side::{Destination, Source};

use super::assemble::{Assembler, PassInput};
use super::plan::Plan;
use super::tuning::{Storage, THREADED_SLAB_BYTES};
use super::write::PassOutput;
use super::{warm, workers};
use crate::error::Error;
use crate::job::Job;
use crate::storage::input::Input;
use crate::storage::spool::Spool;

/// Runs all of `plan` on the array at this offset of `input`.
pub(super) fn all_passes(
    job: &Job,
    input: &Input,
    offset_bytes: u64,
    plan: &Plan,
    output: PassOutput,
) -> Result<(), Error> {
    let (first, last) = (plan.first(), &plan.last);
    // A lack of room for the temporary file should show before anything is read.
    let spool = plan.chunking.as_ref().map(|_| Spool::new(job)).transpose()?;
    if let Some(spool) = &spool {
        spool.check_space(first.form.array_bytes(Destination) as u64)?;
    }

    // The steps share the array's size as their progress.
    let mut progress_bytes = first.form.array_bytes(Source);
    let range = offset_bytes..offset_bytes + progress_bytes as u64;
    if first.storage == Storage::CACHED && warm::pays(input, &range, first.read_run_bytes()) {
        progress_bytes -= warm::read(job, input, range)?;
    }

    let source = PassInput { job, input, offset_bytes, pass: first };
    let Some(mut spool) = spool else {
        return slabs(source, 0..first.slabs(), progress_bytes, output);
    };
    slabs(source, 0..first.slabs(), progress_bytes / 2, PassOutput::Writer(&mut spool))?;
    let chunks = PassInput { job, input: &spool.into_input()?, offset_bytes: 0, pass: last };
    slabs(chunks, 0..last.slabs(), progress_bytes.div_ceil(2), output)
}

/// Assembles and writes one or more slabs of a pass, and advances the progress by
/// `progress_bytes` over them.
pub(super) fn slabs(
    source: PassInput,
    indices: Range<usize>,
    progress_bytes: usize,
    mut output: PassOutput,
) -> Result<(), Error> {
    let PassInput { job, pass, .. } = source;
    let mut reported_bytes = 0;
    let mut write = |index: usize, buffer: &[u8]| {
        let [before, after] = [index, index + 1]
            .map(|index| share(progress_bytes, index - indices.start, indices.len()));
        output.write(pass, index, buffer, |done_bytes, slab_bytes| {
            let reached_bytes = before + share(after - before, done_bytes, slab_bytes);
            let step_bytes = reached_bytes - std::mem::replace(&mut reported_bytes, reached_bytes);
            job.progress.advance(step_bytes as u64)
        })
    };

    let is_threaded = pass.slab_bytes() >= THREADED_SLAB_BYTES;
    let pool = is_threaded.then(|| workers::pool(job)).flatten();
    let mut assembler = Assembler::new(source, pool.map_or(1, |pool| pool.current_num_threads()))?;
    // `ready` holds the slab that is written next. An overlapped pass assembles the one after it in
    // `spare` meanwhile.
    let mut ready = assembler.allocate_slab()?;
    let needs_spare = pass.is_overlapped && indices.len() > 1;
    let mut spare = needs_spare.then(|| assembler.allocate_slab()).transpose()?;
    for index in indices.clone() {
        if index == indices.start || spare.is_none() {
            workers::join(pool, || Ok(()), || assembler.assemble(index, &mut ready))?;
        }
        match &mut spare {
            Some(spare) if index + 1 < indices.end => {
                let assemble_next = || assembler.assemble(index + 1, spare);
                workers::join(pool, || write(index, &ready), assemble_next)?;
                std::mem::swap(&mut ready, spare);
            }
            _ => write(index, &ready)?,
        }
    }
    Ok(())
}

/// `total * done / all`, without overflow.
pub(super) fn share(total: usize, done: usize, all: usize) -> usize {
    (total as u128 * done as u128 / all as u128) as usize
}

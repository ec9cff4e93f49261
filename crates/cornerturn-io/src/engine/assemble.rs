//! Filling a slab in memory: reading its pieces, and transposing each into its place.

use std::sync::{Mutex, PoisonError};

use cornerturn::Layout;
use cornerturn::Side::{Destination, Source};
use cornerturn::backend::Tuning;
use cornerturn_device::{Offload, Options, Queue, pinned};
use rayon::prelude::*;

use super::boxes::{IndexBox, chunk_offset};
use super::pass::Pass;
use crate::error::Error;
use crate::job::Job;
use crate::storage::buffer::{self, Buffer};
use crate::storage::input::Input;

/// A pass, and where it reads.
#[derive(Clone, Copy)]
pub(super) struct PassInput<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) input: &'a Input,
    pub(super) offset_bytes: u64,
    pub(super) pass: &'a Pass,
}

impl PassInput<'_> {
    /// Reads a piece of a chunk into the start of `bytes`, without gaps.
    fn read(&self, piece: &IndexBox, chunk: &IndexBox, bytes: &mut [u8]) -> Result<(), Error> {
        let start = self.offset_bytes + chunk_offset(chunk, &self.pass.form.lens) as u64;
        let runs = self.pass.form.runs(Source, piece, chunk);
        runs.offsets().zip(bytes.chunks_exact_mut(runs.bytes)).try_for_each(|(offset, run)| {
            self.job.progress.check()?;
            self.input.read_at(start + offset as u64, run)
        })
    }

    /// Pieces that cover `slab` once, each with the chunk that holds it.
    fn pieces(&self, slab: &IndexBox) -> impl Iterator<Item = (IndexBox, IndexBox)> + Send {
        let Pass { form, chunk, piece, .. } = self.pass;
        let (chunks, order) = (slab.widened(chunk, &form.lens), form.order(Source));
        (0..chunks.count(chunk)).flat_map(move |index| {
            let chunk = chunks.cut(chunk, order, index);
            let part = chunk.meet(slab);
            (0..part.count(piece)).map(move |index| (part.cut(piece, order, index), chunk.clone()))
        })
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer, Error> {
        buffer::allocate(bytes).map_err(|cause| self.input.refuse(cause))
    }
}

/// The buffers that a pass keeps, beside its slabs.
pub(super) enum Assembler<'a> {
    /// A piece for each worker.
    Cpu(Vec<Buffer>),
    /// One piece, which is a whole slab, and the GPU's memory for it and its transpose.
    Gpu { queue: &'a Queue, piece: Buffer, offload: Offload },
}

impl<'a> Assembler<'a> {
    /// With more than one thread, it must fill slabs from within their pool.
    pub(super) fn new(reader: PassInput<'a>, threads: usize) -> Result<Assembler<'a>, Error> {
        let PassInput { job, pass, .. } = reader;
        let Some(queue) = job.gpu.as_deref().filter(|_| pass.on_gpu) else {
            let workers =
                pass.slab_bytes().div_ceil(pass.piece_bytes()).min(pass.workers).min(threads);
            let pieces = (0..workers).map(|_| reader.allocate(pass.piece_bytes()));
            return pieces.collect::<Result<_, _>>().map(Assembler::Cpu);
        };
        Ok(Assembler::Gpu {
            queue,
            offload: Offload::new(queue, pass.piece_bytes(), pass.slab_bytes())
                .map_err(Error::on_gpu)?,
            piece: pinned(queue, pass.piece_bytes()).map_err(Error::on_gpu)?,
        })
    }

    /// Room for a slab.
    pub(super) fn allocate(&self, reader: PassInput) -> Result<Buffer, Error> {
        let bytes = reader.pass.slab_bytes();
        match self {
            Assembler::Cpu(_) => reader.allocate(bytes),
            Assembler::Gpu { queue, .. } => pinned(queue, bytes).map_err(Error::on_gpu),
        }
    }

    /// Puts `slab` at the start of `room`, in the destination's order and without gaps.
    pub(super) fn assemble(
        &mut self,
        reader: PassInput,
        slab: &IndexBox,
        room: &mut [u8],
    ) -> Result<(), Error> {
        let form = &reader.pass.form;
        match self {
            Assembler::Cpu(buffers) => assemble_on_cpu(reader, slab, room, buffers),
            Assembler::Gpu { queue, piece, offload } => {
                reader.read(slab, &IndexBox::whole(&form.lens), piece)?;
                let layout = form.layout(&slab.extents, &slab.extents);
                let plan = queue.plan(&layout, Options::default());
                plan.and_then(|plan| offload.run(&plan, piece, room)).map_err(Error::on_gpu)
            }
        }
    }
}

/// How one worker transposes a piece into a slab of this size.
pub(super) fn cpu_plan(piece: &Layout, slab_bytes: usize) -> cornerturn::Plan {
    // The cache may hold the piece, but it is the slab that is written to.
    let options = Tuning::for_part_of(slab_bytes).options().threads(1);
    cornerturn::Plan::with_options(piece, options).expect("no instruction set was chosen")
}

/// The start of a slab that several threads write to.
struct SlabPointer(*mut u8);

// SAFETY: each thread writes only the pieces that it was handed.
unsafe impl Sync for SlabPointer {}

fn assemble_on_cpu(
    reader: PassInput,
    slab: &IndexBox,
    room: &mut [u8],
    buffers: &mut [Buffer],
) -> Result<(), Error> {
    let (form, room_bytes) = (&reader.pass.form, room.len());
    let room = &SlabPointer(room.as_mut_ptr());
    let pieces = Mutex::new(reader.pieces(slab));
    let next = || pieces.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = |buffer: &mut Buffer| {
        while let Some((piece, chunk)) = next() {
            reader.read(&piece, &chunk, buffer)?;
            let layout = form.layout(&piece.extents, &slab.extents);
            let offset = form.runs(Destination, &piece, slab).first;
            assert!(
                layout.src_bytes() <= buffer.len() && offset + layout.dst_bytes() <= room_bytes
            );
            // SAFETY: both ranges are within their buffers, which are borrowed exclusively. The
            // plan touches only this piece's bytes of the slab, and pieces share none.
            let outcome = unsafe {
                cpu_plan(&layout, room_bytes).run_raw(buffer.as_ptr(), room.0.add(offset))
            };
            outcome.map_err(|cause| reader.input.refuse(cause))?;
        }
        Ok(())
    };
    match buffers {
        [only] => work(only),
        _ => buffers.par_iter_mut().with_max_len(1).try_for_each(work),
    }
}

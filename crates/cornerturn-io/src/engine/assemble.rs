//! Assembling a slab in memory: reading its pieces, and turning each into its place.

use std::sync::{Mutex, PoisonError};

use cornerturn::Layout;
use cornerturn::Side::{Destination, Source};
use cornerturn::backend::Tuning;
use cornerturn_device::{Offload, Options, Queue, pinned};
use rayon::prelude::*;

use super::boxes::IndexBox;
use super::pass::Pass;
use super::read::Reader;
use crate::error::Error;
use crate::job::Job;
use crate::storage::buffer::{self, Buffer};
use crate::storage::input::Input;

/// A pass, and the file that it reads.
#[derive(Clone, Copy)]
pub(super) struct PassInput<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) input: &'a Input,
    /// Where the array starts in `input`.
    pub(super) offset_bytes: u64,
    pub(super) pass: &'a Pass,
}

impl PassInput<'_> {
    fn reader(&self) -> Reader<'_> {
        let PassInput { job, input, offset_bytes, pass } = *self;
        Reader { job, input, offset_bytes, form: &pass.form, storage: pass.storage }
    }

    /// Pieces that cover `slab` and don't overlap, each with the chunk that holds it.
    fn pieces(&self, slab: &IndexBox) -> impl Iterator<Item = (IndexBox, IndexBox)> + Send {
        let Pass { form, chunk: chunk_extents, piece: piece_extents, .. } = self.pass;
        let (chunks, order) = (slab.widened(chunk_extents, &form.lens), form.order(Source));
        (0..chunks.count(chunk_extents)).flat_map(move |index| {
            let chunk = chunks.cut(chunk_extents, order, index);
            let common = chunk.intersection(slab);
            (0..common.count(piece_extents))
                .map(move |index| (common.cut(piece_extents, order, index), chunk.clone()))
        })
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer, Error> {
        buffer::allocate(bytes).map_err(|cause| self.input.refuse(cause))
    }
}

/// Assembles the slabs of one pass.
pub(super) struct Assembler<'a> {
    source: PassInput<'a>,
    buffers: PieceBuffers<'a>,
}

/// Where pieces wait between being read and being turned.
enum PieceBuffers<'a> {
    /// One for each worker.
    Cpu(Vec<Buffer>),
    /// On a GPU the whole slab is one piece. `offload` has the GPU's memory for it and its result.
    Gpu { queue: &'a Queue, piece: Buffer, offload: Offload },
}

impl<'a> Assembler<'a> {
    /// If `threads` is more than 1, [`Assembler::assemble`] must be called in their pool.
    pub(super) fn new(source: PassInput<'a>, threads: usize) -> Result<Assembler<'a>, Error> {
        let PassInput { job, pass, .. } = source;
        let (piece_bytes, slab_bytes) = (pass.piece_bytes(), pass.slab_bytes());
        let buffers = match job.gpu.as_deref().filter(|_| pass.on_gpu) {
            Some(queue) => PieceBuffers::Gpu {
                queue,
                offload: Offload::new(queue, piece_bytes, slab_bytes).map_err(Error::on_gpu)?,
                piece: pinned(queue, piece_bytes).map_err(Error::on_gpu)?,
            },
            None => {
                let workers = slab_bytes.div_ceil(piece_bytes).min(pass.workers).min(threads);
                let buffers = (0..workers).map(|_| source.allocate(piece_bytes));
                PieceBuffers::Cpu(buffers.collect::<Result<_, _>>()?)
            }
        };
        Ok(Assembler { source, buffers })
    }

    /// A buffer that holds any slab of the pass.
    pub(super) fn allocate_slab(&self) -> Result<Buffer, Error> {
        let bytes = self.source.pass.slab_bytes();
        match self.buffers {
            PieceBuffers::Cpu(_) => self.source.allocate(bytes),
            PieceBuffers::Gpu { queue, .. } => pinned(queue, bytes).map_err(Error::on_gpu),
        }
    }

    /// Puts slab `index` at the start of `slab_buffer`, in the result's order and without gaps.
    pub(super) fn assemble(&mut self, index: usize, slab_buffer: &mut [u8]) -> Result<(), Error> {
        let source = self.source;
        let (form, slab) = (&source.pass.form, &source.pass.slab_at(index));
        match &mut self.buffers {
            PieceBuffers::Cpu(buffers) => assemble_on_cpu(source, slab, slab_buffer, buffers),
            PieceBuffers::Gpu { queue, piece, offload } => {
                source.reader().read(slab, &IndexBox::whole(&form.lens), piece)?;
                let layout = form.piece_layout(&slab.extents, &slab.extents);
                let plan = queue.plan(&layout, Options::default());
                plan.and_then(|plan| offload.convert(&plan, piece, slab_buffer, form.scaling()))
                    .map_err(Error::on_gpu)
            }
        }
    }
}

/// How one worker turns a piece into a slab of this size.
pub(super) fn cpu_plan(piece: &Layout, slab_bytes: usize) -> cornerturn::Plan {
    // Whether to stream past the processor's cache depends on the slab's size, not the piece's.
    let options = Tuning::for_part_of(slab_bytes).options().threads(1);
    cornerturn::Plan::with_options(piece, options).expect("no instruction set was chosen")
}

/// The start of a slab that several workers write to. The rows of their pieces alternate in it, so
/// it cannot be split into one slice for each.
struct SlabPointer(*mut u8);

// SAFETY: sharing the address does no harm. The only access through it is in `assemble_on_cpu`,
// where workers write disjoint bytes.
unsafe impl Sync for SlabPointer {}

fn assemble_on_cpu(
    source: PassInput,
    slab: &IndexBox,
    slab_buffer: &mut [u8],
    piece_buffers: &mut [Buffer],
) -> Result<(), Error> {
    let (form, slab_bytes) = (&source.pass.form, slab_buffer.len());
    let slab_start = &SlabPointer(slab_buffer.as_mut_ptr());
    let pieces = Mutex::new(source.pieces(slab));
    let take_piece = || pieces.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = |buffer: &mut Buffer| {
        while let Some((piece, chunk)) = take_piece() {
            source.reader().read(&piece, &chunk, buffer)?;
            let layout = form.piece_layout(&piece.extents, &slab.extents);
            let offset = form.runs(Destination, &piece, slab).first;
            assert!(layout.src_bytes() <= buffer.len());
            assert!(offset + layout.dst_bytes() <= slab_bytes);
            let plan = cpu_plan(&layout, slab_bytes);
            // SAFETY: the assertions put the source within `buffer` and the destination within
            // `slab_buffer`, and this function borrows both exclusively. No other worker touches
            // the bytes that the plan writes: `pieces` yields disjoint boxes, the lock hands each
            // out once, and `FileForm::grow` cuts packed elements only at whole words.
            let outcome = unsafe {
                plan.convert_raw(buffer.as_ptr(), slab_start.0.add(offset), form.scaling())
            };
            outcome.map_err(|cause| source.input.refuse(cause))?;
        }
        Ok(())
    };
    match piece_buffers {
        [only] => work(only),
        all => all.par_iter_mut().with_max_len(1).try_for_each(work),
    }
}

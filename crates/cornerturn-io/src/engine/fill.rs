//! Filling a block in memory: reading its pieces, and transposing each into its place.

use std::sync::{Mutex, PoisonError};

use cornerturn::Layout;
use cornerturn::Side::{Destination, Source};
use cornerturn::backend::Tuning;
use cornerturn_device::{Offload, Options, Queue, pinned};
use rayon::prelude::*;

use super::block::{Block, tile_offset};
use super::pass::Pass;
use crate::error::Error;
use crate::job::Job;
use crate::storage::buffer::{self, Buffer};
use crate::storage::input::Input;

/// A pass, and where it reads.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) input: &'a Input,
    pub(super) offset_bytes: u64,
    pub(super) pass: &'a Pass,
}

impl Reader<'_> {
    /// Reads a piece of a tile into the start of `bytes`, without gaps.
    fn read(&self, piece: &Block, tile: &Block, bytes: &mut [u8]) -> Result<(), Error> {
        let start = self.offset_bytes + tile_offset(tile, &self.pass.grid.lens) as u64;
        let runs = self.pass.grid.runs(Source, piece, tile);
        runs.offsets().zip(bytes.chunks_exact_mut(runs.bytes)).try_for_each(|(offset, run)| {
            self.job.progress.check()?;
            self.input.read_at(start + offset as u64, run)
        })
    }

    /// Pieces that cover `block` once, each with the tile that holds it.
    fn pieces(&self, block: &Block) -> impl Iterator<Item = (Block, Block)> + Send {
        let Pass { grid, tile, piece, .. } = self.pass;
        let (tiles, order) = (block.widened(tile, &grid.lens), grid.order(Source));
        (0..tiles.count(tile)).flat_map(move |index| {
            let tile = tiles.cut(tile, order, index);
            let part = tile.meet(block);
            (0..part.count(piece)).map(move |index| (part.cut(piece, order, index), tile.clone()))
        })
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer, Error> {
        buffer::allocate(bytes).map_err(|cause| self.input.refuse(cause))
    }
}

/// The buffers that a pass keeps, beside its blocks.
pub(super) enum Filler<'a> {
    /// A piece for each worker.
    Cpu(Vec<Buffer>),
    /// One piece, which is a whole block, and the GPU's memory for it and its transpose.
    Gpu { queue: &'a Queue, piece: Buffer, offload: Offload },
}

impl<'a> Filler<'a> {
    /// With more than one thread, it must fill blocks from within their pool.
    pub(super) fn new(reader: Reader<'a>, threads: usize) -> Result<Filler<'a>, Error> {
        let Reader { job, pass, .. } = reader;
        let Some(queue) = job.gpu.as_deref().filter(|_| pass.on_gpu) else {
            let workers =
                pass.block_bytes().div_ceil(pass.piece_bytes()).min(pass.workers).min(threads);
            let pieces = (0..workers).map(|_| reader.allocate(pass.piece_bytes()));
            return pieces.collect::<Result<_, _>>().map(Filler::Cpu);
        };
        Ok(Filler::Gpu {
            queue,
            offload: Offload::new(queue, pass.piece_bytes(), pass.block_bytes())
                .map_err(Error::on_gpu)?,
            piece: pinned(queue, pass.piece_bytes()).map_err(Error::on_gpu)?,
        })
    }

    /// Room for a block.
    pub(super) fn allocate(&self, reader: Reader) -> Result<Buffer, Error> {
        let bytes = reader.pass.block_bytes();
        match self {
            Filler::Cpu(_) => reader.allocate(bytes),
            Filler::Gpu { queue, .. } => pinned(queue, bytes).map_err(Error::on_gpu),
        }
    }

    /// Puts `block` at the start of `room`, in the destination's order and without gaps.
    pub(super) fn fill(
        &mut self,
        reader: Reader,
        block: &Block,
        room: &mut [u8],
    ) -> Result<(), Error> {
        let grid = &reader.pass.grid;
        match self {
            Filler::Cpu(scratches) => fill_on_cpu(reader, block, room, scratches),
            Filler::Gpu { queue, piece, offload } => {
                reader.read(block, &Block::whole(&grid.lens), piece)?;
                let layout = grid.layout(&block.extents, &block.extents);
                let plan = queue.plan(&layout, Options::default());
                plan.and_then(|plan| offload.run(&plan, piece, room)).map_err(Error::on_gpu)
            }
        }
    }
}

/// How one worker transposes a piece into a block of this size.
pub(super) fn cpu_plan(piece: &Layout, block_bytes: usize) -> cornerturn::Plan {
    // The cache may hold the piece, but it is the block that is written to.
    let options = Tuning::for_part_of(block_bytes).options().threads(1);
    cornerturn::Plan::with_options(piece, options).expect("no instruction set was chosen")
}

/// The start of a block that several threads write to.
struct Shared(*mut u8);

// SAFETY: each thread writes only the pieces that it was handed.
unsafe impl Sync for Shared {}

fn fill_on_cpu(
    reader: Reader,
    block: &Block,
    room: &mut [u8],
    scratches: &mut [Buffer],
) -> Result<(), Error> {
    let (grid, room_bytes) = (&reader.pass.grid, room.len());
    let room = &Shared(room.as_mut_ptr());
    let pieces = Mutex::new(reader.pieces(block));
    let next = || pieces.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = |scratch: &mut Buffer| {
        while let Some((piece, tile)) = next() {
            reader.read(&piece, &tile, scratch)?;
            let layout = grid.layout(&piece.extents, &block.extents);
            let offset = grid.runs(Destination, &piece, block).first;
            assert!(
                layout.src_bytes() <= scratch.len() && offset + layout.dst_bytes() <= room_bytes
            );
            // SAFETY: both ranges are within their buffers, which are borrowed exclusively. The
            // plan touches only this piece's bytes of the block, and pieces share none.
            let outcome = unsafe {
                cpu_plan(&layout, room_bytes).run_raw(scratch.as_ptr(), room.0.add(offset))
            };
            outcome.map_err(|cause| reader.input.refuse(cause))?;
        }
        Ok(())
    };
    match scratches {
        [only] => work(only),
        _ => scratches.par_iter_mut().with_max_len(1).try_for_each(work),
    }
}

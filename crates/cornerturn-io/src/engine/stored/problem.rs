//! What a plan is made from: the two stores, and how the result's axes follow from the source's.

use std::num::NonZeroUsize;

use cornerturn::Side::{self, Destination, Source};
use cornerturn::backend::Permutation;

use super::grid::Grid;
use super::tuning::LIBRARY_CALL_COST;
use crate::engine::boxes::IndexBox;
use crate::engine::form::FileForm;
use crate::engine::tuning::{STORE_RUN_COST, Storage};
use crate::error::Error;

/// How a library keeps the source or the result. Extents are along that array's own axes.
#[derive(Clone, Debug)]
pub struct Store {
    /// The size of an element.
    pub item_bytes: NonZeroUsize,
    /// The extents of a chunk, or `None` if the array is contiguous.
    pub chunk: Option<Vec<NonZeroUsize>>,
    /// The extents of a shard: a group of chunks that can be read one by one, but not so written.
    pub shard: Option<Vec<NonZeroUsize>>,
    /// Whether a short run of a contiguous array takes no request of its own.
    pub is_in_memory: bool,
    /// Whether the library takes only one call at a time.
    pub is_serial: bool,
}

/// A transpose from one store to another.
#[derive(Clone, Debug)]
pub struct StoredTranspose {
    /// The shape of the source.
    pub shape: Vec<usize>,
    /// The axes of the result, and its flips.
    pub axes: Permutation<Vec<usize>>,
    /// The source.
    pub src: Store,
    /// The result.
    pub dst: Store,
    /// The budget.
    pub memory_bytes: usize,
    /// The most threads that may read and write.
    pub threads: NonZeroUsize,
}

/// One of the stores, along the source's axes.
#[derive(Clone, Debug)]
pub(super) struct Chunks {
    /// A contiguous array has a chunk for each element.
    pub(super) grid: Grid,
    /// The size of an element in this store.
    pub(super) item_bytes: usize,
    /// The size of a chunk with its padding beyond the array's edges, unless there are no chunks.
    pub(super) padded_bytes: Option<usize>,
    /// The cost of each run that a piece has in the array.
    run_cost: f64,
    pub(super) is_serial: bool,
}

impl Chunks {
    /// The size of a box in this store's elements.
    pub(super) fn bytes(&self, extents: &[usize]) -> usize {
        extents[..extents.len() - 1].iter().product::<usize>() * self.item_bytes
    }
}

/// A transpose that has been checked, and is not empty.
#[derive(Clone, Debug)]
pub(super) struct Problem {
    /// The form whose boxes are any whole elements.
    pub(super) form: FileForm,
    sides: [Chunks; 2],
}

impl Problem {
    /// With `reads_shards`, the source's shards stand for its chunks. The result's always do.
    pub(super) fn new(transpose: &StoredTranspose, reads_shards: bool) -> Result<Problem, Error> {
        let StoredTranspose { shape, axes, src, dst, .. } = transpose;
        let (rank, item_bytes) = (shape.len(), src.item_bytes.get());
        // Half of the range is left for the boxes that reach beyond an edge.
        let widest = src.item_bytes.max(dst.item_bytes).get();
        let bytes = shape.iter().try_fold(widest, |bytes, &len| bytes.checked_mul(len));
        if bytes.is_none_or(|bytes| bytes > isize::MAX.cast_unsigned() / 2) {
            return Err(Error::usage(format!("an array of the shape {shape:?} is too large")));
        }
        let lens = [shape, &[item_bytes][..]].concat();
        let element = [&vec![1; rank], &[item_bytes][..]].concat();
        let mut form = FileForm::chunked(lens, [axes, &[rank][..]].concat(), element.clone());
        form.flipped = (0..=rank).map(|axis| axis < rank && axes.reverses(axis)).collect();

        let chunks = |side: Side, store: &Store, takes_shards: bool| {
            let given = store.shard.as_ref().filter(|_| takes_shards).or(store.chunk.as_ref());
            if given.is_some_and(|given| given.len() != rank) {
                return Err(Error::usage(format!("a chunk must have the array's {rank} axes")));
            }
            let mut chunk = element.clone();
            for (&axis, extent) in form.order(side).iter().zip(given.into_iter().flatten()) {
                chunk[axis] = extent.get();
            }
            let flipped: Vec<bool> = form.flipped.iter().map(|&it| it && side != Source).collect();
            let padded = |given: &Vec<NonZeroUsize>| {
                given.iter().fold(store.item_bytes, |bytes, &it| bytes.saturating_mul(it)).get()
            };
            Ok(Chunks {
                grid: Grid::of_chunks(&chunk, &form.lens, &flipped),
                item_bytes: store.item_bytes.get(),
                padded_bytes: given.map(padded),
                run_cost: match given {
                    Some(_) => 0.0,
                    None if store.is_in_memory => STORE_RUN_COST,
                    // Even from the page cache, HDF5 reads 64 KiB for each short run.
                    None => Storage::UNCACHED.least_read_call_cost,
                },
                is_serial: store.is_serial,
            })
        };
        let sides = [chunks(Source, src, reads_shards)?, chunks(Destination, dst, true)?];
        Ok(Problem { form, sides })
    }

    pub(super) fn side(&self, side: Side) -> &Chunks {
        &self.sides[usize::from(side == Destination)]
    }

    pub(super) fn whole(&self) -> IndexBox {
        IndexBox::whole(&self.form.lens)
    }

    /// The size of a box in the source's elements, which slabs and the temporary file hold.
    pub(super) fn bytes(&self, extents: &[usize]) -> usize {
        self.form.bytes(Source, extents)
    }

    /// The grid whose boxes are whole chunks of both sides.
    pub(super) fn common_grid(&self) -> Grid {
        self.sides[0].grid.common(&self.sides[1].grid, &self.form.lens)
    }

    /// The form whose boxes are whole boxes of `grid`.
    pub(super) fn form_of(&self, grid: &Grid) -> FileForm {
        let order = self.form.order(Destination).into();
        FileForm::chunked(self.form.lens.clone(), order, grid.extents.clone())
    }

    /// For each byte, the cost of the runs that a box has within a slab.
    pub(super) fn copy_cost(&self, inner: &[usize], slab: &[usize]) -> f64 {
        STORE_RUN_COST / self.run_bytes(Source, inner, slab)
    }

    /// For each byte, the cost of the runs that a piece has in a contiguous store.
    pub(super) fn run_cost(&self, side: Side, piece: &[usize]) -> f64 {
        self.side(side).run_cost / self.run_bytes(side, piece, &self.form.lens)
    }

    /// For each byte, the cost of moving pieces between a store and a slab.
    pub(super) fn piece_cost(&self, side: Side, piece: &[usize], slab: &[usize]) -> f64 {
        LIBRARY_CALL_COST / self.bytes(piece) as f64
            + self.run_cost(side, piece)
            + self.copy_cost(piece, slab)
    }

    fn run_bytes(&self, side: Side, inner: &[usize], outer: &[usize]) -> f64 {
        self.form.runs(side, &IndexBox::whole(inner), &IndexBox::whole(outer)).run_bytes as f64
    }
}

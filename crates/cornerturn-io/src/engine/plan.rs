//! Choosing the passes and the shapes of their blocks. It reads no file and asks the system
//! nothing.
//!
//! A block of `m` elements can have runs of `m^(1/2)` on both sides. When that is too short, a
//! first pass writes its blocks to a temporary file, one after another, as tiles. A second pass
//! gathers the tiles, and each of the three files then has runs of `m^(2/3)`, at any size of array.
//!
//! ```text
//!  source       temporary file           destination
//!  [ a b c ]    [ a b c ] [ d e f ] ...  [ a d g ]    The first pass takes a, b and c together,
//!  [ d e f ]                             [ b e h ]    and transposes each. The second gathers
//!  [ g h i ]                             [ c f i ]    a, d and g, and only moves their rows.
//! ```

use std::fmt;

use cornerturn::Side::{self, Destination, Source};

use super::grid::Grid;
use super::pass::Pass;
use super::tuning::{self, Storage};
use crate::size::ByteSize;

/// What a plan must keep to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub(super) memory_bytes: usize,
    /// The free memory of the GPU, if one does the transposing.
    pub(super) gpu_bytes: Option<usize>,
    pub(super) storage: Storage,
    /// Whether the output takes its bytes only in order.
    pub(super) is_sequential: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Plan {
    /// The pass that writes tiles to a temporary file, if there are two.
    pub(super) tiling: Option<Pass>,
    pub(super) last: Pass,
    /// Whether its runs were chosen for a source in the page cache.
    pub(super) trusts_cache: bool,
}

/// How the budget is spent: on two blocks, and on a piece and a kernel's scratch for each worker.
#[derive(Clone, Copy)]
struct Shares {
    block_bytes: usize,
    piece_bytes: usize,
    workers: usize,
}

impl Shares {
    fn new(limits: &Limits) -> Shares {
        let budget = limits.memory_bytes;
        let workers = tuning::workers_for(budget);
        let piece_bytes =
            (budget / tuning::PIECES_SHARE / workers).min(limits.storage.most_piece_bytes);
        let kernels_bytes = (workers - tuning::LEAST_WORKERS) * tuning::KERNEL_BYTES;
        let block_bytes = match limits.gpu_bytes {
            None => (budget - workers * piece_bytes - kernels_bytes) / 2,
            // There a piece is a whole block, and the GPU holds it twice. A GPU without room for a
            // few pages is not worked around.
            Some(free) => (budget / 3).min((free / 3).clamp(4096, tuning::MOST_GPU_BLOCK_BYTES)),
        };
        Shares { block_bytes, piece_bytes, workers }
    }
}

impl Plan {
    /// The cheapest plan that was found.
    pub(super) fn new(grid: &Grid, limits: &Limits) -> Plan {
        let one = Plan::in_one_pass(grid, limits);
        let is_unbeatable =
            one.as_ref().is_some_and(|one| one.cost(limits) <= 2.0 * tuning::PASS_COST);
        let two = (!is_unbeatable).then(|| Plan::in_two_passes(grid, limits));
        cheapest(one.into_iter().chain(two), |plan| plan.cost(limits))
            .expect("two passes always do")
    }

    /// There is none if the output is sequential, and a word's worth of its rows does not fit.
    pub(super) fn in_one_pass(grid: &Grid, limits: &Limits) -> Option<Plan> {
        let (shares, lens) = (Shares::new(limits), &grid.lens);
        if grid.most_bytes(lens) <= tuning::SMALL_BYTES.min(shares.block_bytes) {
            let last = Pass::new(grid, lens, lens.clone(), limits);
            return Some(Plan::of(None, last, limits));
        }
        let passes = block_sizes(grid, shares)
            .flat_map(|bytes| shapes(grid, [Source, Destination], lens, bytes))
            .map(|block| Pass::new(grid, lens, block, limits))
            .filter(|pass| !limits.is_sequential || pass.is_sequential());
        cheapest(passes.map(|last| Plan::of(None, last, limits)), |plan| plan.cost(limits))
    }

    pub(super) fn in_two_passes(grid: &Grid, limits: &Limits) -> Plan {
        // Tiles are in the destination's order and packing, so the second pass only moves bytes.
        let gather = &Grid::copy(grid.in_bytes(Destination, &grid.lens));
        let plans = block_sizes(grid, Shares::new(limits)).flat_map(|bytes| {
            shapes(grid, [Source, Destination], &grid.lens, bytes).flat_map(move |block| {
                let tile = grid.in_bytes(Destination, &block);
                let tiling = Pass::new(grid, &grid.lens, block, limits);
                let runs = halvings(bytes).take(if limits.is_sequential { 1 } else { usize::MAX });
                runs.map(move |run_bytes| {
                    let block = gathering_shape(gather, &tile, run_bytes, bytes);
                    Plan::of(Some(tiling.clone()), Pass::new(gather, &tile, block, limits), limits)
                })
            })
        });
        cheapest(plans, |plan| plan.cost(limits)).expect("there is at least one size and shape")
    }

    fn of(tiling: Option<Pass>, last: Pass, limits: &Limits) -> Plan {
        Plan { tiling, last, trusts_cache: limits.storage == Storage::CACHED }
    }

    /// The pass that reads the source.
    pub(super) fn first(&self) -> &Pass {
        self.tiling.as_ref().unwrap_or(&self.last)
    }

    fn cost(&self, limits: &Limits) -> f64 {
        let cost = |pass: &Pass, write_run_bytes: usize| {
            let share =
                pass.block_bytes() as f64 / pass.grid.bytes(Destination, &pass.grid.lens) as f64;
            tuning::PASS_COST
                + pass.filling_cost(limits.storage)
                + limits.storage.write_bytes / write_run_bytes as f64
                + tuning::BLOCK_COST * share
        };
        let tiling = self.tiling.as_ref().map_or(0.0, |pass| cost(pass, pass.block_bytes()));
        tiling + cost(&self.last, self.last.write_run_bytes())
    }
}

impl Pass {
    /// Chooses the piece for this block.
    fn new(grid: &Grid, tile: &[usize], block: Vec<usize>, limits: &Limits) -> Pass {
        let Shares { piece_bytes, workers, .. } = Shares::new(limits);
        let on_gpu = limits.gpu_bytes.is_some() && !grid.is_copy();
        let piece: Vec<usize> =
            block.iter().zip(tile).map(|(&block, &tile)| block.min(tile)).collect();
        let whole = Pass { grid: grid.clone(), tile: tile.into(), block, piece, workers, on_gpu };
        if on_gpu || grid.most_bytes(&whole.piece) <= piece_bytes {
            return whole;
        }
        let pieces = shapes(grid, [Destination, Source], &whole.piece, piece_bytes);
        let passes = pieces.map(|piece| Pass { piece, ..whole.clone() });
        cheapest(passes, |pass| pass.filling_cost(limits.storage))
            .expect("there is at least one shape")
    }

    fn filling_cost(&self, storage: Storage) -> f64 {
        storage.read_bytes / self.read_run_bytes() as f64
            + tuning::PLACING_BYTES / self.placed_run_bytes() as f64
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(tiling) = &self.tiling {
            let size = ByteSize(tiling.grid.bytes(Destination, &tiling.grid.lens) as u64);
            write!(f, "two passes, through a temporary file of {size}\nfirst: ")?;
            tiling.describe(f, tiling.block_bytes())?;
        }
        f.write_str(if self.tiling.is_some() { "\nsecond: " } else { "one pass: " })?;
        self.last.describe(f, self.last.write_run_bytes())
    }
}

fn cheapest<T>(choices: impl Iterator<Item = T>, cost: impl Fn(&T) -> f64) -> Option<T> {
    let priced = choices.map(|choice| (cost(&choice), choice));
    priced.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, choice)| choice)
}

/// `bytes`, half of that, and so on down to a few.
fn halvings(bytes: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(bytes), |&bytes| (bytes >= 16).then_some(bytes / 2))
}

/// The sizes of block that are worth trying. A larger one than pays would only take memory.
fn block_sizes(grid: &Grid, shares: Shares) -> impl Iterator<Item = usize> {
    let array_bytes = grid.most_bytes(&grid.lens);
    let least =
        (array_bytes / tuning::LEAST_BLOCKS).clamp(tuning::SMALL_BYTES, tuning::AMPLE_BLOCK_BYTES);
    let most = shares.block_bytes.min(array_bytes);
    halvings(most).take_while(move |&bytes| bytes == most || bytes >= least)
}

/// Extents of up to `bytes` within `whole`: from those with the longest runs on the first of
/// `sides` to those with the longest on the second.
fn shapes<'a>(
    grid: &'a Grid,
    sides: [Side; 2],
    whole: &'a [usize],
    bytes: usize,
) -> impl Iterator<Item = Vec<usize>> + 'a {
    let firsts = halvings(bytes).chain([0]).take(if grid.is_copy() { 1 } else { usize::MAX });
    firsts.map(move |first_bytes| {
        let mut extents = grid.least();
        grid.grow(&mut extents, sides[0], whole, first_bytes);
        grid.grow(&mut extents, sides[1], whole, bytes);
        extents
    })
}

/// Extents of up to `bytes`, with runs of `run_bytes`, that take as much of each tile as they can.
fn gathering_shape(grid: &Grid, tile: &[usize], run_bytes: usize, bytes: usize) -> Vec<usize> {
    let mut extents = grid.least();
    for (caps, bytes) in [(&grid.lens[..], run_bytes), (tile, bytes), (&grid.lens, bytes)] {
        grid.grow(&mut extents, Destination, caps, bytes);
        // Part of a tile's row would be a short read.
        for ((extent, &tile), &len) in extents.iter_mut().zip(tile).zip(&grid.lens) {
            if (tile..len).contains(extent) {
                *extent -= *extent % tile;
            }
        }
    }
    extents
}

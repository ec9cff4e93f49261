//! One pass as independent parts, each of which writes different bytes of the result.

use std::fmt;

use cornerturn::{Layout, Side};

use super::fill::Reader;
use super::grid::Grid;
use super::plan::{Limits, Plan};
use super::run::{self, Scatter, Target};
use super::tuning::Storage;
use crate::error::Error;
use crate::job::Job;
use crate::storage::disk::Region;
use crate::storage::input::Input;

/// Blocks are grouped, so that a part's reads and writes overlap, once there are this many parts.
const AMPLE_PARTS: usize = 64;
/// A part that fails loses no more than this.
const MOST_BLOCKS_PER_PART: usize = 8;
/// Unless there would be more parts than a scheduler takes with ease.
const MOST_PARTS: usize = 100_000;

/// It depends only on the layout and the budget, so every machine makes the same one.
pub(crate) struct PartsPlan(Plan);

impl PartsPlan {
    /// An empty array has none.
    pub(crate) fn new(layout: &Layout, memory_bytes: usize) -> Option<PartsPlan> {
        let limits = Limits {
            memory_bytes,
            gpu_bytes: None,
            storage: Storage::UNCACHED,
            is_sequential: false,
        };
        let plan = || Plan::in_one_pass(&Grid::of(cornerturn::backend::form(layout)), &limits);
        (layout.dst_bytes() > 0).then(plan).flatten().map(PartsPlan)
    }

    pub(crate) fn count(&self) -> usize {
        let blocks = self.0.last.blocks();
        blocks.div_ceil((blocks / AMPLE_PARTS).clamp(1, MOST_BLOCKS_PER_PART)).min(MOST_PARTS)
    }

    /// Writes one part of the array at `offset_bytes` into `result`, which is for the whole array.
    pub(crate) fn run(
        &self,
        job: &Job,
        input: &Input,
        offset_bytes: u64,
        part: usize,
        result: Region,
    ) -> Result<(), Error> {
        let (pass, count) = (&self.0.last, self.count());
        let first_block =
            |part: usize| (part as u128 * pass.blocks() as u128 / count as u128) as usize;
        let blocks = first_block(part)..first_block(part + 1);
        let work_bytes = blocks
            .clone()
            .map(|index| pass.grid.bytes(Side::Source, &pass.block(index).extents))
            .sum();
        job.progress.begin("transposing", work_bytes as u64);
        let reader = Reader { job, input, offset_bytes, pass };
        run::blocks(reader, blocks, work_bytes, Target::File(Scatter::new(result)))
    }
}

impl fmt::Display for PartsPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let PartsPlan(plan) = self;
        write!(f, "{plan}; {:?} cut into {:?}", plan.last.grid.lens, plan.last.block)
    }
}

//! One pass as independent parts, each of which writes different bytes of the result.

use std::fmt;

use cornerturn::{Layout, Side};

use super::array::Array;
use super::assemble::PassInput;
use super::form::FileForm;
use super::plan::{Plan, Resources};
use super::run::{self, share};
use super::tuning::{self, Storage};
use super::write::{PassOutput, Placer};
use crate::error::Error;
use crate::job::Job;
use crate::storage::disk::Region;
use crate::storage::input::Input;

/// Up to this many parts, each is one slab. Beyond it a part has several, so that its reads and
/// writes overlap.
const AMPLE_PARTS: usize = 64;
/// A part that fails is run again from its start, so it is kept this short.
const MOST_SLABS_PER_PART: usize = 8;
/// A scheduler is slow with more tasks than this, so beyond it the parts grow after all.
const MOST_PARTS: usize = 100_000;

/// A plan of one pass, cut into parts. It depends only on the array and the budget, so every
/// machine makes the same one.
pub(crate) struct PartsPlan(Plan);

impl PartsPlan {
    /// `layout` is the array's own. An empty array has no plan.
    pub(crate) fn new(array: &Array, layout: &Layout, memory_bytes: usize) -> Option<PartsPlan> {
        let resources = Resources {
            memory_bytes,
            threads: tuning::workers_for(memory_bytes),
            gpu_bytes: None,
            storage: Storage::UNCACHED,
            is_sequential: false,
        };
        let plan = || Plan::in_one_pass(&FileForm::of(array, layout), &resources);
        (layout.dst_bytes() > 0).then(plan).flatten().map(PartsPlan)
    }

    /// The number of parts.
    pub(crate) fn count(&self) -> usize {
        let slabs = self.0.last.slabs();
        slabs.div_ceil((slabs / AMPLE_PARTS).clamp(1, MOST_SLABS_PER_PART)).min(MOST_PARTS)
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
        let first_slab = |part: usize| share(pass.slabs(), part, count);
        let slabs = first_slab(part)..first_slab(part + 1);
        let progress_bytes = slabs
            .clone()
            .map(|index| pass.form.bytes(Side::Source, &pass.slab_at(index).extents))
            .sum();
        job.progress.begin("transposing", progress_bytes as u64);
        let source = PassInput { job, input, offset_bytes, pass };
        run::slabs(source, slabs, progress_bytes, PassOutput::File(Placer::new(result)))
    }
}

impl fmt::Display for PartsPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let PartsPlan(plan) = self;
        write!(f, "{plan}; {:?} cut into {:?}", plan.last.form.lens, plan.last.slab)
    }
}

//! Choosing the passes and the shapes of their slabs. It reads no file and asks the system nothing.
//!
//! The planner lists a few hundred candidates, estimates the time of each with the costs in
//! [`tuning`], and takes the cheapest. They differ in three ways.
//!
//! **The slab's shape.** Longer runs in the source mean shorter ones in the result. A slab of `m`
//! elements can have runs of `m^(1/2)` on both sides.
//!
//! **One slab in memory, or two.** With two, one is written while the next is assembled. With one,
//! the workers wait during the write, but the slab and its runs are twice as large.
//!
//! **One pass, or two.** A first pass may append its slabs to a temporary file, as *chunks*. A
//! second pass gathers those, and all runs then have `m^(2/3)` elements, at any size of array.
//!
//! ```text
//!  source       temporary file           result
//!  [ a b c ]    [ a b c ] [ d e f ] ...  [ a d g ]    The first pass takes a, b and c together,
//!  [ d e f ]                             [ b e h ]    and transposes each. The second gathers
//!  [ g h i ]                             [ c f i ]    a, d and g, and only moves their rows.
//! ```

use std::fmt;

use cornerturn::Side::{self, Destination, Source};

use super::form::FileForm;
use super::pass::Pass;
use super::tuning::{self, Storage};
use crate::size::ByteSize;
use crate::storage::disk::WINDOW_BYTES;

/// What a plan has to work with.
#[derive(Clone, Copy, Debug)]
pub(super) struct Resources {
    pub(super) memory_bytes: usize,
    /// The most threads that may compute.
    pub(super) threads: usize,
    /// The free memory of the GPU, if one does the transposing.
    pub(super) gpu_bytes: Option<usize>,
    pub(super) storage: Storage,
    /// Whether the output takes its bytes only in order, as a pipe does.
    pub(super) is_sequential: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Plan {
    /// The pass that writes chunks to a temporary file, if there are two.
    pub(super) chunking: Option<Pass>,
    /// The pass that writes the result.
    pub(super) last: Pass,
}

/// A way to spend the budget: on one or two slabs, and on a piece and a staging buffer for each
/// worker.
#[derive(Clone, Copy)]
struct Allotment {
    resources: Resources,
    is_overlapped: bool,
    slab_bytes: usize,
    piece_bytes: usize,
    workers: usize,
}

impl Allotment {
    fn new(resources: &Resources, is_overlapped: bool) -> Allotment {
        let budget = resources.memory_bytes;
        let workers = tuning::workers_for(budget).min(resources.threads);
        let piece_bytes =
            (budget / tuning::PIECES_SHARE / workers).min(resources.storage.most_piece_bytes);
        let workers_bytes = workers * piece_bytes + tuning::staging_bytes(workers);
        let slab_bytes = match resources.gpu_bytes {
            None => (budget - workers_bytes) / if is_overlapped { 2 } else { 1 },
            // A piece is a whole slab here, so the host holds three slabs and the GPU two. If the
            // GPU lacks room for even a few pages, its allocation fails and says so.
            Some(free) => (budget / 3).min((free / 3).clamp(4096, tuning::MOST_GPU_SLAB_BYTES)),
        };
        Allotment { resources: *resources, is_overlapped, slab_bytes, piece_bytes, workers }
    }

    /// The ways that are worth trying, each with a size of slab.
    fn all(form: &FileForm, resources: &Resources) -> impl Iterator<Item = Allotment> {
        let array_bytes = form.most_bytes(&form.lens);
        let least_bytes = (array_bytes / tuning::LEAST_SLABS)
            .clamp(tuning::SMALL_BYTES, tuning::AMPLE_SLAB_BYTES);
        let (two, one) = (Allotment::new(resources, true), Allotment::new(resources, false));
        // A slab that is larger than pays would only take memory, so smaller ones are tried too.
        let most_bytes = two.slab_bytes.min(array_bytes);
        let overlapped = halvings(most_bytes)
            .take_while(move |&bytes| bytes == most_bytes || bytes >= least_bytes)
            .map(move |slab_bytes| Allotment { slab_bytes, ..two });
        // A pipe or a compressor may be slow, and nothing keeps it busy while a lone slab is
        // assembled. A disk has the page cache to work from.
        let tries_one = !resources.is_sequential && most_bytes < one.slab_bytes.min(array_bytes);
        overlapped.chain(tries_one.then_some(one))
    }

    /// The pass that has this slab, with the best piece for it.
    fn pass(&self, form: &FileForm, chunk: &[usize], slab: Vec<usize>) -> Pass {
        let largest = Pass {
            form: form.clone(),
            chunk: chunk.into(),
            piece: slab.iter().zip(chunk).map(|(&slab, &chunk)| slab.min(chunk)).collect(),
            slab,
            is_overlapped: self.is_overlapped,
            workers: self.workers,
            storage: self.resources.storage,
            on_gpu: self.resources.gpu_bytes.is_some() && !form.is_copy(),
        };
        if largest.on_gpu || form.most_bytes(&largest.piece) <= self.piece_bytes {
            return largest;
        }
        let pieces = shapes(form, [Destination, Source], &largest.piece, self.piece_bytes);
        cheapest(pieces.map(|piece| Pass { piece, ..largest.clone() }), assembly_cost)
            .expect("there is at least one shape")
    }
}

impl Plan {
    /// The cheapest plan for a machine whose page cache can grow to `cache_bytes`.
    pub(super) fn for_cache(form: &FileForm, resources: &Resources, cache_bytes: usize) -> Plan {
        let cached = Plan::new(form, &Resources { storage: Storage::CACHED, ..*resources });
        // If the cache is even a little too small, a source that is read many times over comes from
        // the disk every time. So some of it is left for other programs.
        if cached.cache_bytes() <= cache_bytes - cache_bytes / tuning::SPARE_CACHE_SHARE {
            return cached;
        }
        Plan::new(form, &Resources { storage: Storage::UNCACHED, ..*resources })
    }

    /// The cheapest plan for the storage that `resources` names.
    pub(super) fn new(form: &FileForm, resources: &Resources) -> Plan {
        let one = Plan::in_one_pass(form, resources);
        let is_unbeatable = one.as_ref().is_some_and(|one| one.cost() <= tuning::SECOND_PASS_COST);
        let two = (!is_unbeatable).then(|| Plan::in_two_passes(form, resources));
        cheapest(one.into_iter().chain(two), Plan::cost).expect("two passes are always possible")
    }

    /// There is none if the output is sequential and a slab cannot hold whole rows of the result:
    /// one row, or for packed elements as many as a word has elements.
    pub(super) fn in_one_pass(form: &FileForm, resources: &Resources) -> Option<Plan> {
        let (lens, plan_of) = (&form.lens, |last| Plan { chunking: None, last });
        let overlapped = Allotment::new(resources, true);
        if form.most_bytes(lens) <= tuning::SMALL_BYTES.min(overlapped.slab_bytes) {
            return Some(plan_of(overlapped.pass(form, lens, lens.clone())));
        }
        let passes = Allotment::all(form, resources).flat_map(|allotment| {
            let slabs = shapes(form, [Source, Destination], lens, allotment.slab_bytes);
            slabs.map(move |slab| allotment.pass(form, lens, slab))
        });
        let usable = passes.filter(|pass| !resources.is_sequential || pass.is_sequential());
        cheapest(usable.map(plan_of), Plan::cost)
    }

    pub(super) fn in_two_passes(form: &FileForm, resources: &Resources) -> Plan {
        // Chunks are in the result's order and packing, so the second pass only moves bytes.
        let gather = &FileForm::copy(form.in_bytes(Destination, &form.lens));
        let plans = Allotment::all(form, resources).flat_map(|allotment| {
            let bytes = allotment.slab_bytes;
            shapes(form, [Source, Destination], &form.lens, bytes).flat_map(move |slab| {
                let chunk = form.in_bytes(Destination, &slab);
                let chunking = allotment.pass(form, &form.lens, slab);
                // A sequential output needs each slab to be one run.
                let choices = if resources.is_sequential { 1 } else { usize::MAX };
                halvings(bytes).take(choices).map(move |run_bytes| {
                    let slab = gathering_shape(gather, &chunk, run_bytes, bytes);
                    let last = allotment.pass(gather, &chunk, slab);
                    Plan { chunking: Some(chunking.clone()), last }
                })
            })
        });
        cheapest(plans, Plan::cost).expect("there is at least one size and shape")
    }

    /// The pass that reads the source.
    pub(super) fn first(&self) -> &Pass {
        self.chunking.as_ref().unwrap_or(&self.last)
    }

    /// The estimated time for each byte of the array, beyond what any plan takes.
    fn cost(&self) -> f64 {
        let first = |pass: &Pass| tuning::SECOND_PASS_COST + pass_cost(pass, pass.slab_bytes());
        self.chunking.as_ref().map_or(0.0, first)
            + pass_cost(&self.last, self.last.write_run_bytes())
    }

    /// The memory that the plan needs if it is to read nothing from the disk twice: its slabs, and
    /// page cache for the source and for what it writes.
    fn cache_bytes(&self) -> usize {
        let (first, last) = (self.first(), &self.last);
        let dst_bytes = last.form.array_bytes(Destination);
        let written_bytes = match self.chunking {
            Some(_) => dst_bytes,
            // The result's pages are freed once they are final and on the disk.
            None => last.runs_of_slab(0).end().saturating_mul(2).max(WINDOW_BYTES).min(dst_bytes),
        };
        let slabs_bytes = first.slab_bytes() * if first.is_overlapped { 2 } else { 1 };
        first.form.array_bytes(Source).saturating_add(written_bytes).saturating_add(slabs_bytes)
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(chunking) = &self.chunking {
            let size = ByteSize(chunking.form.array_bytes(Destination) as u64);
            write!(f, "two passes, through a temporary file of {size}\nfirst: ")?;
            chunking.describe(f, chunking.slab_bytes())?;
        }
        f.write_str(if self.chunking.is_some() { "\nsecond: " } else { "one pass: " })?;
        self.last.describe(f, self.last.write_run_bytes())
    }
}

/// The cost of a pass's short runs and of its waiting, if it writes runs of this length.
fn pass_cost(pass: &Pass, write_run_bytes: usize) -> f64 {
    let slab_share = pass.slab_bytes() as f64 / pass.form.array_bytes(Destination) as f64;
    let short_writes = pass.storage.write_call_cost / write_run_bytes as f64;
    // During the write of a lone slab, all threads but one have nothing to do.
    let idle_share = if pass.is_overlapped { 0.0 } else { 1.0 - 1.0 / pass.workers as f64 };
    assembly_cost(pass)
        + short_writes
        + idle_share * (tuning::WRITE_COST + short_writes)
        + tuning::SLAB_COST * slab_share
}

/// The cost of a piece's short runs, in the source and in the slab.
fn assembly_cost(pass: &Pass) -> f64 {
    pass.storage.read_call_cost(pass.workers) / pass.read_run_bytes() as f64
        + tuning::STORE_RUN_COST / pass.store_run_bytes() as f64
}

pub(super) fn cheapest<T>(choices: impl Iterator<Item = T>, cost: impl Fn(&T) -> f64) -> Option<T> {
    let priced = choices.map(|choice| (cost(&choice), choice));
    priced.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, choice)| choice)
}

/// `bytes`, half of that, and so on down to a few.
pub(super) fn halvings(bytes: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(bytes), |&bytes| (bytes >= 16).then_some(bytes / 2))
}

/// The extents of boxes of up to `bytes` within `whole`. The first box has the longest runs on
/// `sides[0]`, and each later one trades half of that length for longer runs on `sides[1]`.
pub(super) fn shapes<'a>(
    form: &'a FileForm,
    sides: [Side; 2],
    whole: &'a [usize],
    bytes: usize,
) -> impl Iterator<Item = Vec<usize>> + 'a {
    // With the same runs on both sides, there is nothing to trade.
    let choices = if form.keeps_order() { 1 } else { usize::MAX };
    halvings(bytes).chain([0]).take(choices).map(move |first_bytes| {
        let mut extents = form.least_extents();
        form.grow(&mut extents, sides[0], whole, first_bytes);
        form.grow(&mut extents, sides[1], whole, bytes);
        extents
    })
}

/// The extents of a second pass's slab of up to `bytes`. It first grows until it is written in runs
/// of `run_bytes`, then takes as much of each chunk as it can, and last spends what is left.
fn gathering_shape(form: &FileForm, chunk: &[usize], run_bytes: usize, bytes: usize) -> Vec<usize> {
    let mut extents = form.least_extents();
    for (caps, bytes) in [(&form.lens[..], run_bytes), (chunk, bytes), (&form.lens, bytes)] {
        form.grow(&mut extents, Destination, caps, bytes);
        // It ends at the edge of a chunk, since part of a chunk's row would be a short read.
        for ((extent, &chunk), &len) in extents.iter_mut().zip(chunk).zip(&form.lens) {
            if (chunk..len).contains(extent) {
                *extent -= *extent % chunk;
            }
        }
    }
    extents
}

//! Choosing the passes and the shapes of their slabs. It reads no file and asks the system
//! nothing.
//!
//! A slab of `m` elements can have runs of `m^(1/2)` on both sides. When that is too short, a
//! first pass writes its slabs to a temporary file, one after another, as chunks. A second pass
//! gathers the chunks, and each of the three files then has runs of `m^(2/3)`, at any size of array.
//!
//! ```text
//!  source       temporary file           destination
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

/// What a plan must keep to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Resources {
    pub(super) memory_bytes: usize,
    /// The free memory of the GPU, if one does the transposing.
    pub(super) gpu_bytes: Option<usize>,
    pub(super) storage: Storage,
    /// Whether the output takes its bytes only in order.
    pub(super) is_sequential: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Plan {
    /// The pass that writes chunks to a temporary file, if there are two.
    pub(super) chunking: Option<Pass>,
    pub(super) last: Pass,
    /// Whether its runs were chosen for a source in the page cache.
    pub(super) trusts_cache: bool,
}

/// How the budget is spent: on two slabs, and on a piece and a kernel's scratch for each worker.
#[derive(Clone, Copy)]
struct Shares {
    slab_bytes: usize,
    piece_bytes: usize,
    workers: usize,
}

impl Shares {
    fn new(resources: &Resources) -> Shares {
        let budget = resources.memory_bytes;
        let workers = tuning::workers_for(budget);
        let piece_bytes =
            (budget / tuning::PIECES_SHARE / workers).min(resources.storage.most_piece_bytes);
        let kernels_bytes = (workers - tuning::LEAST_WORKERS) * tuning::KERNEL_BYTES;
        let slab_bytes = match resources.gpu_bytes {
            None => (budget - workers * piece_bytes - kernels_bytes) / 2,
            // There a piece is a whole slab, and the GPU holds it twice. A GPU without room for a
            // few pages is not worked around.
            Some(free) => (budget / 3).min((free / 3).clamp(4096, tuning::MOST_GPU_SLAB_BYTES)),
        };
        Shares { slab_bytes, piece_bytes, workers }
    }
}

impl Plan {
    /// The cheapest plan that was found.
    pub(super) fn new(form: &FileForm, resources: &Resources) -> Plan {
        let one = Plan::in_one_pass(form, resources);
        let is_unbeatable =
            one.as_ref().is_some_and(|one| one.cost(resources) <= 2.0 * tuning::PASS_COST);
        let two = (!is_unbeatable).then(|| Plan::in_two_passes(form, resources));
        cheapest(one.into_iter().chain(two), |plan| plan.cost(resources))
            .expect("two passes always do")
    }

    /// There is none if the output is sequential, and a word's worth of its rows does not fit.
    pub(super) fn in_one_pass(form: &FileForm, resources: &Resources) -> Option<Plan> {
        let (shares, lens) = (Shares::new(resources), &form.lens);
        if form.most_bytes(lens) <= tuning::SMALL_BYTES.min(shares.slab_bytes) {
            let last = Pass::new(form, lens, lens.clone(), resources);
            return Some(Plan::of(None, last, resources));
        }
        let passes = slab_sizes(form, shares)
            .flat_map(|bytes| shapes(form, [Source, Destination], lens, bytes))
            .map(|slab| Pass::new(form, lens, slab, resources))
            .filter(|pass| !resources.is_sequential || pass.is_sequential());
        cheapest(passes.map(|last| Plan::of(None, last, resources)), |plan| plan.cost(resources))
    }

    pub(super) fn in_two_passes(form: &FileForm, resources: &Resources) -> Plan {
        // Chunks are in the destination's order and packing, so the second pass only moves bytes.
        let gather = &FileForm::copy(form.in_bytes(Destination, &form.lens));
        let plans = slab_sizes(form, Shares::new(resources)).flat_map(|bytes| {
            shapes(form, [Source, Destination], &form.lens, bytes).flat_map(move |slab| {
                let chunk = form.in_bytes(Destination, &slab);
                let chunking = Pass::new(form, &form.lens, slab, resources);
                let runs =
                    halvings(bytes).take(if resources.is_sequential { 1 } else { usize::MAX });
                runs.map(move |run_bytes| {
                    let slab = gathering_shape(gather, &chunk, run_bytes, bytes);
                    Plan::of(
                        Some(chunking.clone()),
                        Pass::new(gather, &chunk, slab, resources),
                        resources,
                    )
                })
            })
        });
        cheapest(plans, |plan| plan.cost(resources)).expect("there is at least one size and shape")
    }

    fn of(chunking: Option<Pass>, last: Pass, resources: &Resources) -> Plan {
        Plan { chunking, last, trusts_cache: resources.storage == Storage::CACHED }
    }

    /// The pass that reads the source.
    pub(super) fn first(&self) -> &Pass {
        self.chunking.as_ref().unwrap_or(&self.last)
    }

    fn cost(&self, resources: &Resources) -> f64 {
        let cost = |pass: &Pass, write_run_bytes: usize| {
            let share =
                pass.slab_bytes() as f64 / pass.form.bytes(Destination, &pass.form.lens) as f64;
            tuning::PASS_COST
                + pass.assembly_cost(resources.storage)
                + resources.storage.write_bytes / write_run_bytes as f64
                + tuning::SLAB_COST * share
        };
        let chunking = self.chunking.as_ref().map_or(0.0, |pass| cost(pass, pass.slab_bytes()));
        chunking + cost(&self.last, self.last.write_run_bytes())
    }
}

impl Pass {
    /// Chooses the piece for this slab.
    fn new(form: &FileForm, chunk: &[usize], slab: Vec<usize>, resources: &Resources) -> Pass {
        let Shares { piece_bytes, workers, .. } = Shares::new(resources);
        let on_gpu = resources.gpu_bytes.is_some() && !form.is_copy();
        let piece: Vec<usize> =
            slab.iter().zip(chunk).map(|(&slab, &chunk)| slab.min(chunk)).collect();
        let whole = Pass { form: form.clone(), chunk: chunk.into(), slab, piece, workers, on_gpu };
        if on_gpu || form.most_bytes(&whole.piece) <= piece_bytes {
            return whole;
        }
        let pieces = shapes(form, [Destination, Source], &whole.piece, piece_bytes);
        let passes = pieces.map(|piece| Pass { piece, ..whole.clone() });
        cheapest(passes, |pass| pass.assembly_cost(resources.storage))
            .expect("there is at least one shape")
    }

    fn assembly_cost(&self, storage: Storage) -> f64 {
        storage.read_bytes / self.read_run_bytes() as f64
            + tuning::PLACING_BYTES / self.placed_run_bytes() as f64
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(chunking) = &self.chunking {
            let size = ByteSize(chunking.form.bytes(Destination, &chunking.form.lens) as u64);
            write!(f, "two passes, through a temporary file of {size}\nfirst: ")?;
            chunking.describe(f, chunking.slab_bytes())?;
        }
        f.write_str(if self.chunking.is_some() { "\nsecond: " } else { "one pass: " })?;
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

/// The sizes of slab that are worth trying. A larger one than pays would only take memory.
fn slab_sizes(form: &FileForm, shares: Shares) -> impl Iterator<Item = usize> {
    let array_bytes = form.most_bytes(&form.lens);
    let least =
        (array_bytes / tuning::LEAST_SLABS).clamp(tuning::SMALL_BYTES, tuning::AMPLE_SLAB_BYTES);
    let most = shares.slab_bytes.min(array_bytes);
    halvings(most).take_while(move |&bytes| bytes == most || bytes >= least)
}

/// Extents of up to `bytes` within `whole`: from those with the longest runs on the first of
/// `sides` to those with the longest on the second.
fn shapes<'a>(
    form: &'a FileForm,
    sides: [Side; 2],
    whole: &'a [usize],
    bytes: usize,
) -> impl Iterator<Item = Vec<usize>> + 'a {
    let firsts = halvings(bytes).chain([0]).take(if form.is_copy() { 1 } else { usize::MAX });
    firsts.map(move |first_bytes| {
        let mut extents = form.least();
        form.grow(&mut extents, sides[0], whole, first_bytes);
        form.grow(&mut extents, sides[1], whole, bytes);
        extents
    })
}

/// Extents of up to `bytes`, with runs of `run_bytes`, that take as much of each chunk as they can.
fn gathering_shape(form: &FileForm, chunk: &[usize], run_bytes: usize, bytes: usize) -> Vec<usize> {
    let mut extents = form.least();
    for (caps, bytes) in [(&form.lens[..], run_bytes), (chunk, bytes), (&form.lens, bytes)] {
        form.grow(&mut extents, Destination, caps, bytes);
        // Part of a chunk's row would be a short read.
        for ((extent, &chunk), &len) in extents.iter_mut().zip(chunk).zip(&form.lens) {
            if (chunk..len).contains(extent) {
                *extent -= *extent % chunk;
            }
        }
    }
    extents
}

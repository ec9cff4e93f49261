//! Choosing one pass or two, and the shapes of their slabs.

use std::fmt;

use cornerturn::Side::{self, Destination, Source};

use super::allotment::{Allotment, Stage};
use super::pass::StoredPass;
use super::problem::{Problem, StoredTranspose};
use super::tuning::FRAGMENT_COST;
use crate::engine::plan::{cheapest, halvings, shapes};
use crate::engine::tuning::{AMPLE_SLAB_BYTES, LEAST_SLABS, SECOND_PASS_COST, SMALL_BYTES};
use crate::error::Error;
use crate::job::LEAST_BUDGET_BYTES;
use crate::message::message;
use crate::options::OptionName;
use crate::remedy::Remedy;
use crate::size::ByteSize;

/// The passes that transpose a stored array. It prints as `explain` shows it.
#[derive(Clone, Debug)]
pub struct StoredPlan {
    /// None for an empty array, and otherwise one or two.
    pub passes: Vec<StoredPass>,
    /// The size of the temporary file, which is 0 unless there are two passes.
    pub temporary_bytes: usize,
    memory_bytes: usize,
    /// The least budget in which one pass is possible.
    one_pass_bytes: usize,
}

impl StoredPlan {
    /// Fails if the budget is too small for the chunks, and says which would do.
    pub fn new(transpose: &StoredTranspose) -> Result<StoredPlan, Error> {
        let memory_bytes = transpose.memory_bytes;
        if transpose.shape.contains(&0) {
            let passes = Vec::new();
            return Ok(StoredPlan { passes, temporary_bytes: 0, memory_bytes, one_pass_bytes: 0 });
        }
        let planner = |reads_shards: bool| {
            let problem = Problem::new(transpose, reads_shards)?;
            Ok::<_, Error>(Planner { problem, memory_bytes, threads: transpose.threads.get() })
        };
        let by_chunks = planner(false)?;
        let mut passes = by_chunks.passes()?;
        // A whole shard takes one request, and a part of it one for each chunk. That is worth much
        // memory, but not another pass.
        if transpose.src.shard.is_some()
            && let Ok(by_shards) = planner(true)?.passes()
            && by_shards.len() <= passes.len()
        {
            passes = by_shards;
        }
        let temporary_bytes = if passes.len() == 2 { by_chunks.array_bytes() } else { 0 };
        let one_pass_bytes = Stage::Only.least_budget_bytes(&by_chunks.problem);
        Ok(StoredPlan { passes, temporary_bytes, memory_bytes, one_pass_bytes })
    }
}

struct Planner {
    problem: Problem,
    memory_bytes: usize,
    threads: usize,
}

impl Planner {
    fn array_bytes(&self) -> usize {
        self.problem.form.array_bytes(Source)
    }

    fn allot(&self, stage: Stage) -> Option<Allotment> {
        Allotment::new(&self.problem, stage, self.memory_bytes, self.threads)
    }

    fn passes(&self) -> Result<Vec<StoredPass>, Error> {
        self.check_budget()?;
        let Some(one) = self.in_one_pass() else { return Ok(self.in_two_passes().1.into()) };
        // Only the short runs of a large contiguous array can cost more than a second pass.
        let run_cost = |side| one.piece(side).map_or(0.0, |it| self.problem.run_cost(side, it));
        if self.array_bytes() > AMPLE_SLAB_BYTES
            && run_cost(Source) + run_cost(Destination) > SECOND_PASS_COST
            && let (cost, two) = self.in_two_passes()
            && cost < one.cost()
        {
            return Ok(two.into());
        }
        Ok(vec![one])
    }

    fn check_budget(&self) -> Result<(), Error> {
        let Planner { problem, memory_bytes, .. } = self;
        // For all but a small array, less than this is a size whose unit was forgotten.
        let floor = if self.array_bytes() > SMALL_BYTES { LEAST_BUDGET_BYTES as usize } else { 0 };
        let stages = [Stage::First, Stage::Second].iter();
        let least = stages.map(|stage| stage.least_budget_bytes(problem)).fold(floor, usize::max);
        if *memory_bytes >= least {
            return Ok(());
        }
        let [src, dst] = [Source, Destination].map(|side| match problem.side(side).padded_bytes {
            Some(bytes) => format!("in chunks of {}", ByteSize(bytes as u64)),
            None => "contiguous".into(),
        });
        Err(Error::usage(message!(
            "{} is {memory_bytes} bytes, and the least that will do is {least}, as src is read \
             {src} and dst is written {dst}; use {} or more",
            OptionName::Memory,
            Remedy::Memory(least as u64)
        )))
    }

    /// The sizes that are worth trying for a slab. One that is larger than pays only takes memory.
    fn sizes(&self, most_bytes: usize) -> impl Iterator<Item = usize> {
        let least_bytes = (self.array_bytes() / LEAST_SLABS).clamp(SMALL_BYTES, AMPLE_SLAB_BYTES);
        let most_bytes = most_bytes.min(self.array_bytes());
        halvings(most_bytes).take_while(move |&bytes| bytes == most_bytes || bytes >= least_bytes)
    }

    fn in_one_pass(&self) -> Option<StoredPass> {
        let (problem, allotment) = (&self.problem, self.allot(Stage::Only)?);
        let form = &problem.form_of(&problem.common_grid());
        let of_size = |bytes| shapes(form, [Source, Destination], &form.lens, bytes);
        let slabs = distinct(self.sizes(allotment.slab_bytes).flat_map(of_size));
        let pass = |slab: &Vec<usize>| StoredPass::new(problem, Stage::Only, allotment, slab);
        cheapest(slabs.iter().map(pass), StoredPass::cost)
    }

    /// The cheapest two passes, and their cost. The budget has been checked.
    fn in_two_passes(&self) -> (f64, [StoredPass; 2]) {
        let problem = &self.problem;
        let [firsts, seconds] = [Source, Destination].map(|side| self.candidates(side));
        let pairs = firsts.iter().flat_map(|first| seconds.iter().map(move |last| [first, last]));
        let priced = pairs.map(|pair| {
            let slabs = pair.map(|(_, pass)| &pass.slabs.extents[..]);
            let fragment = shared_extents(slabs[0], slabs[1]);
            let of_passes = |at: usize| pair[at].0 + problem.copy_cost(&fragment, slabs[at]);
            let fragments = FRAGMENT_COST / problem.bytes(&fragment) as f64;
            (SECOND_PASS_COST + of_passes(0) + of_passes(1) + fragments, pair)
        });
        let (cost, pair) = cheapest(priced, |it| it.0).expect("each pass has at least one shape");
        let [mut first, mut second] = pair.map(|(_, pass)| pass.clone());
        first.other_slabs = Some(second.slabs.clone());
        second.other_slabs = Some(first.slabs.clone());
        (cost, [first, second])
    }

    /// The passes between one store and the temporary file that are worth trying, with their costs.
    ///
    /// A slab first grows until it has runs of some length, which only a contiguous store gains
    /// from. Then it takes in as much as it can of one chunk of the other store, since that makes
    /// fragments larger, and last it spends what is left.
    fn candidates(&self, side: Side) -> Vec<(f64, StoredPass)> {
        let problem = &self.problem;
        let (stage, other) =
            if side == Source { (Stage::First, Destination) } else { (Stage::Second, Source) };
        let allotment = self.allot(stage).expect("the budget has been checked");
        let (grid, lens) = (&problem.side(side).grid, &problem.form.lens);
        let form = &problem.form_of(grid);
        let cover = |axis: usize| {
            let extent = problem.side(other).grid.extents[axis];
            extent.next_multiple_of(grid.extents[axis]).min(lens[axis])
        };
        let covering: &Vec<usize> = &(0..lens.len()).map(cover).collect();
        let is_contiguous = problem.side(side).padded_bytes.is_none();

        let slabs = self.sizes(allotment.slab_bytes).flat_map(|bytes| {
            let runs = halvings(bytes).filter(move |_| is_contiguous).chain([0]);
            runs.flat_map(move |run_bytes| {
                [Source, Destination].map(|rest| {
                    let mut extents = form.least_extents();
                    form.grow(&mut extents, side, lens, run_bytes);
                    form.grow(&mut extents, Source, covering, bytes);
                    form.grow(&mut extents, rest, lens, bytes);
                    extents
                })
            })
        });
        let pass = |slab: Vec<usize>| StoredPass::new(problem, stage, allotment, &slab);
        distinct(slabs).into_iter().map(pass).map(|pass| (pass.cost(), pass)).collect()
    }
}

fn distinct(shapes: impl Iterator<Item = Vec<usize>>) -> Vec<Vec<usize>> {
    let mut shapes: Vec<_> = shapes.collect();
    shapes.sort();
    shapes.dedup();
    shapes
}

/// The extents of the largest box that slabs of these extents can share.
fn shared_extents(first: &[usize], second: &[usize]) -> Vec<usize> {
    first.iter().zip(second).map(|(&first, &second)| first.min(second)).collect()
}

impl fmt::Display for StoredPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = |bytes: usize| ByteSize(bytes as u64);
        let describe = |f: &mut fmt::Formatter<'_>, name: &str, pass: &StoredPass| {
            let (count, slab) = (pass.slab_count(), size(pass.slab_bytes()));
            write!(f, "{name}: {count} slab{} of {slab}", if count == 1 { "" } else { "s" })?;
            for (side, verb) in [(Source, ", read"), (Destination, " and written")] {
                match (pass.piece_bytes(side), &pass.other_slabs) {
                    (None, Some(others)) => {
                        let fragment = shared_extents(&pass.slabs.extents, &others.extents);
                        write!(f, "{verb} in fragments of {}", size(fragment.iter().product()))?;
                    }
                    (bytes, _) => write!(f, "{verb} in pieces of {}", size(bytes.unwrap_or(0)))?,
                }
            }
            writeln!(f)
        };
        match &self.passes[..] {
            [first, second] => {
                writeln!(
                    f,
                    "two passes, through a temporary file of {}",
                    size(self.temporary_bytes)
                )?;
                describe(f, "first", first)?;
                describe(f, "second", second)?;
            }
            [only] => describe(f, "one pass", only)?,
            _ => writeln!(f, "nothing to move")?,
        }
        write!(f, "memory budget: {}", size(self.memory_bytes))?;
        if self.one_pass_bytes > self.memory_bytes {
            write!(f, "; a single pass needs {} MiB", self.one_pass_bytes.div_ceil(1 << 20))?;
        }
        Ok(())
    }
}

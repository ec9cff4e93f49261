//! Prefetching the source of tiles that are a few steps ahead in the walk.
//!
//! The processor's own prefetcher follows only a few dozen runs, and stops at the end of each page.
//!
//! Memory serves a long run faster than a line or two of many, which is all that one tile has. So
//! tiles that carry on each other's runs are prefetched as a *group*, an equal share at each
//! step:
//!
//! ```text
//!    being moved        being prefetched
//!  +---+---+---+---+   +---------------+
//!  |   |   |   |   |   |       0       |
//!  | 0 | 1 | 2 | 3 |   |       1       |      the source, with the steps' numbers
//!  |   |   |   |   |   |       2       |
//!  |   |   |   |   |   |       3       |
//!  +---+---+---+---+   +---------------+
//! ```

use std::{array, ptr};

use super::address::Address;
use super::tiling::Tiling;
use super::walk::{TileGroup, Walk};
use super::workspace::Workspace;
use crate::cpu::tuning::{self, BURST_BYTES, BURST_LINES, Family};
use crate::cpu::vector::{Cache, LINE_BYTES, Vector, VectorJob};

/// What to prefetch, and when. The default is nothing.
#[derive(Clone, Copy, Default)]
pub(super) struct Prefetch<'a> {
    /// Where each source run of a tile starts.
    offsets: &'a [isize],
    run_bytes: usize,
    pitch_bytes: usize,
    /// The most tiles in a group.
    pub(super) group_tiles: usize,
    /// How many tiles ahead of the one that is being moved.
    pub(super) lead_tiles: usize,
}

impl<'a> Prefetch<'a> {
    /// Nothing if a tile has too many lines, as it does when its elements lie far apart.
    pub(super) fn new(
        tiling: &Tiling,
        family: Family,
        workspace: &mut Workspace<'a>,
    ) -> Option<Self> {
        let runs = tiling.tile.src_runs(LINE_BYTES);
        let lines = runs.count * runs.bytes.div_ceil(LINE_BYTES);
        if lines > tuning::MOST_PREFETCHED_LINES {
            return None;
        }
        let group_tiles = tiling.cuts.first().map_or(1, |cut| {
            let stride_bytes = cut.axis.src_stride_bytes.unsigned_abs();
            if stride_bytes * cut.extent > runs.bytes + LINE_BYTES {
                1
            } else if stride_bytes.saturating_mul(cut.axis.len) <= tuning::PREFETCH_WHOLE_RUN_BYTES
            {
                cut.tiles()
            } else {
                tuning::prefetch_run_bytes(family, runs.count) / runs.bytes
            }
        });
        let group_tiles = group_tiles.clamp(1, runs.count);
        // A reversed run is turned from its end, which is the last of it to be prefetched.
        let lead_tiles =
            tuning::PREFETCH_LEAD_BYTES.div_ceil(lines * LINE_BYTES) + usize::from(runs.start < 0);
        let offsets = &*workspace.src_offsets(&tiling.tile.between(&runs), runs.start)?;
        Some(Prefetch {
            offsets,
            run_bytes: runs.bytes,
            pitch_bytes: offsets.get(1).map_or(0, |second| second.abs_diff(offsets[0])),
            group_tiles,
            lead_tiles: lead_tiles + group_tiles - 1,
        })
    }

    /// The lines of the tiles that are `ahead`, in the array whose first element is at `src`.
    pub(super) fn lines<A: Address>(self, src: A, ahead: Option<Walk<'a>>) -> Lines<'a, A> {
        let group = GroupRuns { first: src, later: &[], bytes: 0, most_bundle_runs: 1 };
        Lines {
            prefetch: self,
            src,
            ahead,
            steps: 0,
            share: 0,
            due: 0,
            group,
            bundle: Bundle::EMPTY,
        }
    }
}

/// The lines of the source that are still to be prefetched, in bursts.
pub(super) struct Lines<'a, A> {
    prefetch: Prefetch<'a>,
    src: A,
    /// The tiles after this group's.
    ahead: Option<Walk<'a>>,
    /// The steps that this group has left, the bursts in each, and those left in this one.
    steps: usize,
    share: usize,
    due: usize,
    group: GroupRuns<'a, A>,
    bundle: Bundle,
}

impl<A: Address> Lines<'_, A> {
    /// Makes the next step's share due.
    #[inline]
    pub(super) fn start_step(&mut self) {
        if self.steps == 0 {
            let Prefetch { offsets, run_bytes, pitch_bytes, group_tiles, .. } = self.prefetch;
            let next = self.ahead.as_mut().and_then(|ahead| ahead.next_group(group_tiles));
            let Some(TileGroup { tiles, ends: [one, other] }) = next else { return };
            let first = self.src.moved(one.src.min(other.src));
            let bytes = one.src.abs_diff(other.src) + run_bytes;
            let most_bundle_runs = tuning::prefetch_bundle_runs(pitch_bytes, bytes);
            self.group = GroupRuns { first, later: offsets, bytes, most_bundle_runs };
            (self.steps, self.share) = (tiles, self.group.most_bursts().div_ceil(tiles));
        }
        (self.steps, self.due) = (self.steps - 1, self.share);
    }

    /// Prefetches a burst, and returns whether one was due.
    #[inline(always)]
    pub(super) fn burst<V: Vector>(&mut self) -> bool {
        let Some(lines) = self.next_burst() else { return false };
        for line in lines {
            V::prefetch(line, Cache::First);
        }
        true
    }

    #[inline(always)]
    pub(super) fn next_burst(&mut self) -> Option<[*const u8; BURST_LINES]> {
        self.due = self.due.checked_sub(1)?;
        if self.bundle.along_bytes >= self.bundle.end_bytes {
            self.bundle = self.group.next_bundle()?;
        }
        let along_bytes = self.bundle.along_bytes.min(self.bundle.last_bytes);
        self.bundle.along_bytes += self.bundle.step_bytes;
        Some(self.bundle.starts.map(|start| start.wrapping_add(along_bytes)))
    }
}

/// The source runs of a group that have not been started on.
struct GroupRuns<'a, A> {
    first: A,
    later: &'a [isize],
    bytes: usize,
    most_bundle_runs: usize,
}

impl<A: Address> GroupRuns<'_, A> {
    /// Enough bursts for them all, at any alignment.
    fn most_bursts(&self) -> usize {
        let (mut runs, mut bursts) = (self.later.len(), 0);
        for bundle_runs in (0..=self.most_bundle_runs.ilog2()).rev().map(|power| 1 << power) {
            let step_bytes = BURST_BYTES / bundle_runs;
            bursts += runs / bundle_runs * (self.bytes + LINE_BYTES - 1).div_ceil(step_bytes);
            runs %= bundle_runs;
        }
        bursts
    }

    #[inline(always)]
    fn next_bundle(&mut self) -> Option<Bundle> {
        let power = self.later.len().min(self.most_bundle_runs).checked_ilog2()?;
        let (runs, last) = (self.later.split_off(..1 << power)?, self.bytes - 1);
        let starts: [*const u8; _] = array::from_fn(|line| {
            let start = self.first.moved(runs[line & (runs.len() - 1)]).pointer().cast_const();
            start.wrapping_add(last.min((line >> power) * LINE_BYTES))
        });
        let skew_bytes = starts.iter().fold(0, |most, start| most.max(start.addr() % LINE_BYTES));
        let step_bytes = BURST_BYTES >> power;
        let last_bytes = last.saturating_sub(step_bytes - LINE_BYTES);
        Some(Bundle {
            starts,
            along_bytes: 0,
            step_bytes,
            last_bytes,
            end_bytes: skew_bytes + self.bytes,
        })
    }
}

/// One, two or four runs that are prefetched side by side. A burst takes as many lines of each.
struct Bundle {
    /// The lines of the first burst.
    starts: [*const u8; BURST_LINES],
    /// How far from those the next burst is, and how far from it the one after.
    along_bytes: usize,
    step_bytes: usize,
    /// The farthest that a burst can be, and stay within the runs.
    last_bytes: usize,
    /// The length of a run, with the part of a line that comes before it.
    end_bytes: usize,
}

impl Bundle {
    const EMPTY: Bundle = Bundle {
        starts: [ptr::null(); _],
        along_bytes: 0,
        step_bytes: 0,
        last_bytes: 0,
        end_bytes: 0,
    };
}

/// Prefetches a few bursts, if they are due, during a step that stores nothing to memory.
pub(super) struct Meanwhile<'a, 'b, A>(pub(super) &'a mut Lines<'b, A>);

impl<A: Address> VectorJob for Meanwhile<'_, '_, A> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        for _ in 0..tuning::CONVERSION_PREFETCH_LINES / BURST_LINES {
            self.0.burst::<V>();
        }
    }
}

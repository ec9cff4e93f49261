//! Prefetching the source of tiles that are a few steps ahead in the walk.
//!
//! The processor's own prefetcher follows only a few dozen runs, and stops at the end of each page.
//!
//! Memory serves a long run faster than a line or two of many, which is all that one tile has. So
//! tiles that carry on each other's runs are prefetched as a *group*, a few whole runs at each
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

use std::slice;

use super::address::Address;
use super::store::Lookahead;
use super::tiling::Tiling;
use super::walk::TileGroup;
use super::workspace::Workspace;
use crate::cpu::tuning;
use crate::cpu::vector::{LINE_BYTES, Vector, VectorJob};

/// What to prefetch, and when. The default is nothing.
#[derive(Default)]
pub(super) struct Prefetch<'a> {
    /// Where each source run of a tile starts.
    offsets: &'a [isize],
    run_bytes: usize,
    /// The most tiles in a group.
    pub(super) group_tiles: usize,
    /// How many tiles ahead of the one that is being moved.
    pub(super) lead_tiles: usize,
}

impl<'a> Prefetch<'a> {
    /// Nothing if a tile has too many lines, as it does when its elements lie far apart.
    pub(super) fn new(tiling: &Tiling, workspace: &mut Workspace<'a>) -> Option<Self> {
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
                tuning::PREFETCH_RUN_BYTES / runs.bytes
            }
        });
        let group_tiles = group_tiles.clamp(1, runs.count);
        let lead_tiles = tuning::PREFETCH_LEAD_BYTES.div_ceil(lines * LINE_BYTES);
        Some(Prefetch {
            offsets: workspace.src_offsets(&tiling.tile.between(&runs), runs.start)?,
            run_bytes: runs.bytes,
            group_tiles,
            lead_tiles: lead_tiles + group_tiles - 1,
        })
    }

    /// One step's share of a group, if there is one, in the array whose first element is at `src`.
    #[inline]
    pub(super) fn lines<A: Address>(&self, src: A, group: Option<TileGroup>) -> Lines<'a, A> {
        let (offsets, span) =
            group.map_or((&[][..], 0..0), |TileGroup { step, steps, src_offsets }| {
                let share = |step: usize| step * self.offsets.len() / steps;
                (&self.offsets[share(step)..share(step + 1)], src_offsets)
            });
        Lines {
            first: src.moved(span.start),
            offsets: offsets.iter(),
            run_bytes: span.len() + self.run_bytes,
            line: std::ptr::null(),
            left: 0,
        }
    }
}

/// Lines of the source that are still to be prefetched.
pub(super) struct Lines<'a, A> {
    first: A,
    /// The runs that have not been started.
    offsets: slice::Iter<'a, isize>,
    run_bytes: usize,
    /// The next line of the run that has been started, and how many it has left.
    line: *const u8,
    left: usize,
}

impl<A: Address> Iterator for Lines<'_, A> {
    type Item = *const u8;

    #[inline(always)]
    fn next(&mut self) -> Option<*const u8> {
        if self.left == 0 {
            self.line = self.first.moved(*self.offsets.next()?).pointer();
            self.left = (self.line.addr() % LINE_BYTES + self.run_bytes).div_ceil(LINE_BYTES);
        }
        let line = self.line;
        (self.line, self.left) = (line.wrapping_add(LINE_BYTES), self.left - 1);
        Some(line)
    }
}

impl<A: Address> Lookahead for Lines<'_, A> {
    #[inline(always)]
    fn next_line<V: Vector>(&mut self) {
        if let Some(line) = self.next() {
            V::prefetch(line);
        }
    }
}

impl<A: Address> VectorJob for Lines<'_, A> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        for line in self {
            V::prefetch(line);
        }
    }
}

/// The next few of some lines: as many as the processor can wait for at once.
pub(super) struct Burst<'a, 'b, A>(pub(super) &'a mut Lines<'b, A>);

impl<A: Address> VectorJob for Burst<'_, '_, A> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        for _ in 0..tuning::PREFETCH_BURST_LINES {
            self.0.next_line::<V>();
        }
    }
}

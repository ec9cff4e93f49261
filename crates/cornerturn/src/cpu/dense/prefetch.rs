//! Prefetching the source lines of a tile that is a few steps ahead in the walk.
//!
//! The processor's own prefetcher follows only a few dozen runs, and stops at the end of each page.

use super::address::Address;
use super::store::Lookahead;
use super::tile::{Axes, indices};
use super::tiling::Tiling;
use super::workspace::Workspace;
use crate::axis::Axis;
use crate::cpu::tuning;
use crate::cpu::vector::{LINE_BYTES, Vector, VectorJob};

/// What to prefetch, and when. The default is nothing.
#[derive(Default)]
pub(super) struct Prefetch<'a> {
    /// An offset into each source line of a tile.
    offsets: &'a [isize],
    /// How many tiles ahead of the one that is being moved.
    pub(super) lead_tiles: usize,
}

impl<'a> Prefetch<'a> {
    /// Nothing if a tile has too many lines, as it does when its elements lie far apart.
    pub(super) fn new(tiling: &Tiling, workspace: &mut Workspace<'a>) -> Option<Self> {
        let runs = tiling.tile.src_runs(LINE_BYTES);
        // A run seldom starts on a line, and so ends in one line more. That line is left to the
        // next tile if it carries on a long run, because it then starts there.
        let is_carried_on = tiling.cuts.first().is_some_and(|cut| {
            let stride_bytes = cut.axis.src_stride_bytes.unsigned_abs();
            stride_bytes * cut.extent <= runs.bytes + LINE_BYTES
                && stride_bytes.saturating_mul(cut.axis.len) >= tuning::LONG_RUN_BYTES
        });
        let len = runs.bytes.div_ceil(LINE_BYTES) + usize::from(!is_carried_on);
        let lines = Axis { len, src_stride_bytes: LINE_BYTES as isize, dst_stride_bytes: 0 };
        let axes: Axes = [lines].into_iter().chain(tiling.tile.between(&runs)).collect();
        if indices(&axes) > tuning::MOST_PREFETCHED_LINES {
            return None;
        }
        let offsets = workspace.src_offsets(&axes, runs.start)?;
        if !is_carried_on {
            for run in offsets.chunks_exact_mut(len) {
                run[len - 1] = run[0] + runs.bytes as isize - 1;
            }
        }
        let lead_tiles = tuning::PREFETCH_LEAD_BYTES.div_ceil(offsets.len() * LINE_BYTES);
        Some(Prefetch { offsets, lead_tiles: lead_tiles.max(tuning::PREFETCH_LEAD_TILES) })
    }

    /// The lines of the tile whose first element is at this offset from `src`, if there is such a
    /// tile.
    #[inline]
    pub(super) fn lines<A: Address>(&self, src: A, offset: Option<isize>) -> Lines<'a, A> {
        let offsets = if offset.is_some() { self.offsets } else { &[] };
        Lines { first: src.moved(offset.unwrap_or(0)), offsets: offsets.iter() }
    }
}

/// Lines of the source that are still to be prefetched.
pub(super) struct Lines<'a, A> {
    first: A,
    offsets: std::slice::Iter<'a, isize>,
}

impl<A: Address> Lookahead for Lines<'_, A> {
    #[inline(always)]
    fn next_line<V: Vector>(&mut self) {
        if let Some(&offset) = self.offsets.next() {
            V::prefetch(self.first.moved(offset).pointer());
        }
    }
}

impl<A: Address> VectorJob for Lines<'_, A> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        for &offset in self.offsets {
            V::prefetch(self.first.moved(offset).pointer());
        }
    }
}

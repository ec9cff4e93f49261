//! The pass over segments: each moves once, along the chains and cycles of their permutation.
//!
//! Chains mark the segments that they free, so that only the few others are searched for cycles.

use std::iter::{from_fn, once};
use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering};

use super::crew::Crew;
use super::rectangles::Places;
use crate::cpu::copier::{Cold, Run, copy_runs};
use crate::cpu::tuning::{CHAINS_AT_ONCE, SEARCHED_AT_ONCE};
use crate::in_place::Direction;

/// A bit for each segment. Two threads may lose each other's marks, which costs only a search, and
/// spares each a locked instruction that would wait for all its stores.
struct Marks<'a>(&'a [AtomicU8]);

impl Marks<'_> {
    fn set(&self, segment: usize) {
        let byte = &self.0[segment / 8];
        byte.store(byte.load(Ordering::Relaxed) | 1 << (segment % 8), Ordering::Relaxed);
    }

    fn has(&self, segment: usize) -> bool {
        self.0[segment / 8].load(Ordering::Relaxed) >> (segment % 8) & 1 == 1
    }
}

/// The moves of some bytes of each segment from `start` on, each with the place that it frees. A
/// cycle ends by reading `spare`.
fn moves(
    places: &Places,
    start: usize,
    slice: Range<usize>,
    spare: *mut u8,
) -> impl Iterator<Item = (usize, Run)> {
    let mut next = Some(start);
    from_fn(move || {
        let (to, from) = next.and_then(|to| Some((to, places.segments.source_of(to)?)))?;
        next = Some(from).filter(|&from| from != start);
        let at = |place| places.address(place).wrapping_add(slice.start);
        Some((from, Run { from: next.map_or(spare, at), to: at(to), bytes: slice.len() }))
    })
}

/// Moves the cuts to the scratch, where a pass over bands would have left them.
///
/// # Safety
///
/// The places are the crew's alone.
pub(super) unsafe fn park_cuts(crew: &Crew, places: &Places) {
    crew.share(places.segments.first_seam, CHAINS_AT_ONCE, |_, groups| {
        let (at, bytes) = (|place| places.address(place), places.segment_bytes);
        let runs =
            groups.map(|group| Run { from: at(places.segments.cut(group)), to: at(group), bytes });
        // SAFETY: each group has its own cut, and its own place in the scratch.
        unsafe { copy_runs(crew.level, Cold::From, runs) }
    });
}

/// Moves every segment between its slot and its own place.
///
/// # Safety
///
/// The places are the crew's alone.
pub(super) unsafe fn permute(crew: &Crew, places: &Places) {
    let segments = &places.segments;
    let count = segments.end - segments.first_segment;
    // SAFETY: there is a bit for each segment.
    let freed = Marks(unsafe {
        places.marks.0.write_bytes(0, count.div_ceil(8));
        std::slice::from_raw_parts(places.marks.0.cast(), count.div_ceil(8))
    });

    let ends = segments.ends().into_iter().filter(|end| !end.is_empty()).map(|end| {
        let (seam, within) = segments.waiting_place(end.start);
        let (own, waiting) =
            (places.matrix.at(end.start), places.address(seam).wrapping_add(within));
        let (from, to) =
            if segments.direction == Direction::ToSlots { (own, waiting) } else { (waiting, own) };
        Run { from, to, bytes: end.len() }
    });
    // SAFETY: the ends are within the matrix, and their seams within the scratch.
    unsafe { copy_runs(crew.level, Cold::From, ends) };

    // An element that is wider than a tile moves a slice at a time.
    let slices = places.segment_bytes.div_ceil(places.tile_bytes);
    let slice = |index: usize| {
        index * places.tile_bytes..places.segment_bytes.min((index + 1) * places.tile_bytes)
    };
    crew.share(
        segments.chain_starts() * slices,
        CHAINS_AT_ONCE.div_ceil(slices),
        |thread, share| {
            let starts = share
                .filter_map(|index| Some((segments.chain_start(index / slices)?, index % slices)));
            let moves = starts.flat_map(|(start, index)| {
                moves(places, start, slice(index), places.stage(thread))
            });
            let runs = moves.map(|(from, run)| {
                if let Some(segment) = from.checked_sub(segments.first_segment) {
                    freed.set(segment);
                }
                run
            });
            // SAFETY: every place is in one chain or cycle, and each slice of that is one thread's.
            unsafe { copy_runs(crew.level, Cold::From, runs) }
        },
    );
    crew.share(count * slices, SEARCHED_AT_ONCE.div_ceil(slices * slices), |thread, share| {
        let spare = places.stage(thread);
        let left = share.filter(|index| !freed.has(index / slices));
        let left =
            left.map(|index| (segments.first_segment + index / slices, slice(index % slices)));
        let runs = left.filter(|&(segment, _)| segments.leads_cycle(segment)).flat_map(
            |(leader, slice)| {
                let from = places.address(leader).wrapping_add(slice.start);
                let save = Run { from, to: spare, bytes: slice.len() };
                once(save).chain(moves(places, leader, slice, spare).map(|(_, run)| run))
            },
        );
        // SAFETY: as above, and a slice fits the thread's stage.
        unsafe { copy_runs(crew.level, Cold::From, runs) }
    });
}

//! The pass over segments: each moves once, along the chains and cycles of their permutation.
//!
//! ```text
//!  chain    a free place  <--  segment  <--  segment  <--  ..  <--  a place that stays empty
//!  cycle    its lowest segment  <--  segment  <--  ..  <--  a copy of its lowest segment
//! ```
//!
//! Chains reach nearly every segment, and mark those that they move. Only the few others are then
//! searched for cycles.

use std::iter::{from_fn, once};
use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering};

use arrayvec::ArrayVec;

use super::memory::RectangleMemory;
use super::sizes::Direction;
use crate::cpu::copier::{RunCopy, copy_runs};
use crate::cpu::runner::Supported;
use crate::cpu::threads::Team;
use crate::cpu::tuning::{CHAINS_AT_ONCE, MARKED_AT_ONCE, SEARCHED_AT_ONCE};
use crate::cpu::valid::Valid;

/// Copies the cuts to the scratch, where a pass over bands would have left them.
pub(super) fn save_cuts(level: Supported, team: &mut Team, memory: &Valid<RectangleMemory>) {
    let memory = &**memory;
    let (segments, bytes) = (&memory.segments, memory.sizes.segment_bytes);
    team.share(memory.threads, segments.first_seam, CHAINS_AT_ONCE, |_, groups| {
        let copies = groups.map(|group| RunCopy {
            from: memory.address(segments.cut(group)),
            to: memory.address(group),
            bytes,
        });
        // SAFETY: each group has its own cut in the matrix, and its own place in the scratch.
        unsafe { copy_runs(level, copies) }
    });
}

/// Moves every segment between its slot and its own place.
pub(super) fn move_segments(level: Supported, team: &mut Team, memory: &Valid<RectangleMemory>) {
    move_ends(level, memory);
    let memory = &**memory;
    let RectangleMemory { segments, threads, tile_bytes, .. } = *memory;
    let (count, segment_bytes) =
        (segments.end - segments.first_segment, memory.sizes.segment_bytes);
    // SAFETY: valid memory has a bit for each segment here, which nothing else uses. The bytes are
    // initialised before they are borrowed.
    let moved = SegmentMarks(unsafe {
        memory.marks.0.write_bytes(0, count.div_ceil(8));
        std::slice::from_raw_parts(memory.marks.0.cast(), count.div_ceil(8))
    });

    // A cycle keeps one segment in its thread's scratch. So elements that are wider than a tile are
    // cut into slices, and each slice goes round by itself.
    let slices = segment_bytes.div_ceil(tile_bytes);
    let slice = |index: usize| index * tile_bytes..segment_bytes.min((index + 1) * tile_bytes);

    let (chains, at_once) = (segments.chain_starts() * slices, CHAINS_AT_ONCE.div_ceil(slices));
    team.share(threads, chains, at_once, |seat, indices| {
        let saved = memory.thread_scratch(seat.number);
        let starts = indices
            .filter_map(|index| Some((segments.chain_start(index / slices)?, index % slices)));
        let moves = starts.flat_map(|(start, index)| follow(memory, start, slice(index), saved));
        let mut unmarked = ArrayVec::<usize, MARKED_AT_ONCE>::new();
        let copies = moves.map(|(from, copy)| {
            if let Some(segment) = from.checked_sub(segments.first_segment) {
                unmarked.push(segment);
            }
            if unmarked.is_full() {
                moved.set_all(unmarked.drain(..));
            }
            copy
        });
        // SAFETY: no place is in two chains, and only this thread claimed this slice of each.
        unsafe { copy_runs(level, copies) };
        moved.set_all(unmarked);
    });

    let at_once = SEARCHED_AT_ONCE.div_ceil(slices * slices);
    team.share(threads, count * slices, at_once, |seat, indices| {
        let saved = memory.thread_scratch(seat.number);
        let leaders = indices
            .filter(|index| !moved.has(index / slices))
            .map(|index| (segments.first_segment + index / slices, slice(index % slices)))
            .filter(|&(segment, _)| segments.leads_cycle(segment));
        let copies = leaders.flat_map(|(leader, slice)| {
            let from = memory.address(leader).wrapping_add(slice.start);
            let save = RunCopy { from, to: saved, bytes: slice.len() };
            once(save).chain(follow(memory, leader, slice, saved).map(|(_, copy)| copy))
        });
        // SAFETY: each cycle has one leader, and only this thread claimed this slice of it. A slice
        // is at most a tile, and so fits the thread's scratch.
        unsafe { copy_runs(level, copies) }
    });
}

/// Moves the bytes before the matrix's first whole segment and after its last, which wait in seams.
fn move_ends(level: Supported, memory: &Valid<RectangleMemory>) {
    let segments = &memory.segments;
    let copies = segments.ends().into_iter().filter(|end| !end.is_empty()).map(|end| {
        let (seam, within) = segments.waiting_place(end.start);
        let (from, to) = (memory.matrix.at(end.start), memory.address(seam).wrapping_add(within));
        let to_seam = RunCopy { from, to, bytes: end.len() };
        if segments.direction == Direction::ToSlots { to_seam } else { to_seam.reversed() }
    });
    // SAFETY: the ends are within the valid matrix, and their seams within its scratch.
    unsafe { copy_runs(level, copies) };
}

/// The copies that move one slice of each segment of the chain or cycle from `start` on, each with
/// the place that it frees. A cycle has overwritten its start by the end, and reads `saved`
/// instead.
fn follow(
    memory: &RectangleMemory,
    start: usize,
    slice: Range<usize>,
    saved: *mut u8,
) -> impl Iterator<Item = (usize, RunCopy)> {
    let mut next = Some(start);
    from_fn(move || {
        let (to, from) = next.and_then(|to| Some((to, memory.segments.source_of(to)?)))?;
        next = Some(from).filter(|&from| from != start);
        let at = |place| memory.address(place).wrapping_add(slice.start);
        Some((from, RunCopy { from: next.map_or(saved, at), to: at(to), bytes: slice.len() }))
    })
}

/// A bit for each segment, set once a chain has moved it.
///
/// Two threads that set bits of one byte may lose each other's. That only costs a needless search,
/// whereas a locked instruction would have to wait for all the thread's earlier stores.
struct SegmentMarks<'a>(&'a [AtomicU8]);

impl SegmentMarks<'_> {
    /// Marks are scattered, so setting many together lets their misses of the cache overlap.
    fn set_all(&self, segments: impl IntoIterator<Item = usize>) {
        for segment in segments {
            let byte = &self.0[segment / 8];
            byte.store(byte.load(Ordering::Relaxed) | 1 << (segment % 8), Ordering::Relaxed);
        }
    }

    fn has(&self, segment: usize) -> bool {
        self.0[segment / 8].load(Ordering::Relaxed) >> (segment % 8) & 1 == 1
    }
}

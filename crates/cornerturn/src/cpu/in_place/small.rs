//! Pieces that fit the cache: each group of them is copied out, and permuted on its way back.

use super::crew::{Address, Crew};
use super::round_trip::RoundTrip;
use crate::cpu::tuning;
use crate::in_place::Pieces;

/// How a step's pieces are grouped and shared.
#[derive(Clone, Debug)]
pub(super) struct Small {
    pieces: Pieces,
    /// The pieces in a full group.
    size: usize,
    /// The threads that each take whole groups.
    side_by_side: usize,
}

impl Small {
    pub(super) fn new(pieces: &Pieces, threads: usize, room_bytes: usize) -> Small {
        let size = (tuning::SMALL_GROUP_BYTES / pieces.bytes()).clamp(1, pieces.most_in_group());
        let most = pieces.groups(size).min(room_bytes / (size * pieces.bytes()));
        Small { pieces: pieces.clone(), size, side_by_side: threads.min(most).max(1) }
    }

    pub(super) fn scratch_bytes(&self) -> usize {
        self.side_by_side * self.size * self.pieces.bytes()
    }

    /// # Safety
    ///
    /// The array and the scratch are large enough, apart, and the crew's alone.
    pub(super) unsafe fn run(&self, crew: &Crew, array: Address, scratch: Address) {
        let Small { pieces, size, side_by_side } = self;
        // Only a lone group is shared. Otherwise every thread of the pool might come to keep a
        // buffer.
        let threads = if pieces.groups(*size) == 1 { crew.threads } else { 1 };
        let abreast = Crew { threads: *side_by_side, ..*crew };
        abreast.share(pieces.groups(*size), 1, |thread, groups| {
            let own = scratch.at(thread * size * pieces.bytes());
            let mut trip = RoundTrip::new(crew, threads, |count| pieces.through_scratch(count));
            for (offset, count) in groups.map(|index| pieces.group(*size, index)) {
                // SAFETY: the caller's promise. Each group and each part of the scratch has one
                // thread.
                unsafe { trip.run(array.at(offset), count, own) };
            }
        });
    }
}

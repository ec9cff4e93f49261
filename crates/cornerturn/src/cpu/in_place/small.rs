//! Subarrays that fit the cache: each group of them is copied out, and permuted on its way back.

use super::crew::{Address, Crew};
use super::round_trip::RoundTrip;
use crate::cpu::tuning;
use crate::in_place::Subarrays;

/// How a step's subarrays are grouped and shared.
#[derive(Clone, Debug)]
pub(super) struct Small {
    subarrays: Subarrays,
    /// The subarrays in a full group.
    size: usize,
    /// The threads that each take whole groups.
    side_by_side: usize,
}

impl Small {
    pub(super) fn new(subarrays: &Subarrays, threads: usize, room_bytes: usize) -> Small {
        let size =
            (tuning::SMALL_GROUP_BYTES / subarrays.bytes()).clamp(1, subarrays.most_in_group());
        let most = subarrays.groups(size).min(room_bytes / (size * subarrays.bytes()));
        Small { subarrays: subarrays.clone(), size, side_by_side: threads.min(most).max(1) }
    }

    pub(super) fn scratch_bytes(&self) -> usize {
        self.side_by_side * self.size * self.subarrays.bytes()
    }

    /// # Safety
    ///
    /// The array and the scratch are large enough, apart, and the crew's alone.
    pub(super) unsafe fn run(&self, crew: &Crew, array: Address, scratch: Address) {
        let Small { subarrays, size, side_by_side } = self;
        // Only a lone group is shared. Otherwise every thread of the pool might come to keep a
        // buffer.
        let threads = if subarrays.groups(*size) == 1 { crew.threads } else { 1 };
        let abreast = Crew { threads: *side_by_side, ..*crew };
        abreast.share(subarrays.groups(*size), 1, |thread, groups| {
            let own = scratch.at(thread * size * subarrays.bytes());
            let mut trip = RoundTrip::new(crew, threads, |count| subarrays.through_scratch(count));
            for (offset, count) in groups.map(|index| subarrays.group(*size, index)) {
                // SAFETY: the caller's promise. Each group and each part of the scratch has one
                // thread.
                unsafe { trip.run(array.at(offset), count, own) };
            }
        });
    }
}

//! Subarrays that fit the cache: each group of them makes a round trip through the scratch.

use super::address::SharedAddress;
use super::round_trip::RoundTrip;
use crate::cpu::runner::Supported;
use crate::cpu::threads::{Team, WorkerSet};
use crate::cpu::tuning;
use crate::in_place::Subarrays;

/// How a step's subarrays are grouped, and shared among threads.
#[derive(Clone, Debug)]
pub(super) struct SmallSubarrays {
    subarrays: Subarrays,
    /// The subarrays in a full group.
    group_len: usize,
    trip: RoundTrip,
    threads: usize,
}

impl SmallSubarrays {
    /// Plans for one thread.
    pub(super) fn new(level: Supported, subarrays: &Subarrays) -> Self {
        let row_len = subarrays.most_in_group();
        let group_len = (tuning::SMALL_GROUP_BYTES / subarrays.bytes()).clamp(1, row_len);
        let forms = |count| subarrays.through_scratch(count).map(|layout| layout.form().clone());
        let trip = RoundTrip::new(level, row_len, group_len, forms);
        SmallSubarrays { subarrays: subarrays.clone(), group_len, trip, threads: 1 }
    }

    /// Plans for up to `threads`, or for as many as have their scratch within `room_bytes`.
    pub(super) fn fit(&mut self, threads: usize, room_bytes: usize) {
        self.threads = match self.groups() {
            1 => threads,
            groups => threads.min(groups).min(room_bytes / self.group_bytes()).max(1),
        };
    }

    fn groups(&self) -> usize {
        self.subarrays.groups(self.group_len)
    }

    fn group_bytes(&self) -> usize {
        self.group_len * self.subarrays.bytes()
    }

    pub(super) fn threads(&self) -> usize {
        self.threads
    }

    /// Each thread takes whole groups and has room for one, unless all share a lone group.
    pub(super) fn scratch_bytes(&self) -> usize {
        self.threads.min(self.groups()) * self.group_bytes()
    }

    pub(super) fn staging_bytes(&self) -> usize {
        self.trip.staging_bytes()
    }

    /// # Safety
    ///
    /// The array holds the subarrays, and the scratch has [`SmallSubarrays::scratch_bytes`]. Both
    /// are the team's alone, and they do not overlap.
    pub(super) unsafe fn run(&self, team: &mut Team, array: SharedAddress, scratch: SharedAddress) {
        let threads = team.staged_threads(self.threads, self.staging_bytes());
        if self.groups() == 1 {
            let mut all = WorkerSet::Team(team, threads);
            // SAFETY: the one group is full and starts the array, and the scratch has room for it.
            return unsafe { self.trip.run(array.0, self.group_len, scratch.0, &mut all) };
        }
        team.share(threads, self.groups(), 1, |seat, groups| {
            let own_scratch = scratch.at(seat.number * self.group_bytes());
            let mut alone = WorkerSet::Alone(seat.staging);
            for (offset, count) in groups.map(|index| self.subarrays.group(self.group_len, index)) {
                // SAFETY: only this thread claimed the group, and only it has this seat's part of
                // the scratch, which is a full group long.
                unsafe { self.trip.run(array.at(offset), count, own_scratch, &mut alone) };
            }
        });
    }
}

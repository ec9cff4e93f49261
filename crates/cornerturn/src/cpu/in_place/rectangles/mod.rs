//! Large rectangles, one after another, each in the two passes that `docs/in-place.md` describes.
//!
//! ```text
//!                 bands                 chains
//!  short rows  <--------->  slots  <------------->  segments of long rows
//! ```
//!
//! A tall matrix goes from left to right, and a wide one from right to left. Elements that are wide
//! enough to be segments need only the chains.

mod bands;
mod chains;
mod memory;
mod segments;
mod sizes;

use super::address::SharedAddress;
use crate::cpu::runner::Supported;
use crate::cpu::threads::Team;
use crate::cpu::valid::Valid;
use crate::in_place::{Limits, Rectangle, Subarrays, most_scratch_bytes};
use memory::{RectangleMemory, ScratchSizes};
use sizes::{Direction, Sizes};

/// How a step's matrices are done.
#[derive(Clone, Debug)]
pub(super) struct Rectangles {
    subarrays: Subarrays,
    scratch: ScratchSizes,
}

impl Rectangles {
    /// Plans for one thread, with all the scratch that the matrix is allowed.
    pub(super) fn new(subarrays: &Subarrays, matrix: Rectangle, limits: &Limits) -> Self {
        let room_bytes = most_scratch_bytes(subarrays.bytes());
        let scratch = ScratchSizes::fit(matrix, limits, 1, room_bytes, room_bytes);
        Rectangles { subarrays: subarrays.clone(), scratch }
    }

    /// Plans again, as [`ScratchSizes::fit`] does.
    pub(super) fn fit(
        &mut self,
        limits: &Limits,
        threads: usize,
        threads_room_bytes: usize,
        room_bytes: usize,
    ) {
        let matrix = self.sizes().matrix;
        self.scratch = ScratchSizes::fit(matrix, limits, threads, threads_room_bytes, room_bytes);
    }

    pub(super) fn sizes(&self) -> &Sizes {
        &self.scratch.sizes
    }

    pub(super) fn threads(&self) -> usize {
        self.scratch.threads
    }

    pub(super) fn scratch_bytes(&self) -> usize {
        self.scratch.bytes()
    }

    /// # Safety
    ///
    /// The array holds the subarrays, and the scratch has [`Rectangles::scratch_bytes`]. Both are
    /// the team's alone, and they do not overlap.
    pub(super) unsafe fn run(
        &self,
        level: Supported,
        team: &mut Team,
        array: SharedAddress,
        scratch: SharedAddress,
    ) {
        if self.sizes().has_bands() {
            // SAFETY: the threads' parts are the start of the scratch. They must be initialised,
            // because the writer also loads the bytes around each run.
            unsafe { scratch.0.write_bytes(0, self.scratch.places_start()) };
        }
        for index in 0..self.subarrays.groups(1) {
            let matrix = SharedAddress(array.at(self.subarrays.group(1, index).0));
            // SAFETY: each subarray is one matrix of the planned size, and the scratch is enough.
            // The passes below are in the order that its direction needs.
            let memory =
                &unsafe { Valid::new(RectangleMemory::new(self.scratch, matrix, scratch)) };
            if memory.segments.direction == Direction::ToSlots {
                chains::move_segments(level, team, memory);
                bands::transpose(level, team, memory);
            } else if memory.sizes.has_bands() {
                bands::transpose(level, team, memory);
                chains::move_segments(level, team, memory);
            } else {
                chains::save_cuts(level, team, memory);
                chains::move_segments(level, team, memory);
            }
        }
    }
}

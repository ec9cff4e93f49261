//! Large rectangles, one after another: the order of the two passes, and the memory that they
//! share.

use super::bands::{self, stage_bytes};
use super::chains;
use super::crew::{Address, Crew};
use crate::cpu::tuning::BAND_TILE_BYTES;
use crate::in_place::{Direction, Limits, Rectangle, Segments, Sizes, Subarrays};

/// How a step's matrices are done. The scratch holds the stages, the places and the marks.
#[derive(Clone, Debug)]
pub(super) struct Rectangles {
    subarrays: Subarrays,
    pub(super) sizes: Sizes,
    pub(super) threads: usize,
    tile_bytes: usize,
}

impl Rectangles {
    /// For up to `threads`, with scratch within `room_bytes`, of which stages may take
    /// `share_bytes`.
    pub(super) fn new(
        subarrays: &Subarrays,
        matrix: Rectangle,
        limits: &Limits,
        threads: usize,
        [share_bytes, room_bytes]: [usize; 2],
    ) -> Self {
        let [large, small] = BAND_TILE_BYTES;
        let tile_bytes = if threads * stage_bytes(large) <= share_bytes { large } else { small };
        let threads = threads.min(share_bytes / stage_bytes(tile_bytes));
        let sizes = Sizes::fit(matrix, limits, room_bytes - threads * stage_bytes(tile_bytes), 1);
        Rectangles { subarrays: subarrays.clone(), sizes, threads, tile_bytes }
    }

    pub(super) fn scratch_bytes(&self) -> usize {
        self.threads * stage_bytes(self.tile_bytes)
            + self.sizes.scratch_bytes()
            + self.sizes.marks_bytes(1)
    }

    /// # Safety
    ///
    /// The array and the scratch are large enough, apart, and the crew's alone, and it has no more
    /// threads than were planned for.
    pub(super) unsafe fn run(&self, crew: &Crew, array: Address, scratch: Address) {
        let &Rectangles { ref subarrays, ref sizes, threads, tile_bytes } = self;
        for index in 0..subarrays.groups(1) {
            let (matrix, held) = (
                Address(array.at(subarrays.group(1, index).0)),
                Address(scratch.at(threads * stage_bytes(tile_bytes))),
            );
            let places = &Places {
                segments: Segments::new(sizes, matrix.0.addr() as u64),
                segment_bytes: sizes.segment_bytes,
                matrix,
                held,
                stages: scratch,
                tile_bytes,
                marks: Address(held.at(sizes.scratch_bytes())),
            };
            // SAFETY: the caller's promise.
            unsafe {
                if places.segments.direction == Direction::ToSlots {
                    chains::permute(crew, places);
                    bands::transpose(crew, sizes, places);
                    continue;
                } else if sizes.has_bands() {
                    bands::transpose(crew, sizes, places);
                } else {
                    chains::park_cuts(crew, places);
                }
                chains::permute(crew, places);
            }
        }
    }
}

/// The memory of one matrix's transpose.
pub(super) struct Places {
    pub(super) segments: Segments,
    pub(super) segment_bytes: usize,
    pub(super) matrix: Address,
    /// The places that are in the scratch.
    held: Address,
    stages: Address,
    /// What the tile in each stage may hold.
    pub(super) tile_bytes: usize,
    /// A bit for each segment.
    pub(super) marks: Address,
}

impl Places {
    pub(super) fn address(&self, place: usize) -> *mut u8 {
        match place.checked_sub(self.segments.first_segment) {
            None => self.held.at(place * self.segment_bytes),
            Some(segment) => self.matrix.at(self.segments.head + segment * self.segment_bytes),
        }
    }

    /// A thread's stage.
    pub(super) fn stage(&self, thread: usize) -> *mut u8 {
        self.stages.at(thread * stage_bytes(self.tile_bytes))
    }
}

//! Where the parts of a rectangle's scratch are, and the address of each place.
//!
//! ```text
//!  | thread 0 | thread 1 | .. | cuts, seams and the first slots | marks |
//! ```

use super::segments::Segments;
use super::sizes::Sizes;
use crate::cpu::in_place::address::SharedAddress;
use crate::cpu::tuning::{BAND_PADDED_FROM_BYTES, BAND_TILE_BYTES, BAND_TILE_LONG_ROWS};
use crate::cpu::vector::LINE_BYTES;
use crate::in_place::{Limits, Rectangle};

/// A thread's own part of the scratch. It holds a tile as long rows, and again as short rows,
/// with a spare line at each end.
pub(super) const fn thread_scratch_bytes(tile_bytes: usize) -> usize {
    // Padding adds less than two lines to a short row. These bounds keep that within half the tile.
    const { assert!(BAND_PADDED_FROM_BYTES >= 4 * LINE_BYTES && BAND_TILE_LONG_ROWS >= 4 * LINE_BYTES) };
    2 * tile_bytes + tile_bytes / 2 + 2 * LINE_BYTES
}

/// What decides the size of each part.
#[derive(Clone, Copy, Debug)]
pub(super) struct ScratchSizes {
    pub(super) sizes: Sizes,
    pub(super) threads: usize,
    /// The most that a tile of a band holds.
    pub(super) tile_bytes: usize,
}

impl ScratchSizes {
    /// For up to `threads`, within `room_bytes` in all, of which the threads' own parts may take
    /// `threads_room_bytes`.
    pub(super) fn fit(
        matrix: Rectangle,
        limits: &Limits,
        threads: usize,
        threads_room_bytes: usize,
        room_bytes: usize,
    ) -> Self {
        let [large, small] = BAND_TILE_BYTES;
        let has_room_for_large = threads * thread_scratch_bytes(large) <= threads_room_bytes;
        let tile_bytes = if has_room_for_large { large } else { small };
        let threads = threads.min(threads_room_bytes / thread_scratch_bytes(tile_bytes));
        let room_bytes = room_bytes - threads * thread_scratch_bytes(tile_bytes);
        ScratchSizes { sizes: Sizes::fit(matrix, limits, room_bytes), threads, tile_bytes }
    }

    pub(super) fn places_start(&self) -> usize {
        self.threads * thread_scratch_bytes(self.tile_bytes)
    }

    fn marks_start(&self) -> usize {
        self.places_start() + self.sizes.scratch_bytes()
    }

    pub(super) fn bytes(&self) -> usize {
        self.marks_start() + self.sizes.marks_bytes()
    }
}

/// The memory of one matrix's transpose.
///
/// It is [`Valid`](crate::cpu::valid::Valid) if the matrix and the scratch have the sizes that it
/// was made with, do not overlap, and are used only by this thread and the team that it leads.
/// Its passes are made once each and in order, since the second reads scratch that the first wrote.
pub(super) struct RectangleMemory {
    pub(super) sizes: Sizes,
    pub(super) segments: Segments,
    /// The threads that have a part of the scratch.
    pub(super) threads: usize,
    pub(super) tile_bytes: usize,
    pub(super) matrix: SharedAddress,
    scratch: SharedAddress,
    /// The first of the places that are in the scratch.
    scratch_places: SharedAddress,
    /// A bit for each segment.
    pub(super) marks: SharedAddress,
}

impl RectangleMemory {
    pub(super) fn new(
        planned: ScratchSizes,
        matrix: SharedAddress,
        scratch: SharedAddress,
    ) -> Self {
        let ScratchSizes { sizes, threads, tile_bytes } = planned;
        RectangleMemory {
            sizes,
            segments: Segments::new(&sizes, matrix.0.addr() as u64),
            threads,
            tile_bytes,
            matrix,
            scratch,
            scratch_places: SharedAddress(scratch.at(planned.places_start())),
            marks: SharedAddress(scratch.at(planned.marks_start())),
        }
    }

    /// The address of a place, as [`Segments`] numbers them.
    pub(super) fn address(&self, place: usize) -> *mut u8 {
        let segment_bytes = self.sizes.segment_bytes;
        match place.checked_sub(self.segments.first_segment) {
            None => self.scratch_places.at(place * segment_bytes),
            Some(segment) => self.matrix.at(self.segments.head + segment * segment_bytes),
        }
    }

    /// The part of the scratch for the thread in this seat, after its first spare line.
    pub(super) fn thread_scratch(&self, seat: usize) -> *mut u8 {
        self.scratch.at(seat * thread_scratch_bytes(self.tile_bytes) + LINE_BYTES)
    }
}

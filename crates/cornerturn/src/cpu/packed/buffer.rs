//! How a tile lies in the staging buffer: as records, and again as planes.
//!
//! ```text
//!  | spare | records | spare | zeros | plane 0 | plane 1 | .. | spare | the writer's memory |
//! ```
//!
//! Each starts on a line. The spare room lets the vectors at the ends of a run overhang it.

use std::marker::PhantomData;

use crate::cpu::staging::{StagingBuffer, spread_pitch_bytes};
use crate::cpu::valid::Valid;
use crate::cpu::vector::LINE_BYTES;

/// Room for one tile. It is [`Valid`] if that memory is this thread's, and laid out as above.
pub(super) struct TileBuffer<'a> {
    pub(super) records: *mut u8,
    /// How many records there is room for, each with two lines more. It is a multiple of 64.
    pub(super) most_records: usize,
    /// A plane that stands in for the long rows that only pad the short ones.
    pub(super) zeros: *mut u8,
    pub(super) plane_pitch_bytes: usize,
    staging: PhantomData<&'a mut [u8]>,
}

impl<'a> TileBuffer<'a> {
    /// For the planes of this many records of this length, and for `at_once` of the records.
    /// It comes with `extra_bytes` that start on a line. There is none if memory has run out.
    pub(super) fn new(
        staging: &'a mut StagingBuffer,
        [record_bytes, records]: [usize; 2],
        at_once: usize,
        extra_bytes: usize,
    ) -> Option<(Valid<Self>, &'a mut [u8])> {
        let most_records = at_once.min(records).next_multiple_of(LINE_BYTES);
        let plane_pitch_bytes = spread_pitch_bytes(records);
        let zeros_start = most_records * (record_bytes + 2 * LINE_BYTES) + 2 * LINE_BYTES;
        // Up to 64 planes are turned at once, even if only the first of them is the tile's.
        let own_bytes = zeros_start + (1 + record_bytes + LINE_BYTES) * plane_pitch_bytes;
        let (own, extra) = staging.get(own_bytes + extra_bytes)?.split_at_mut(own_bytes);
        own[zeros_start..][..plane_pitch_bytes].fill(0);
        let start = own.as_mut_ptr();
        let buffer = TileBuffer {
            records: start.wrapping_add(LINE_BYTES),
            most_records,
            zeros: start.wrapping_add(zeros_start),
            plane_pitch_bytes,
            staging: PhantomData,
        };
        // SAFETY: the staging buffer starts on a line, has room for all that, and stays borrowed.
        Some((unsafe { Valid::new(buffer) }, extra))
    }

    /// The plane for this byte of every record.
    #[inline(always)]
    pub(super) fn plane(&self, byte: usize) -> *mut u8 {
        self.zeros.wrapping_add((1 + byte) * self.plane_pitch_bytes)
    }
}

//! How a strip lies in the staging buffer: once as records, and again as planes.
//!
//! ```text
//!  | spare | records | spare | spare | zeros | spare | plane 0 | spare | plane 1 | ..
//! ```
//!
//! Each starts on a line. The spare line before it carries the end of one strip over to the next,
//! and the one after the records lets their last lane overhang.

use std::marker::PhantomData;
use std::ops::Range;

use crate::cpu::staging::StagingBuffer;
use crate::cpu::tuning;
use crate::cpu::valid::Valid;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES};
use crate::packing::Packing;

/// Room for one strip. It is [`Valid`] if that memory is this thread's, and laid out as above.
pub(super) struct StripBuffer<'a> {
    pub(super) position_mask: usize,
    /// The length of a short row, and of a record.
    pub(super) short_bytes: usize,
    pub(super) record_bytes: usize,
    /// The most records in a strip, which is also the length of a plane. It is whole lines.
    pub(super) len: usize,
    pub(super) records: *mut u8,
    planes: *mut u8,
    pub(super) plane_pitch_bytes: usize,
    staging: PhantomData<&'a mut [u8]>,
}

impl<'a> StripBuffer<'a> {
    /// For short rows of `short_len` elements, `P` in a byte, which make this many records in all.
    /// There is none if memory has run out.
    pub(super) fn new<const P: usize>(
        staging: &'a mut StagingBuffer,
        packing: Packing,
        short_len: usize,
        records: usize,
    ) -> Option<Valid<Self>> {
        assert_eq!(P * packing.bits(), 8);
        let short_bytes = packing.row_bytes(short_len);
        let record_bytes = P * short_bytes;
        let len = tuning::strip_run_bytes(record_bytes).min(records).next_multiple_of(LINE_BYTES);
        // An odd number of lines spreads the planes over the sets of the cache.
        let plane_pitch_bytes = (len + LINE_BYTES) | LINE_BYTES;
        // Unless a lane holds whole records, splitting them makes a plane for each byte of a lane.
        let planes = if record_bytes.is_power_of_two() {
            record_bytes
        } else {
            record_bytes.max(LANE_BYTES)
        };
        let zeros_start = len * record_bytes + 3 * LINE_BYTES;
        let start = staging.get(zeros_start + (planes + 1) * plane_pitch_bytes)?.as_mut_ptr();
        let buffer = StripBuffer {
            position_mask: packing.position_mask(),
            short_bytes,
            record_bytes,
            len,
            records: start.wrapping_add(LINE_BYTES),
            planes: start.wrapping_add(zeros_start + plane_pitch_bytes),
            plane_pitch_bytes,
            staging: PhantomData,
        };
        // SAFETY: the staging buffer starts on a line, has room for all that, and stays borrowed.
        Some(unsafe { Valid::new(buffer) })
    }

    /// The bytes that each strip has of long rows of this length.
    pub(super) fn strips(&self, long_bytes: usize) -> impl Iterator<Item = Range<usize>> {
        (0..long_bytes).step_by(self.len).map(move |start| start..long_bytes.min(start + self.len))
    }

    /// The plane for this byte of every record.
    #[inline(always)]
    pub(super) fn plane(&self, byte: usize) -> *mut u8 {
        self.planes.wrapping_add(byte * self.plane_pitch_bytes)
    }

    /// The plane that holds a long row, while the planes hold long rows.
    #[inline(always)]
    pub(super) fn long_row<const P: usize>(&self, row: usize) -> *mut u8 {
        self.plane(row % P * self.short_bytes + (row ^ self.position_mask) / P)
    }
}

impl Valid<StripBuffer<'_>> {
    /// Sets the one plane that no record uses to zero, and returns it.
    pub(super) fn plane_of_zeros(&self) -> *mut u8 {
        let zeros = self.planes.wrapping_sub(self.plane_pitch_bytes);
        // SAFETY: a valid buffer has one plane of `len` bytes before the first.
        unsafe { zeros.write_bytes(0, self.len) };
        zeros
    }
}

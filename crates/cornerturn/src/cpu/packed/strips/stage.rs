//! The scratch memory that a strip passes through.

use std::ops::Range;

use crate::Packing;
use crate::cpu::scratch::Scratch;
use crate::cpu::tuning;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES};

/// Room for one strip as records, and again as planes. Both, and each plane, start on a line and
/// follow a spare one.
pub(super) struct Stage {
    _scratch: Scratch,
    pub(super) flip: usize,
    /// The length of a short row, and of a record.
    pub(super) short_bytes: usize,
    pub(super) record_bytes: usize,
    /// The most records in a strip, which is also the length of a plane: whole lines.
    pub(super) len: usize,
    /// A spare line follows them too.
    pub(super) records: *mut u8,
    planes: *mut u8,
    pub(super) plane_pitch_bytes: usize,
}

impl Stage {
    /// For short rows of this many elements, and this many records in all. Nothing if memory has
    /// run out.
    pub(super) fn take(packing: Packing, short_len: usize, records: usize) -> Option<Stage> {
        let short_bytes = packing.row_bytes(short_len);
        let record_bytes = 8 / packing.bits() * short_bytes;
        let len = tuning::strip_run_bytes(record_bytes).min(records);
        let len = len.next_multiple_of(LINE_BYTES);
        // An odd number of lines spreads the planes over the sets of the cache.
        let plane_pitch_bytes = (len + LINE_BYTES) | LINE_BYTES;
        // Records are turned a lane at a time, unless a lane holds whole ones.
        let planes = if record_bytes.is_power_of_two() {
            record_bytes
        } else {
            record_bytes.max(LANE_BYTES)
        };
        let planes_start = len * record_bytes + 3 * LINE_BYTES;
        let mut scratch = Scratch::take(planes_start + (planes + 1) * plane_pitch_bytes)?;
        let start = scratch.start();
        Some(Stage {
            _scratch: scratch,
            flip: packing.position_mask(),
            short_bytes,
            record_bytes,
            len,
            records: start.wrapping_add(LINE_BYTES),
            planes: start.wrapping_add(planes_start + plane_pitch_bytes),
            plane_pitch_bytes,
        })
    }

    /// The part that each strip has of long rows of this length.
    pub(super) fn strips(&self, long_bytes: usize) -> impl Iterator<Item = Range<usize>> {
        (0..long_bytes).step_by(self.len).map(move |start| start..long_bytes.min(start + self.len))
    }

    /// The plane for this byte of every record.
    #[inline(always)]
    pub(super) fn plane(&self, byte: usize) -> *mut u8 {
        self.planes.wrapping_add(byte * self.plane_pitch_bytes)
    }

    /// One more plane, which no record uses.
    pub(super) fn spare_plane(&self) -> *mut u8 {
        self.planes.wrapping_sub(self.plane_pitch_bytes)
    }

    /// The plane that holds a long row, on that side of the transpose of the squares.
    #[inline(always)]
    pub(super) fn long_row<const P: usize>(&self, row: usize) -> *mut u8 {
        self.plane(row % P * self.short_bytes + (row ^ self.flip) / P)
    }
}

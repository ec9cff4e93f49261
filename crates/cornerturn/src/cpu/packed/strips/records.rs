//! The step of a strip that moves whole bytes: between records and planes.
//!
//! ```text
//!  records   a0 a1 a2 | b0 b1 b2 | c0 c1 c2    split -->    a0 b0 c0   planes
//!                                                           a1 b1 c1
//!                                              <-- merge    a2 b2 c2
//! ```

use super::buffer::StripBuffer;
use crate::cpu::runner::Runner;
use crate::cpu::valid::Valid;
use crate::cpu::vector::{LANE_BYTES, Vector, VectorJob, interleave, starts, step, zip_halves};

/// One strip's records, in the buffer or in the source.
///
/// They are [`Valid`] if `count` is within the buffer's `len`, and if that many records, rounded up
/// to a multiple of 64, are readable at `start` with one more lane after them.
#[derive(Clone, Copy)]
pub(super) struct Records<'a> {
    pub(super) buffer: &'a Valid<StripBuffer<'a>>,
    pub(super) start: *mut u8,
    pub(super) count: usize,
}

impl<'a> Records<'a> {
    /// The first `count` of the buffer's own.
    pub(super) fn in_buffer(buffer: &'a Valid<StripBuffer<'a>>, count: usize) -> Valid<Self> {
        assert!(count <= buffer.len);
        // SAFETY: the buffer has `len` records, which is a multiple of 64, and then a spare line.
        unsafe { Valid::new(Records { buffer, start: buffer.records, count }) }
    }
}

/// Splits records into their buffer's planes.
pub(super) fn split(level: impl Runner, records: Valid<Records>) {
    turn::<false>(level, records);
}

/// Makes the first `count` of the buffer's records from its planes.
pub(super) fn merge(level: impl Runner, buffer: &Valid<StripBuffer>, count: usize) {
    turn::<true>(level, Records::in_buffer(buffer, count));
}

fn turn<const MERGE: bool>(level: impl Runner, records: Valid<Records>) {
    match records.buffer.record_bytes {
        2 => level.run(ByteTurn::<2, MERGE>(records)),
        4 => level.run(ByteTurn::<4, MERGE>(records)),
        8 => level.run(ByteTurn::<8, MERGE>(records)),
        _ => level.run(ByteTurn::<LANE_BYTES, MERGE>(records)),
    }
}

/// Turns micro-tiles of `N` planes by 16 records, one in each lane.
///
/// If `N` is below 16 it is the length of a record, and a lane holds several whole ones. Otherwise
/// a lane holds 16 bytes of one record, or all of a shorter one and the start of the next. With
/// `MERGE` the records are always the buffer's own, and so can be written.
struct ByteTurn<'a, const N: usize, const MERGE: bool>(Valid<Records<'a>>);

impl<const N: usize, const MERGE: bool> VectorJob for ByteTurn<'_, N, MERGE> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let Records { buffer, start, count } = *self.0;
        let record_bytes = if N < LANE_BYTES { N } else { buffer.record_bytes };
        // Among the records: from one lane of a vector to the next, and from vector to vector.
        let lane_stride = LANE_BYTES * record_bytes;
        let vector_stride = (lane_stride / N) as isize;
        let plane_stride = buffer.plane_pitch_bytes as isize;
        for first in (0..count).step_by(V::BYTES) {
            for byte in starts(record_bytes.max(N), N) {
                let mut record = start.wrapping_add(first * record_bytes + byte).cast_const();
                let mut plane = buffer.plane(byte).wrapping_add(first).cast_const();
                // SAFETY: a vector takes at most 64 records, so it stays within the valid records
                // and the lane after them. The buffer has `N` planes from this one.
                unsafe {
                    let mut vectors = [V::load(plane); N];
                    if MERGE {
                        for vector in &mut vectors[1..] {
                            plane = step(plane, plane_stride);
                            *vector = V::load(plane);
                        }
                        vectors = interleave::<V, 1, N>(vectors);
                        // Lanes are stored in the order of their addresses, so that each overwrites
                        // what the one before spilled into its record.
                        macro_rules! store_lanes {
                            ($($lane:literal),*) => {$(if $lane < V::LANES {
                                for vector in vectors {
                                    vector.store_lane($lane, record.cast_mut());
                                    record = step(record, vector_stride);
                                }
                            })*};
                        }
                        store_lanes!(0, 1, 2, 3);
                    } else {
                        for vector in &mut vectors {
                            *vector = V::load_lanes(record, lane_stride as isize);
                            record = step(record, vector_stride);
                        }
                        // Number the bytes of the micro-tile in order. Each round rotates that
                        // number left by a bit, so four move the record's four to the bottom.
                        for _ in 0..LANE_BYTES.ilog2() {
                            vectors = zip_halves::<V, 1, N>(vectors);
                        }
                        for vector in vectors {
                            vector.store(plane.cast_mut());
                            plane = step(plane, plane_stride);
                        }
                    }
                }
            }
        }
    }
}

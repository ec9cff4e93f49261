//! The step that moves whole bytes: between records and planes.
//!
//! ```text
//!  records   a0 a1 a2 | b0 b1 b2 | c0 c1 c2    split -->    a0 b0 c0   planes
//!                                                           a1 b1 c1
//!                                              <-- merge    a2 b2 c2
//! ```

use crate::cpu::runner::Runner;
use crate::cpu::valid::Valid;
use crate::cpu::vector::{
    LANE_BYTES, LINE_BYTES, Vector, VectorJob, interleave, starts, step, unrolled, zip_halves,
};

/// Some records, and the planes that have their bytes.
///
/// They are [`Valid`] if this thread may use `count` records rounded up to a multiple of 64, one
/// more lane after them, and as many bytes of each plane. The planes too are rounded up to a
/// multiple of 64. The pitch is at least `bytes`, and is just that if it is below 16.
#[derive(Clone, Copy)]
pub(super) struct Records {
    pub(super) start: *mut u8,
    /// The length of a record, and so the number of planes.
    pub(super) bytes: usize,
    pub(super) pitch_bytes: usize,
    pub(super) count: usize,
    pub(super) planes: *mut u8,
    pub(super) plane_pitch_bytes: usize,
}

/// Reads the records, and writes their planes.
pub(super) fn split(level: impl Runner, records: Valid<Records>) {
    turn::<false>(level, records);
}

/// Reads the planes, and writes their records.
pub(super) fn merge(level: impl Runner, records: Valid<Records>) {
    let Records { start, bytes, pitch_bytes, count, planes, plane_pitch_bytes } = *records;
    if !pitch_bytes.is_multiple_of(LINE_BYTES) {
        return turn::<true>(level, records);
    }
    // Loading lanes is cheaper than storing them, so where records have room for whole vectors the
    // two sides change places.
    let exchanged = Records {
        start: planes,
        bytes: count.max(LANE_BYTES),
        pitch_bytes: plane_pitch_bytes,
        count: bytes,
        planes: start,
        plane_pitch_bytes: pitch_bytes,
    };
    // SAFETY: both sides are valid in multiples of 64, and that is all that a split touches of them
    // when a record is a lane or more.
    split(level, unsafe { Valid::new(exchanged) });
}

fn turn<const MERGE: bool>(level: impl Runner, records: Valid<Records>) {
    match records.bytes {
        2 => level.run(ByteTurn::<2, MERGE>(records)),
        4 => level.run(ByteTurn::<4, MERGE>(records)),
        8 => level.run(ByteTurn::<8, MERGE>(records)),
        _ => level.run(ByteTurn::<LANE_BYTES, MERGE>(records)),
    }
}

/// Turns micro-tiles of `N` planes by 16 records, one in each lane.
///
/// If `N` is below 16 it is the length of a record, and a lane holds several whole ones. Otherwise
/// a lane holds 16 bytes of one record, or all of a shorter one and the start of the next.
struct ByteTurn<const N: usize, const MERGE: bool>(Valid<Records>);

impl<const N: usize, const MERGE: bool> VectorJob for ByteTurn<N, MERGE> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let Records { start, bytes, pitch_bytes, count, planes, plane_pitch_bytes } = *self.0;
        let [bytes, pitch_bytes] = if N < LANE_BYTES { [N; 2] } else { [bytes, pitch_bytes] };
        // Among the records: from one lane of a vector to the next, and from vector to vector.
        let lane_stride = LANE_BYTES * pitch_bytes;
        let vector_stride = (lane_stride / N) as isize;
        let plane_stride = plane_pitch_bytes as isize;
        for first in (0..count).step_by(V::BYTES) {
            for byte in starts(bytes.max(N), N) {
                let mut record = start.wrapping_add(first * pitch_bytes + byte).cast_const();
                let mut plane = planes.wrapping_add(byte * plane_pitch_bytes + first).cast_const();
                // SAFETY: a vector takes at most 64 records, so it stays within the valid records
                // and the lane after them. There are `N` planes from this one.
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
                        unrolled!(_round in 0..4, { vectors = zip_halves::<V, 1, N>(vectors) });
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

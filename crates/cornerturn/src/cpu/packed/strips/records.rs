//! The step that moves whole bytes: between records and planes.

use super::stage::Stage;
use crate::cpu::level::{Job, Runner};
use crate::cpu::vector::{LANE_BYTES, Vector, interleave, starts, step, zip_halves};

/// Splits `count` records into the stage's planes, or with `MERGE` makes them from the planes.
///
/// # Safety
///
/// The count fits the stage. Rounded up to a line, that many records and one more lane may be read,
/// or with `MERGE` written.
pub(super) unsafe fn turn<const MERGE: bool>(
    level: impl Runner,
    stage: &Stage,
    records: *mut u8,
    count: usize,
) {
    // SAFETY: the caller's promise, and the stage has as many planes as each job uses.
    unsafe {
        match stage.record_bytes {
            2 => level.run(Turn::<2, MERGE> { stage, records, count }),
            4 => level.run(Turn::<4, MERGE> { stage, records, count }),
            8 => level.run(Turn::<8, MERGE> { stage, records, count }),
            _ => level.run(Turn::<LANE_BYTES, MERGE> { stage, records, count }),
        }
    }
}

/// Turns blocks of `N` planes, with 16 records for each lane. If `N` is 16, each lane is part of one
/// record or starts with it; otherwise it holds several whole.
struct Turn<'a, const N: usize, const MERGE: bool> {
    stage: &'a Stage,
    records: *mut u8,
    count: usize,
}

impl<const N: usize, const MERGE: bool> Job for Turn<'_, N, MERGE> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Turn { stage, records, count } = self;
        let record_bytes = if N < LANE_BYTES { N } else { stage.record_bytes };
        let lane_stride = LANE_BYTES * record_bytes;
        let piece_stride = (lane_stride / N) as isize;
        let plane_stride = stage.plane_pitch_bytes as isize;
        for first in (0..count).step_by(V::BYTES) {
            for byte in starts(record_bytes.max(N), N) {
                let mut piece = records.wrapping_add(first * record_bytes + byte).cast_const();
                let mut plane = stage.plane(byte).wrapping_add(first).cast_const();
                // SAFETY: the caller provides these records and planes. A lane that runs on into
                // the next record is stored before that one.
                unsafe {
                    let mut vectors = [V::load(plane); N];
                    if MERGE {
                        for vector in &mut vectors[1..] {
                            plane = step(plane, plane_stride);
                            *vector = V::load(plane);
                        }
                        vectors = interleave::<V, 1, N>(vectors);
                        macro_rules! store_lanes {
                            ($($lane:literal),*) => {$(if $lane < V::LANES {
                                for vector in vectors {
                                    vector.store_lane($lane, piece.cast_mut());
                                    piece = step(piece, piece_stride);
                                }
                            })*};
                        }
                        store_lanes!(0, 1, 2, 3);
                    } else {
                        for vector in &mut vectors {
                            *vector = V::load_lanes(piece, lane_stride as isize);
                            piece = step(piece, piece_stride);
                        }
                        // Each round moves one bit of a byte's number from the top to the bottom.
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

//! The step that moves bits: between long rows and planes.

use std::array::from_fn;

use super::stage::Stage;
use crate::cpu::level::Job;
use crate::cpu::packed::squares::transpose_squares;
use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, Vector};

/// Transposes the squares in `count` bytes of each `P` long rows, and leaves them in the stage's
/// planes. That is its own inverse, so from the planes themselves it makes long rows.
///
/// The count fits the stage, and each long row has that many bytes, rounded up to a line.
pub(super) struct Squares<'a, const P: usize, F> {
    pub(super) stage: &'a Stage,
    /// Where a long row is, for each row of the padded short side.
    pub(super) long_row: F,
    pub(super) count: usize,
}

impl<const P: usize, F: Fn(usize) -> *mut u8> Job for Squares<'_, P, F> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Squares { stage, long_row, count } = self;
        let flip = stage.flip;
        // A flip in a word of several bytes also reorders the bytes of each long row.
        let order: [u8; LINE_BYTES] = from_fn(|byte| ((byte % LANE_BYTES) ^ (flip / P)) as u8);
        for byte in 0..stage.short_bytes {
            let rows: [usize; P] = from_fn(|index| (byte * P + index) ^ flip);
            let (from, to) = (rows.map(&long_row), rows.map(|row| stage.long_row::<P>(row)));
            for at in (0..count).step_by(V::BYTES) {
                // SAFETY: the job's conditions. All are loaded before any is replaced.
                unsafe {
                    let order = V::load(order.as_ptr());
                    let mut vectors = [order; P];
                    for (vector, from) in vectors.iter_mut().zip(from) {
                        *vector = V::load(from.add(at));
                    }
                    if flip >= P {
                        for vector in &mut vectors {
                            *vector = vector.shuffle(order);
                        }
                    }
                    transpose_squares(&mut vectors);
                    for (vector, to) in vectors.iter().zip(to) {
                        vector.store(to.add(at));
                    }
                }
            }
        }
    }
}

//! The step of a strip that moves bits: between planes and long rows.
//!
//! It transposes the square in each byte of `P` rows, which is its own inverse:
//!
//! ```text
//!  planes   a0 a1 | c0 c1   <-->   a0 b0 | c0 d0   long rows
//!           b0 b1 | d0 d1          a1 b1 | c1 d1
//! ```

use std::array::from_fn;

use super::buffer::StripBuffer;
use crate::cpu::packed::bit_squares::transpose_squares;
use crate::cpu::runner::Runner;
use crate::cpu::valid::Valid;
use crate::cpu::vector::{LANE_BYTES, Vector, VectorJob};

/// Makes the first `count` bytes of the buffer's planes into long rows, where they are.
pub(super) fn to_long_rows<const P: usize>(
    level: impl Runner,
    buffer: &Valid<StripBuffer>,
    count: usize,
) {
    // SAFETY: each of these rows is a plane, and so is whole lines that have room for any strip.
    unsafe { from_long_rows::<P>(level, buffer, |row| buffer.long_row::<P>(row), count) }
}

/// Makes the first `count` bytes of long rows into the buffer's planes.
///
/// # Safety
///
/// For each position of a padded short row, `long_row` gives an address where `count` bytes are
/// readable, rounded up to a line.
pub(super) unsafe fn from_long_rows<const P: usize>(
    level: impl Runner,
    buffer: &Valid<StripBuffer>,
    long_row: impl Fn(usize) -> *mut u8,
    count: usize,
) {
    assert!(count <= buffer.len && buffer.record_bytes == P * buffer.short_bytes);
    level.run(BitTurn::<P, _> { buffer, long_row, count });
}

/// Only [`from_long_rows`] makes one, so it meets that function's conditions.
struct BitTurn<'a, const P: usize, F> {
    buffer: &'a StripBuffer<'a>,
    long_row: F,
    count: usize,
}

impl<const P: usize, F: Fn(usize) -> *mut u8> VectorJob for BitTurn<'_, P, F> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let BitTurn { buffer, long_row, count } = self;
        let position_mask = buffer.position_mask;
        // In words of several bytes, the mask also reorders the bytes of each long row.
        let reorders_bytes = position_mask >= P;
        let order: [u8; LANE_BYTES] = from_fn(|byte| (byte ^ (position_mask / P)) as u8);
        let order = V::splat_lane(&order);
        for byte in 0..buffer.short_bytes {
            let rows: [usize; P] = from_fn(|index| (byte * P + index) ^ position_mask);
            let (from, to) = (rows.map(&long_row), rows.map(|row| buffer.long_row::<P>(row)));
            for at in (0..count).step_by(V::BYTES) {
                let mut vectors = [order; P];
                for (vector, from) in vectors.iter_mut().zip(from) {
                    // SAFETY: `at` is below `count`, and each long row is readable to the next
                    // line.
                    *vector = unsafe { V::load(from.add(at)) };
                }
                if reorders_bytes {
                    for vector in &mut vectors {
                        *vector = vector.shuffle(order);
                    }
                }
                transpose_squares(&mut vectors);
                for (vector, to) in vectors.iter().zip(to) {
                    // SAFETY: `count` was checked to fit a plane, which is whole lines.
                    unsafe { vector.store(to.add(at)) };
                }
            }
        }
    }
}

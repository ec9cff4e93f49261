//! How a strip lies in the stage: as *blocks* of 16 lines, which are transposed where they are.
//!
//! The fill gives a block one line from each of the strip's rows of bytes. Turning it transposes
//! each square of lanes, and leaves in every lane 16 bytes of one destination row.

use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, LINE_LANES, Vector, interleave, load_rows};

pub(super) const BLOCK_BYTES: usize = LANE_BYTES * LINE_BYTES;

/// # Safety
///
/// The processor supports `V`, and the block is this thread's.
#[inline(always)]
pub(super) unsafe fn turn<V: Vector>(block: *mut u8) {
    for part in 0..LINE_BYTES / V::BYTES {
        // SAFETY: the caller provides the block, and a part is loaded before it is replaced.
        unsafe {
            let line = |index| block.add(index * LINE_BYTES + part * V::BYTES);
            // In halves, because all sixteen vectors would not fit AVX2's registers.
            let upper = interleave::<V, 1, 8>(load_rows(line(0), LINE_BYTES as isize));
            let lower = interleave::<V, 1, 8>(load_rows(line(8), LINE_BYTES as isize));
            for pair in 0..8 {
                let (even, odd) = upper[pair].zip::<8>(lower[pair]);
                even.store(line(2 * pair));
                odd.store(line(2 * pair + 1));
            }
        }
    }
}

/// For each position in a cell, its lane among that cell's turned blocks.
pub(super) const fn lanes_of_positions(per_byte: usize, gfni: bool) -> [u16; 8 * LINE_BYTES] {
    let (mut lanes, mut position) = ([0; _], 0);
    while position < per_byte * LINE_BYTES {
        let (byte, field) = (position / per_byte, position % per_byte);
        let (lane, in_lane) = (byte / LANE_BYTES, byte % LANE_BYTES);
        let line = if gfni { in_lane * per_byte + field } else { field * LANE_BYTES + in_lane };
        lanes[position] = (line * LINE_LANES + lane) as u16;
        position += 1;
    }
    lanes
}

//! The middle step of the staged packed kernel: transposing bytes within the staging buffer.
//!
//! A band lies there as *byte tiles* of 16 lines, each of which is four micro-tiles side by side.
//! Turning those where they are leaves in every lane 16 bytes of one destination row:
//!
//! ```text
//!  line 0    a0 a1 .. | a16 a17 .. | ..          a0 b0 .. | a16 b16 .. | ..
//!  line 1    b0 b1 .. | b16 b17 .. | ..    ->    a1 b1 .. | a17 b17 .. | ..
//!  ..                                            ..
//! ```

use crate::cpu::vector::{LANE_BYTES, LINE_BYTES, LINE_LANES, Vector, interleave, load_rows};

pub(super) const BYTE_TILE_BYTES: usize = LANE_BYTES * LINE_BYTES;

/// Turns each of the byte tiles that `staged` holds.
#[inline(always)]
pub(super) fn turn<V: Vector>(staged: &mut [u8]) {
    for byte_tile in staged.as_chunks_mut::<BYTE_TILE_BYTES>().0 {
        let start = byte_tile.as_mut_ptr();
        for part in 0..LINE_BYTES / V::BYTES {
            // SAFETY: every access is to a vector within one of the array's 16 lines.
            unsafe {
                let line = |index| start.add(index * LINE_BYTES + part * V::BYTES);
                // This goes in halves, because sixteen vectors would not fit AVX2's registers.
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
}

/// For each of the `P * 64` columns in a line of the source, the lane that holds it once that
/// line's `P` byte tiles are turned.
pub(super) fn lanes_of_columns<const P: usize, const GFNI: bool>(
    position_mask: usize,
) -> [u16; 8 * LINE_BYTES] {
    let lanes = const { &lanes_of_positions(P, GFNI) };
    // A lane's number is the bits of its position in another order. So the mask can be put in that
    // order too, and applied to the lanes instead of the positions.
    let lane_mask = lanes[position_mask];
    lanes.map(|lane| lane ^ lane_mask)
}

const fn lanes_of_positions(per_byte: usize, gfni: bool) -> [u16; 8 * LINE_BYTES] {
    let (mut lanes, mut position) = ([0; _], 0);
    while position < per_byte * LINE_BYTES {
        let (byte, field) = (position / per_byte, position % per_byte);
        let (lane, in_lane) = (byte / LANE_BYTES, byte % LANE_BYTES);
        // GFNI leaves the columns of one source byte side by side. Masked swaps leave each in a
        // byte tile of its own.
        let line = if gfni { in_lane * per_byte + field } else { field * LANE_BYTES + in_lane };
        lanes[position] = (line * LINE_LANES + lane) as u16;
        position += 1;
    }
    lanes
}

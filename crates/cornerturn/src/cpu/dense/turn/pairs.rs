//! [Micro-tiles](super::micro_tiles) of bytes, for pixels of 5 to 8 channels and their planes.
//!
//! One pixel would leave half of a lane empty, so a lane takes two. A shuffle puts each channel's
//! two bytes together, and they are then zipped as one element:
//!
//! ```text
//!  a0 b0 c0 d0 e0 a1 b1 c1 d1 e1 ..   shuffle   a0 a1 | b0 b1 | ..   zips   a0 a1 a2 a3 ..
//!  a2 b2 c2 d2 e2 a3 b3 c3 d3 e3 ..    <-->     a2 a3 | b2 b3 | ..   <-->   b0 b1 b2 b3 ..
//! ```
//!
//! Eight pairs make a lane of each plane. The lane of the last pair ends with it instead of
//! starting with it, so that nothing is read or written beyond those 16 pixels.

use std::ops::RangeInclusive;

use super::cursor::Cursor;
use crate::cpu::vector::{LANE_BYTES, NO_BYTE, Vector, interleave, starts, step, unrolled};

pub(super) const CHANNELS: RangeInclusive<usize> = 5..=8;
const PAIRS: usize = LANE_BYTES / 2;

/// The shuffles for one number of channels.
#[derive(Clone, Copy)]
struct Pairing {
    /// From a lane that starts with a pair, and from one that ends with it.
    spread: [[u8; LANE_BYTES]; 2],
    /// To each of those lanes, and to the part of the second that belongs to the pair before.
    pack: [[u8; LANE_BYTES]; 3],
}

/// Indexed by the number of channels.
static PAIRINGS: [Pairing; 9] = {
    let mut all = [Pairing { spread: [[NO_BYTE; _]; _], pack: [[NO_BYTE; _]; _] }; 9];
    let mut index = *CHANNELS.start() * LANE_BYTES;
    while index < all.len() * LANE_BYTES {
        let (channels, place) = (index / LANE_BYTES, index % LANE_BYTES);
        let (packed, spare) = (place % 2 * channels + place / 2, LANE_BYTES - 2 * channels);
        if place / 2 < channels {
            let Pairing { spread, pack } = &mut all[channels];
            (spread[0][place], spread[1][place]) = (packed as u8, (spare + packed) as u8);
            (pack[0][packed], pack[1][spare + packed]) = (place as u8, place as u8);
            if let Some(before) = (spare + packed).checked_sub(2 * channels) {
                pack[2][before] = place as u8;
            }
        }
        index += 1;
    }
    all
};

/// How far the lane of a pair starts after that of the one before. The last ends with the 16
/// pixels.
#[inline(always)]
fn lane_step(pair: usize, channels: usize) -> isize {
    let pair_bytes = 2 * channels as isize;
    match pair {
        0 => 0,
        _ if pair < PAIRS - 1 => pair_bytes,
        _ => 2 * pair_bytes - LANE_BYTES as isize,
    }
}

/// Moves `len` contiguous pixels to their planes.
///
/// # Safety
///
/// There is at least a vector of each plane. The pixels are readable, and the planes are writable
/// on other bytes.
#[inline(always)]
pub(super) unsafe fn to_planes<V: Vector>(
    [len, channels]: [usize; 2],
    pixels: *const u8,
    planes: impl Cursor,
) {
    let [first, last] = &PAIRINGS[channels].spread;
    let spread = [V::splat_lane(first), V::splat_lane(last)];
    let lane_stride = (LANE_BYTES * channels) as isize;
    for start in starts(len, V::BYTES) {
        let (mut vectors, mut planes) = ([spread[0]; PAIRS], planes.shifted(start as isize));
        // SAFETY: each load is within its own 16 pixels, and each store within a plane.
        unsafe {
            let mut from = pixels.add(start * channels);
            unrolled!(pair in 0..PAIRS, {
                from = step(from, lane_step(pair, channels));
                vectors[pair] = V::load_lanes(from, lane_stride).shuffle(spread[pair / (PAIRS - 1)]);
            });
            let vectors = interleave::<V, 2, PAIRS>(vectors);
            unrolled!(channel in 0..PAIRS, {
                if channel < channels {
                    vectors[channel].store(planes.take().address());
                }
            });
        }
    }
}

/// Moves planes to `len` contiguous pixels.
///
/// # Safety
///
/// There is at least a vector of each plane. The planes are readable, and the pixels are writable
/// on other bytes.
#[inline(always)]
pub(super) unsafe fn to_pixels<V: Vector>(
    [len, channels]: [usize; 2],
    planes: impl Cursor,
    pixels: *mut u8,
) {
    let [first, last, before] = &PAIRINGS[channels].pack;
    let [first, last, before] = [V::splat_lane(first), V::splat_lane(last), V::splat_lane(before)];
    for start in starts(len, V::BYTES) {
        let (mut vectors, mut planes) = ([first; PAIRS], planes.shifted(start as isize));
        // SAFETY: each load is within a plane, and each store within its own 16 pixels. What a
        // store writes beyond its pair, the next overwrites.
        unsafe {
            unrolled!(channel in 0..PAIRS, {
                if channel < channels {
                    vectors[channel] = V::load(planes.take().address());
                }
            });
            let vectors = interleave::<V, 2, PAIRS>(vectors);
            let mut packed = vectors;
            unrolled!(pair in 0..PAIRS - 1, { packed[pair] = vectors[pair].shuffle(first) });
            packed[PAIRS - 1] =
                vectors[PAIRS - 1].shuffle(last).or(vectors[PAIRS - 2].shuffle(before));
            unrolled!(lane in 0..V::LANES, {
                let mut to = pixels.add((start + lane * LANE_BYTES) * channels);
                unrolled!(pair in 0..PAIRS, {
                    to = step(to, lane_step(pair, channels)).cast_mut();
                    packed[pair].store_lane(lane, to);
                });
            });
        }
    }
}

//! Plain Rust, for any processor. It is also the definition that the other files must match.

use crate::cpu::vector::{LANE_BYTES, Vector, even_fields};

type Lane = [u8; LANE_BYTES];

/// The portable level has one lane. Tests use more, to run the wider tilings on any machine.
#[derive(Clone, Copy)]
pub(in crate::cpu) struct Portable<const LANES: usize = 1>([Lane; LANES]);

impl<const LANES: usize> Vector for Portable<LANES> {
    const LANES: usize = LANES;

    type Shift = usize;

    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        Self::load_lanes(from, LANE_BYTES as isize)
    }

    #[inline(always)]
    unsafe fn load_lanes(from: *const u8, stride_bytes: isize) -> Self {
        Self(std::array::from_fn(|lane| {
            from.offset(lane as isize * stride_bytes).cast::<Lane>().read()
        }))
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        to.cast::<[Lane; LANES]>().write(self.0);
    }

    #[inline(always)]
    unsafe fn store_lane(self, lane: usize, to: *mut u8) {
        to.cast::<Lane>().write(self.0[lane]);
    }

    #[inline(always)]
    unsafe fn shuffle(self, indices: Self) -> Self {
        Self(std::array::from_fn(|lane| shuffle(&self.0[lane], &indices.0[lane])))
    }

    #[inline(always)]
    unsafe fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|lane| {
            std::array::from_fn(|byte| self.0[lane][byte] | other.0[lane][byte])
        }))
    }

    #[inline(always)]
    unsafe fn blend(self, other: Self, mask: Self) -> Self {
        Self(std::array::from_fn(|lane| {
            let (own, other, mask) = (self.0[lane], other.0[lane], mask.0[lane]);
            std::array::from_fn(|byte| own[byte] & !mask[byte] | other[byte] & mask[byte])
        }))
    }

    #[inline(always)]
    unsafe fn zip<const WIDTH: usize>(self, other: Self) -> (Self, Self) {
        let half = |start: usize| {
            Self(std::array::from_fn(|lane| {
                std::array::from_fn(|byte| {
                    let element = byte / WIDTH;
                    let from = if element.is_multiple_of(2) { &self } else { &other };
                    from.0[lane][start + element / 2 * WIDTH + byte % WIDTH]
                })
            }))
        };
        (half(0), half(LANE_BYTES / 2))
    }

    #[inline(always)]
    unsafe fn swap_fields<const BITS: i32>(self, other: Self) -> (Self, Self) {
        let even = u128::from_le_bytes([even_fields(BITS); LANE_BYTES]);
        let (mut low, mut high) = (self, other);
        for (low, high) in low.0.iter_mut().zip(&mut high.0) {
            let (a, b) = (u128::from_le_bytes(*low), u128::from_le_bytes(*high));
            *low = (a & even | (b & even) << BITS).to_le_bytes();
            *high = (a >> BITS & even | b & !even).to_le_bytes();
        }
        (low, high)
    }

    #[inline(always)]
    unsafe fn shift(bytes: usize) -> usize {
        bytes
    }

    #[inline(always)]
    unsafe fn funnel(self, next: Self, bytes: usize) -> Self {
        let bits = (8 * bytes % 128) as u32;
        Self(std::array::from_fn(|lane| {
            let following = self.0.get(lane + 1).unwrap_or(&next.0[0]);
            let low = u128::from_le_bytes(self.0[lane]) >> bits;
            let high = u128::from_le_bytes(*following).unbounded_shl(128 - bits);
            (low | high).to_le_bytes()
        }))
    }
}

/// Out of line, because sixteen lookups for each lane of each block would swell the kernels.
#[inline(never)]
fn shuffle(lane: &Lane, indices: &Lane) -> Lane {
    indices.map(|index| lane.get(usize::from(index)).copied().unwrap_or(0))
}

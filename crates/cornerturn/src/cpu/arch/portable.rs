//! Plain Rust, for any processor. It is also the definition that the other files must match.

use crate::cpu::vector::{LANE_BYTES, Vector, VectorJob, even_fields};

#[inline(never)]
pub(in crate::cpu) fn run<const LANES: usize>(job: impl VectorJob) {
    job.run::<Portable<LANES>>();
}

type LaneBytes = [u8; LANE_BYTES];

/// The portable level has one lane. Tests use more, to try the wider tiles on any machine.
///
/// It needs no instruction set, so unlike the other vectors it may be named anywhere.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(in crate::cpu) struct Portable<const LANES: usize = 1>([LaneBytes; LANES]);

// SAFETY: it is that many lanes of plain bytes, and uses no special instruction.
unsafe impl<const LANES: usize> Vector for Portable<LANES> {
    const LANES: usize = LANES;

    #[inline(always)]
    unsafe fn gather(from: impl Fn(usize) -> *const u8) -> Self {
        // SAFETY: a lane is readable at each of these addresses, and bytes need no alignment.
        Self(std::array::from_fn(|lane| unsafe { from(lane).cast::<LaneBytes>().read() }))
    }

    #[inline(always)]
    unsafe fn store_lane(self, lane: usize, to: *mut u8) {
        // SAFETY: a lane is writable at `to`, and bytes need no alignment.
        unsafe { to.cast::<LaneBytes>().write(self.0[lane]) }
    }

    #[inline(always)]
    fn shuffle(self, indices: Self) -> Self {
        Self(std::array::from_fn(|lane| shuffle(&self.0[lane], &indices.0[lane])))
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|lane| {
            std::array::from_fn(|byte| self.0[lane][byte] | other.0[lane][byte])
        }))
    }

    #[inline(always)]
    fn blend(self, other: Self, mask: Self) -> Self {
        Self(std::array::from_fn(|lane| {
            let (own, other, mask) = (self.0[lane], other.0[lane], mask.0[lane]);
            std::array::from_fn(|byte| own[byte] & !mask[byte] | other[byte] & mask[byte])
        }))
    }

    #[inline(always)]
    fn slide(self, next: Self) -> Self {
        Self(std::array::from_fn(|lane| *self.0.get(lane + 1).unwrap_or(&next.0[0])))
    }

    #[inline(always)]
    fn zip<const WIDTH: usize>(self, other: Self) -> (Self, Self) {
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
    fn swap_fields<const BITS: i32>(self, other: Self) -> (Self, Self) {
        let even = u128::from_le_bytes([even_fields(BITS); LANE_BYTES]);
        let (mut low, mut high) = (self, other);
        for (low, high) in low.0.iter_mut().zip(&mut high.0) {
            let (a, b) = (u128::from_le_bytes(*low), u128::from_le_bytes(*high));
            *low = (a & even | (b & even) << BITS).to_le_bytes();
            *high = (a >> BITS & even | b & !even).to_le_bytes();
        }
        (low, high)
    }
}

/// Out of line, because sixteen lookups for each lane of each micro-tile would swell the kernels.
#[inline(never)]
fn shuffle(lane: &LaneBytes, indices: &LaneBytes) -> LaneBytes {
    indices.map(|index| lane.get(usize::from(index)).copied().unwrap_or(0))
}

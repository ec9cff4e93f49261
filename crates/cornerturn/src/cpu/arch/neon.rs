//! NEON: two lanes, in a pair of registers, because the streaming store takes a pair.

use std::arch::aarch64::*;
use std::arch::asm;

use crate::cpu::vector::{Cache, Vector, VectorJob, even_fields};

#[target_feature(enable = "neon")]
#[inline(never)]
pub(in crate::cpu) fn run(job: impl VectorJob) {
    job.run::<Neon>();
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Neon(uint8x16_t, uint8x16_t);

// SAFETY: it is 32 plain bytes, and only `run` uses it, which may be called only with NEON.
unsafe impl Vector for Neon {
    const LANES: usize = 2;

    #[inline(always)]
    unsafe fn load_across_gaps(from: *const u8) -> Self {
        let (first, second);
        // SAFETY: the instructions only load two lanes, from pages that are readable.
        unsafe {
            asm!(
                "ld1 {{{first:v}.16b}}, [{from}], #16",
                "ld1 {{{second:v}.16b}}, [{from}]",
                first = out(vreg) first,
                second = out(vreg) second,
                from = inout(reg) from => _,
                options(pure, readonly, nostack, preserves_flags),
            );
        }
        Self(first, second)
    }

    #[inline(always)]
    unsafe fn gather(from: impl Fn(usize) -> *const u8) -> Self {
        // SAFETY: a lane is readable at both addresses, and `Self` proves NEON.
        unsafe { Self(vld1q_u8(from(0)), vld1q_u8(from(1))) }
    }

    // STNP is ordered like any other store, so no fence is needed. It stores a register as one
    // 128-bit number, which keeps the order of its bytes only on a little-endian processor.
    #[cfg(target_endian = "little")]
    #[inline(always)]
    unsafe fn stream(self, to: *mut u8) {
        // SAFETY: the instruction writes one vector at `to`, where that much is writable.
        unsafe {
            asm!(
                "stnp {0:q}, {1:q}, [{2}]",
                in(vreg) self.0,
                in(vreg) self.1,
                in(reg) to,
                options(nostack, preserves_flags),
            );
        }
    }

    #[inline(always)]
    fn prefetch(line: *const u8, into: Cache) {
        // SAFETY: a prefetch changes nothing, and never faults.
        unsafe {
            match into {
                Cache::First => {
                    asm!("prfm pldl1keep, [{0}]", in(reg) line, options(nostack, readonly, preserves_flags))
                }
                Cache::Second => {
                    asm!("prfm pldl2keep, [{0}]", in(reg) line, options(nostack, readonly, preserves_flags))
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn store_lane(self, lane: usize, to: *mut u8) {
        // SAFETY: a lane is writable at `to`, and `Self` proves NEON.
        unsafe { vst1q_u8(to, if lane == 0 { self.0 } else { self.1 }) }
    }

    #[inline(always)]
    fn shuffle(self, indices: Self) -> Self {
        // SAFETY: `Self` proves NEON.
        unsafe { Self(vqtbl1q_u8(self.0, indices.0), vqtbl1q_u8(self.1, indices.1)) }
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        // SAFETY: `Self` proves NEON.
        unsafe { Self(vorrq_u8(self.0, other.0), vorrq_u8(self.1, other.1)) }
    }

    #[inline(always)]
    fn blend(self, other: Self, mask: Self) -> Self {
        // SAFETY: `Self` proves NEON.
        unsafe { Self(vbslq_u8(mask.0, other.0, self.0), vbslq_u8(mask.1, other.1, self.1)) }
    }

    #[inline(always)]
    fn slide(self, next: Self) -> Self {
        Self(self.1, next.0)
    }

    #[inline(always)]
    fn zip<const WIDTH: usize>(self, other: Self) -> (Self, Self) {
        // SAFETY: `Self` proves NEON.
        let (first, second) =
            unsafe { (zip::<WIDTH>(self.0, other.0), zip::<WIDTH>(self.1, other.1)) };
        (Self(first.0, second.0), Self(first.1, second.1))
    }

    #[inline(always)]
    fn swap_fields<const BITS: i32>(self, other: Self) -> (Self, Self) {
        // SAFETY: `Self` proves NEON.
        unsafe {
            let even = vdupq_n_u8(even_fields(BITS));
            let first = |a, b| vbslq_u8(even, a, vshlq_n_u8::<BITS>(b));
            let second = |a, b| vbslq_u8(even, vshrq_n_u8::<BITS>(a), b);
            (
                Self(first(self.0, other.0), first(self.1, other.1)),
                Self(second(self.0, other.0), second(self.1, other.1)),
            )
        }
    }
}

#[target_feature(enable = "neon")]
#[inline]
fn zip<const WIDTH: usize>(a: uint8x16_t, b: uint8x16_t) -> (uint8x16_t, uint8x16_t) {
    macro_rules! zip_as {
        ($from_bytes:ident, $low:ident, $high:ident, $to_bytes:ident) => {{
            let (a, b) = ($from_bytes(a), $from_bytes(b));
            ($to_bytes($low(a, b)), $to_bytes($high(a, b)))
        }};
    }
    match WIDTH {
        1 => (vzip1q_u8(a, b), vzip2q_u8(a, b)),
        2 => zip_as!(vreinterpretq_u16_u8, vzip1q_u16, vzip2q_u16, vreinterpretq_u8_u16),
        4 => zip_as!(vreinterpretq_u32_u8, vzip1q_u32, vzip2q_u32, vreinterpretq_u8_u32),
        _ => zip_as!(vreinterpretq_u64_u8, vzip1q_u64, vzip2q_u64, vreinterpretq_u8_u64),
    }
}

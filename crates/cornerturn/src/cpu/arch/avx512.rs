//! AVX-512 F, BW and VL: four lanes. VL lets the compiler gather lanes in all 32 registers.

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::transmute;

use bytemuck::cast;

use super::avx2::load_two_lanes;
use super::sse2::cache_control;
use crate::cpu::vector::{Block, Cache, LANE_BYTES, Vector, VectorJob, even_fields};

#[target_feature(enable = "avx512f,avx512bw,avx512vl")]
#[inline(never)]
pub(in crate::cpu) fn run(job: impl VectorJob) {
    job.run::<Avx512>();
}

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Avx512(__m512i);

/// The truth table of "if the first, the second, and else the third".
const SELECT: i32 = 0xCA;

// SAFETY: it is 64 plain bytes, and only `run` uses it, which may be called only with AVX-512.
unsafe impl Vector for Avx512 {
    const LANES: usize = 4;

    cache_control!();

    #[inline(always)]
    unsafe fn load_across_gaps(from: *const u8) -> Self {
        #[target_feature(enable = "avx512f")]
        #[inline]
        unsafe fn load(from: *const u8) -> __m512i {
            let vector;
            // SAFETY: the instruction only loads a vector, from pages that are readable.
            unsafe {
                asm!("vmovdqu64 {}, [{}]", out(zmm_reg) vector, in(reg) from, options(pure, readonly, nostack, preserves_flags));
            }
            vector
        }
        // SAFETY: the pages are readable, and `Self` proves AVX-512.
        Self(unsafe { load(from) })
    }

    #[inline(always)]
    unsafe fn gather(from: impl Fn(usize) -> *const u8) -> Self {
        // SAFETY: a lane is readable at all four addresses, and `Self` proves AVX-512.
        unsafe {
            let low = _mm256_loadu2_m128i(from(1).cast(), from(0).cast());
            let high = _mm256_loadu2_m128i(from(3).cast(), from(2).cast());
            Self(_mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high))
        }
    }

    #[inline(always)]
    unsafe fn gather_across_gaps(from: *const u8, offset: impl Fn(usize) -> isize) -> Self {
        // SAFETY: the pages of all four lanes are readable, and `Self` proves AVX-512.
        unsafe {
            let low = load_two_lanes(from, [offset(0), offset(1)]);
            let high = load_two_lanes(from, [offset(2), offset(3)]);
            Self(_mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high))
        }
    }

    #[inline(always)]
    fn splat_lane(lane: &[u8; LANE_BYTES]) -> Self {
        // SAFETY: the array is a lane, and `Self` proves AVX-512.
        Self(unsafe { _mm512_broadcast_i32x4(_mm_loadu_si128(lane.as_ptr().cast())) })
    }

    #[inline(always)]
    unsafe fn stream(self, to: *mut u8) {
        // SAFETY: an aligned vector is writable at `to`, and `Self` proves AVX-512.
        unsafe { _mm512_stream_si512(to.cast(), self.0) }
    }

    #[inline(always)]
    unsafe fn store_lane(self, lane: usize, to: *mut u8) {
        // SAFETY: a lane is writable at `to`, and `Self` proves AVX-512.
        unsafe {
            let lane = match lane {
                0 => _mm512_castsi512_si128(self.0),
                1 => _mm512_extracti32x4_epi32::<1>(self.0),
                2 => _mm512_extracti32x4_epi32::<2>(self.0),
                _ => _mm512_extracti32x4_epi32::<3>(self.0),
            };
            _mm_storeu_si128(to.cast(), lane);
        }
    }

    #[inline(always)]
    fn shuffle(self, indices: Self) -> Self {
        // SAFETY: `Self` proves AVX-512.
        Self(unsafe { _mm512_shuffle_epi8(self.0, indices.0) })
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        // SAFETY: `Self` proves AVX-512.
        Self(unsafe { _mm512_or_si512(self.0, other.0) })
    }

    #[inline(always)]
    fn blend(self, other: Self, mask: Self) -> Self {
        // SAFETY: `Self` proves AVX-512.
        Self(unsafe { _mm512_ternarylogic_epi64::<SELECT>(mask.0, other.0, self.0) })
    }

    #[inline(always)]
    fn slide(self, next: Self) -> Self {
        // SAFETY: `Self` proves AVX-512.
        Self(unsafe { _mm512_alignr_epi64::<2>(next.0, self.0) })
    }

    #[inline(always)]
    fn zip<const WIDTH: usize>(self, other: Self) -> (Self, Self) {
        let (a, b) = (self.0, other.0);
        // SAFETY: `Self` proves AVX-512.
        let (low, high) = unsafe {
            match WIDTH {
                1 => (_mm512_unpacklo_epi8(a, b), _mm512_unpackhi_epi8(a, b)),
                2 => (_mm512_unpacklo_epi16(a, b), _mm512_unpackhi_epi16(a, b)),
                4 => (_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b)),
                _ => (_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b)),
            }
        };
        (Self(low), Self(high))
    }

    #[inline(always)]
    fn swap_fields<const BITS: i32>(self, other: Self) -> (Self, Self) {
        let (a, b) = (self.0, other.0);
        // SAFETY: `Self` proves AVX-512.
        unsafe {
            let (even, bits) = (_mm512_set1_epi8(even_fields(BITS) as i8), _mm_cvtsi32_si128(BITS));
            (
                Self(_mm512_ternarylogic_epi64::<SELECT>(even, a, _mm512_sll_epi64(b, bits))),
                Self(_mm512_ternarylogic_epi64::<SELECT>(even, _mm512_srl_epi64(a, bits), b)),
            )
        }
    }

    #[inline(always)]
    fn widen_halves(halves: Block<u16>) -> Option<Block<f32>> {
        // SAFETY: `Self` proves AVX-512, and any bits make each of these types.
        Some(unsafe { transmute::<__m512, Block<f32>>(_mm512_cvtph_ps(cast(halves))) })
    }

    #[inline(always)]
    fn narrow_to_halves(floats: Block<f32>) -> Option<Block<u16>> {
        // SAFETY: `Self` proves AVX-512, and any bits make each of these types.
        Some(cast(unsafe {
            _mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(transmute::<Block<f32>, __m512>(floats))
        }))
    }
}

//! AVX2: two lanes. Every processor that has it also has F16C, which converts half precision.

use std::arch::asm;
use std::arch::x86_64::*;

use bytemuck::cast;

use super::sse2::cache_control;
use crate::cpu::vector::{Block, Cache, Vector, VectorJob, even_fields};

#[target_feature(enable = "avx2,f16c")]
#[inline(never)]
pub(in crate::cpu) fn run(job: impl VectorJob) {
    job.run::<Avx2>();
}

/// Loads the lanes at two offsets from an address, whether or not their bytes are ours.
///
/// # Safety
///
/// Their pages are readable.
#[target_feature(enable = "avx2")]
#[inline]
pub(super) unsafe fn load_two_lanes(from: *const u8, [low, high]: [isize; 2]) -> __m256i {
    let lanes;
    // SAFETY: the instructions only load, from pages that are readable.
    unsafe {
        asm!(
            "vmovdqu {lanes:x}, [{from} + {low}]",
            "vinserti128 {lanes}, {lanes}, [{from} + {high}], 1",
            lanes = lateout(ymm_reg) lanes,
            from = in(reg) from,
            low = in(reg) low,
            high = in(reg) high,
            options(pure, readonly, nostack, preserves_flags),
        );
    }
    lanes
}

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Avx2(__m256i);

// SAFETY: it is 32 plain bytes, and only `run` uses it, which may be called only with AVX2 and
// F16C.
unsafe impl Vector for Avx2 {
    const LANES: usize = 2;

    cache_control!();

    #[inline(always)]
    unsafe fn load_across_gaps(from: *const u8) -> Self {
        #[target_feature(enable = "avx2")]
        #[inline]
        unsafe fn load(from: *const u8) -> __m256i {
            let vector;
            // SAFETY: the instruction only loads a vector, from pages that are readable.
            unsafe {
                asm!("vmovdqu {}, [{}]", out(ymm_reg) vector, in(reg) from, options(pure, readonly, nostack, preserves_flags));
            }
            vector
        }
        // SAFETY: the pages are readable, and `Self` proves AVX2.
        Self(unsafe { load(from) })
    }

    #[inline(always)]
    unsafe fn gather(from: impl Fn(usize) -> *const u8) -> Self {
        // SAFETY: a lane is readable at both addresses, and `Self` proves AVX2.
        Self(unsafe { _mm256_loadu2_m128i(from(1).cast(), from(0).cast()) })
    }

    #[inline(always)]
    unsafe fn gather_across_gaps(from: *const u8, offset: impl Fn(usize) -> isize) -> Self {
        // SAFETY: the pages of both lanes are readable, and `Self` proves AVX2.
        Self(unsafe { load_two_lanes(from, [offset(0), offset(1)]) })
    }

    #[inline(always)]
    unsafe fn stream(self, to: *mut u8) {
        // SAFETY: an aligned vector is writable at `to`, and `Self` proves AVX2.
        unsafe { _mm256_stream_si256(to.cast(), self.0) }
    }

    #[inline(always)]
    unsafe fn store_lane(self, lane: usize, to: *mut u8) {
        // SAFETY: a lane is writable at `to`, and `Self` proves AVX2.
        unsafe {
            let lane = match lane {
                0 => _mm256_castsi256_si128(self.0),
                _ => _mm256_extracti128_si256::<1>(self.0),
            };
            _mm_storeu_si128(to.cast(), lane);
        }
    }

    #[inline(always)]
    fn shuffle(self, indices: Self) -> Self {
        // SAFETY: `Self` proves AVX2.
        Self(unsafe { _mm256_shuffle_epi8(self.0, indices.0) })
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        // SAFETY: `Self` proves AVX2.
        Self(unsafe { _mm256_or_si256(self.0, other.0) })
    }

    #[inline(always)]
    fn blend(self, other: Self, mask: Self) -> Self {
        // SAFETY: `Self` proves AVX2.
        Self(unsafe { _mm256_blendv_epi8(self.0, other.0, mask.0) })
    }

    #[inline(always)]
    fn slide(self, next: Self) -> Self {
        // SAFETY: `Self` proves AVX2.
        Self(unsafe { _mm256_permute2x128_si256::<0x21>(self.0, next.0) })
    }

    #[inline(always)]
    fn zip<const WIDTH: usize>(self, other: Self) -> (Self, Self) {
        let (a, b) = (self.0, other.0);
        // SAFETY: `Self` proves AVX2.
        let (low, high) = unsafe {
            match WIDTH {
                1 => (_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)),
                2 => (_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)),
                4 => (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)),
                _ => (_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)),
            }
        };
        (Self(low), Self(high))
    }

    #[inline(always)]
    fn swap_fields<const BITS: i32>(self, other: Self) -> (Self, Self) {
        // SAFETY: `Self` proves AVX2.
        unsafe {
            let differing = _mm256_xor_si256(_mm256_srli_epi64::<BITS>(self.0), other.0);
            let even = _mm256_and_si256(differing, _mm256_set1_epi8(even_fields(BITS) as i8));
            let odd = _mm256_slli_epi64::<BITS>(even);
            (Self(_mm256_xor_si256(self.0, odd)), Self(_mm256_xor_si256(other.0, even)))
        }
    }

    #[inline(always)]
    fn widen_halves(halves: Block<u16>) -> Option<Block<f32>> {
        let [low, high]: [__m128i; 2] = cast(halves);
        // SAFETY: `Self` proves F16C.
        Some(cast(unsafe { [_mm256_cvtph_ps(low), _mm256_cvtph_ps(high)] }))
    }

    #[inline(always)]
    fn narrow_to_halves(floats: Block<f32>) -> Option<Block<u16>> {
        const NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT;
        let [low, high]: [__m256; 2] = cast(floats);
        // SAFETY: `Self` proves F16C.
        Some(cast(unsafe { [_mm256_cvtps_ph::<NEAREST>(low), _mm256_cvtps_ph::<NEAREST>(high)] }))
    }
}

//! AVX2: two lanes.

use std::arch::x86_64::*;

use crate::cpu::vector::{Vector, even_fields, ramp};

impl Vector for __m256i {
    const LANES: usize = 2;

    /// The rotation of a lane, and a mask of the bytes that it brings around.
    type Shift = (__m256i, __m256i);

    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        _mm256_loadu_si256(from.cast())
    }

    #[inline(always)]
    unsafe fn load_lanes(from: *const u8, stride_bytes: isize) -> Self {
        _mm256_loadu2_m128i(from.offset(stride_bytes).cast(), from.cast())
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        _mm256_storeu_si256(to.cast(), self);
    }

    #[inline(always)]
    unsafe fn stream(self, to: *mut u8) {
        _mm256_stream_si256(to.cast(), self);
    }

    #[inline(always)]
    unsafe fn fence() {
        _mm_sfence();
    }

    #[inline(always)]
    unsafe fn prefetch(line: *const u8) {
        _mm_prefetch::<_MM_HINT_T1>(line.cast());
    }

    #[inline(always)]
    unsafe fn prefetch_to_write(line: *const u8) {
        _mm_prefetch::<_MM_HINT_T0>(line.cast());
    }

    #[inline(always)]
    unsafe fn store_lane(self, lane: usize, to: *mut u8) {
        let lane = match lane {
            0 => _mm256_castsi256_si128(self),
            _ => _mm256_extracti128_si256::<1>(self),
        };
        _mm_storeu_si128(to.cast(), lane);
    }

    #[inline(always)]
    unsafe fn shuffle(self, indices: Self) -> Self {
        _mm256_shuffle_epi8(self, indices)
    }

    #[inline(always)]
    unsafe fn or(self, other: Self) -> Self {
        _mm256_or_si256(self, other)
    }

    #[inline(always)]
    unsafe fn blend(self, other: Self, mask: Self) -> Self {
        _mm256_blendv_epi8(self, other, mask)
    }

    #[inline(always)]
    unsafe fn zip<const WIDTH: usize>(self, other: Self) -> (Self, Self) {
        match WIDTH {
            1 => (_mm256_unpacklo_epi8(self, other), _mm256_unpackhi_epi8(self, other)),
            2 => (_mm256_unpacklo_epi16(self, other), _mm256_unpackhi_epi16(self, other)),
            4 => (_mm256_unpacklo_epi32(self, other), _mm256_unpackhi_epi32(self, other)),
            _ => (_mm256_unpacklo_epi64(self, other), _mm256_unpackhi_epi64(self, other)),
        }
    }

    #[inline(always)]
    unsafe fn swap_fields<const BITS: i32>(self, other: Self) -> (Self, Self) {
        let differing = _mm256_xor_si256(_mm256_srli_epi64::<BITS>(self), other);
        let even = _mm256_and_si256(differing, _mm256_set1_epi8(even_fields(BITS) as i8));
        (_mm256_xor_si256(self, _mm256_slli_epi64::<BITS>(even)), _mm256_xor_si256(other, even))
    }

    #[inline(always)]
    unsafe fn stream_lane(from: *const u8, to: *mut u8) {
        _mm_stream_si128(to.cast(), _mm_loadu_si128(from.cast()));
    }

    #[inline(always)]
    unsafe fn shift(bytes: usize) -> Self::Shift {
        let rotation = Self::load_lanes(ramp(bytes), 0);
        let around = _mm256_cmpgt_epi8(_mm256_set1_epi8(bytes as i8), Self::load_lanes(ramp(0), 0));
        (rotation, around)
    }

    #[inline(always)]
    unsafe fn funnel(self, next: Self, (rotation, around): Self::Shift) -> Self {
        let following = _mm256_permute2x128_si256::<0x21>(self, next);
        _mm256_shuffle_epi8(_mm256_blendv_epi8(self, following, around), rotation)
    }
}

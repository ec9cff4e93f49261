//! AVX-512 F and BW: four lanes. GFNI serves bits where the processor has it.

use std::arch::x86_64::*;

use crate::cpu::vector::{Vector, even_fields, ramp};

/// The truth table of "if the first, the second, and else the third".
const SELECT: i32 = 0xCA;

impl Vector for __m512i {
    const LANES: usize = 4;

    /// The rotation of a lane, and a mask of the bytes that it brings around.
    type Shift = (__m512i, __mmask64);

    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        _mm512_loadu_si512(from.cast())
    }

    #[inline(always)]
    unsafe fn load_lanes(from: *const u8, stride_bytes: isize) -> Self {
        let low = __m256i::load_lanes(from, stride_bytes);
        let high = __m256i::load_lanes(from.offset(2 * stride_bytes), stride_bytes);
        _mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high)
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        _mm512_storeu_si512(to.cast(), self);
    }

    #[inline(always)]
    unsafe fn stream(self, to: *mut u8) {
        _mm512_stream_si512(to.cast(), self);
    }

    #[inline(always)]
    unsafe fn fence() {
        __m256i::fence();
    }

    #[inline(always)]
    unsafe fn prefetch(line: *const u8) {
        __m256i::prefetch(line);
    }

    #[inline(always)]
    unsafe fn prefetch_to_write(line: *const u8) {
        __m256i::prefetch_to_write(line);
    }

    #[inline(always)]
    unsafe fn store_lane(self, lane: usize, to: *mut u8) {
        let lane = match lane {
            0 => _mm512_castsi512_si128(self),
            1 => _mm512_extracti32x4_epi32::<1>(self),
            2 => _mm512_extracti32x4_epi32::<2>(self),
            _ => _mm512_extracti32x4_epi32::<3>(self),
        };
        _mm_storeu_si128(to.cast(), lane);
    }

    #[inline(always)]
    unsafe fn shuffle(self, indices: Self) -> Self {
        _mm512_shuffle_epi8(self, indices)
    }

    #[inline(always)]
    unsafe fn or(self, other: Self) -> Self {
        _mm512_or_si512(self, other)
    }

    #[inline(always)]
    unsafe fn blend(self, other: Self, mask: Self) -> Self {
        _mm512_ternarylogic_epi64::<SELECT>(mask, other, self)
    }

    #[inline(always)]
    unsafe fn zip<const WIDTH: usize>(self, other: Self) -> (Self, Self) {
        match WIDTH {
            1 => (_mm512_unpacklo_epi8(self, other), _mm512_unpackhi_epi8(self, other)),
            2 => (_mm512_unpacklo_epi16(self, other), _mm512_unpackhi_epi16(self, other)),
            4 => (_mm512_unpacklo_epi32(self, other), _mm512_unpackhi_epi32(self, other)),
            _ => (_mm512_unpacklo_epi64(self, other), _mm512_unpackhi_epi64(self, other)),
        }
    }

    #[inline(always)]
    unsafe fn swap_fields<const BITS: i32>(self, other: Self) -> (Self, Self) {
        let (even, bits) = (_mm512_set1_epi8(even_fields(BITS) as i8), _mm_cvtsi32_si128(BITS));
        (
            _mm512_ternarylogic_epi64::<SELECT>(even, self, _mm512_sll_epi64(other, bits)),
            _mm512_ternarylogic_epi64::<SELECT>(even, _mm512_srl_epi64(self, bits), other),
        )
    }

    #[inline(always)]
    unsafe fn transpose_bit_squares(self) -> Self {
        // Multiplying the square by each unit vector picks out each of its columns.
        _mm512_gf2p8affine_epi64_epi8::<0>(
            _mm512_set1_epi64(0x8040_2010_0804_0201_u64 as i64),
            self,
        )
    }

    #[inline(always)]
    unsafe fn stream_lane(from: *const u8, to: *mut u8) {
        __m256i::stream_lane(from, to);
    }

    #[inline(always)]
    unsafe fn shift(bytes: usize) -> Self::Shift {
        let rotation = _mm512_broadcast_i32x4(_mm_loadu_si128(ramp(bytes).cast()));
        (rotation, ((1 << bytes) - 1) * 0x0001_0001_0001_0001)
    }

    #[inline(always)]
    unsafe fn funnel(self, next: Self, (rotation, around): Self::Shift) -> Self {
        let following = _mm512_alignr_epi64::<2>(next, self);
        _mm512_shuffle_epi8(_mm512_mask_blend_epi8(around, self, following), rotation)
    }
}

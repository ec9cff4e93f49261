// Rearranging bytes among the registers of a thread and its neighbour.
#pragma once

#include "types.cuh"

namespace cornerturn {

// The bits of `set` where `mask` has ones, and of `clear` elsewhere.
CT_DEVICE u32 select_bits(u32 mask, u32 set, u32 clear) {
#ifdef __CUDA_ARCH__
  // Written with C++ operators and a constant mask, this would compile to two instructions.
  u32 result;
  asm("lop3.b32 %0, %1, %2, %3, 0xE4;" : "=r"(result) : "r"(set), "r"(clear), "r"(mask));
  return result;
#else
  return (set & mask) | (clear & ~mask);
#endif
}

// Swaps the odd BITS-wide fields of `a` with the even ones of `b`.
template <int BITS>
CT_DEVICE void swap_fields(u32& a, u32& b) {
  const u32 old_a = a;
  if constexpr (BITS >= 8) {
    a = __byte_perm(old_a, b, BITS == 8 ? 0x6240 : 0x5410);
    b = __byte_perm(old_a, b, BITS == 8 ? 0x7351 : 0x7632);
  } else {
    constexpr u32 EVEN = ~0u / ((1u << BITS) + 1);
    a = select_bits(EVEN, old_a, b << BITS);
    b = select_bits(EVEN, old_a >> BITS, b);
  }
}

// Turns squares of N by N elements, given one dword of each row. A dword may hold several such
// squares side by side. Each step swaps the two off-diagonal quarters of every square, and the next
// step does the same within each quarter.
template <int BITS, int N, int DISTANCE = N / 2>
CT_DEVICE void turn_dwords(u32 (&dwords)[N]) {
  if constexpr (DISTANCE > 0) {
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if (!(i & DISTANCE)) swap_fields<BITS * DISTANCE>(dwords[i], dwords[i | DISTANCE]);
    }
    turn_dwords<BITS, N, DISTANCE / 2>(dwords);
  }
}

// The same for rows that are held in another order: `dwords[i]` is row `i ^ swizzle`, before and
// after. Where the swizzle has a step's bit, the two rows of each pair change roles.
template <int BITS, u32 N, u32 DISTANCE = N / 2>
CT_DEVICE void turn_swizzled(u32 (&dwords)[N], u32 swizzle) {
  if constexpr (DISTANCE > 0) {
    constexpr u32 FIELD_BITS = BITS * DISTANCE, EVEN = ~0u / ((1u << FIELD_BITS) + 1);
    const bool is_swapped = swizzle & DISTANCE;
    const u32 kept = is_swapped ? ~EVEN : EVEN, right = is_swapped ? -FIELD_BITS : FIELD_BITS;
    const u32 evens = FIELD_BITS == 8 ? 0x6240 : 0x5410, odds = FIELD_BITS == 8 ? 0x7351 : 0x7632;
#pragma unroll
    for (u32 i = 0; i < N; ++i) {
      if (i & DISTANCE) continue;
      const u32 a = dwords[i], b = dwords[i | DISTANCE];
      if constexpr (FIELD_BITS >= 8) {
        dwords[i] = __byte_perm(a, b, is_swapped ? odds ^ 0x4444 : evens);
        dwords[i | DISTANCE] = __byte_perm(a, b, is_swapped ? evens ^ 0x4444 : odds);
      } else {
        dwords[i] = select_bits(kept, a, __funnelshift_r(b, b, -right));
        dwords[i | DISTANCE] = select_bits(kept, __funnelshift_r(a, a, right), b);
      }
    }
    turn_swizzled<BITS, N, DISTANCE / 2>(dwords, swizzle);
  }
}

// Turns the squares of rows that are several dwords long, each dword on its own.
template <int BITS, int COUNT, int N>
CT_DEVICE void turn_squares(Dwords<COUNT> (&rows)[N]) {
#pragma unroll
  for (int dword = 0; dword < COUNT; ++dword) {
    u32 square[N];
#pragma unroll
    for (int i = 0; i < N; ++i) square[i] = rows[i].dwords[dword];
    turn_dwords<BITS>(square);
#pragma unroll
    for (int i = 0; i < N; ++i) rows[i].dwords[dword] = square[i];
  }
}

// Turns one square of 4 by 4 elements of 3 bytes, which straddle dwords and so are unpacked first.
template <>
CT_DEVICE void turn_squares<24>(Dwords<3> (&rows)[4]) {
  u32 elements[4][4];
#pragma unroll
  for (int row = 0; row < 4; ++row) {
    const u32* dwords = rows[row].dwords;
    elements[0][row] = dwords[0];
    elements[1][row] = __byte_perm(dwords[0], dwords[1], 0x0543);
    elements[2][row] = __byte_perm(dwords[1], dwords[2], 0x0432);
    elements[3][row] = dwords[2] >> 8;
  }
#pragma unroll
  for (int col = 0; col < 4; ++col) {
    const u32* down = elements[col];
    rows[col] = {__byte_perm(down[0], down[1], 0x4210), __byte_perm(down[1], down[2], 0x5421),
                 __byte_perm(down[2], down[3], 0x6542)};
  }
}

// The dword that is made of the low halves of two registers, or the low bytes of four.
template <u32 COUNT>
CT_DEVICE u32 join_units(const u32 (&units)[COUNT]) {
  if constexpr (COUNT == 4) {
    return __byte_perm(__byte_perm(units[0], units[1], 0x40), __byte_perm(units[2], units[3], 0x40),
                       0x5410);
  } else {
    return COUNT == 2 ? __byte_perm(units[0], units[COUNT - 1], 0x5410) : units[0];
  }
}

// Reads COUNT dwords that start `bytes % 4` bytes into `dwords`, which must have one more.
template <int COUNT>
CT_DEVICE Dwords<COUNT> funnel(const u32* dwords, u32 bytes) {
  Dwords<COUNT> result;
#pragma unroll
  for (int i = 0; i < COUNT; ++i) {
    result.dwords[i] = __funnelshift_r(dwords[i], dwords[i + 1], 8 * bytes);
  }
  return result;
}

// Realigns a unit that was loaded from the aligned address below the wanted one: drops its first
// `bytes`, and makes up the end from the first LENT dwords of the next lane's unit. The whole warp
// must call it.
template <int LENT, int COUNT>
CT_DEVICE Dwords<COUNT> shift_from_neighbour(Dwords<COUNT> own, u32 bytes) {
  u32 dwords[COUNT + LENT];
#pragma unroll
  for (int i = 0; i < COUNT; ++i) {
    dwords[i] = own.dwords[i];
    if (i < LENT) dwords[COUNT + i] = __shfl_down_sync(~0u, own.dwords[i], 1);
  }
  // Registers cannot be indexed at run time, so whole dwords move by selection: two, then one.
#pragma unroll
  for (int distance = LENT / 2; distance > 0; --distance) {
#pragma unroll
    for (int i = 0; i < COUNT + distance; ++i) {
      dwords[i] = bytes & 4 * distance ? dwords[i + distance] : dwords[i];
    }
  }
  return funnel<COUNT>(dwords, bytes);
}

}  // namespace cornerturn

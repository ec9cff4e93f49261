// Rearranging bytes among the registers of a thread and its neighbour.
#pragma once

#include "types.cuh"

namespace cornerturn {

// The bits of `set` where `mask` has ones, and of `clear` elsewhere.
CT_DEVICE u32 select_bits(u32 mask, u32 set, u32 clear) {
#ifdef __CUDA_ARCH__
  // Written with operators, constant masks make this two instructions.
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

// Transposes the squares of N by N elements that lie side by side in one word for each row, by
// swapping the two off-diagonal quarters of ever smaller squares.
template <int BITS, int N, int DISTANCE = N / 2>
CT_DEVICE void transpose_words(u32 (&words)[N]) {
  if constexpr (DISTANCE > 0) {
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if (!(i & DISTANCE)) swap_fields<BITS * DISTANCE>(words[i], words[i | DISTANCE]);
    }
    transpose_words<BITS, N, DISTANCE / 2>(words);
  }
}

// The same for several words of each row.
template <int BITS, int COUNT, int N>
CT_DEVICE void transpose_squares(Words<COUNT> (&rows)[N]) {
#pragma unroll
  for (int word = 0; word < COUNT; ++word) {
    u32 square[N];
#pragma unroll
    for (int i = 0; i < N; ++i) square[i] = rows[i].words[word];
    transpose_words<BITS>(square);
#pragma unroll
    for (int i = 0; i < N; ++i) rows[i].words[word] = square[i];
  }
}

// And for one square of 4 by 4 elements of 3 bytes.
template <>
CT_DEVICE void transpose_squares<24>(Words<3> (&rows)[4]) {
  u32 elements[4][4];
#pragma unroll
  for (int row = 0; row < 4; ++row) {
    const u32* words = rows[row].words;
    elements[0][row] = words[0];
    elements[1][row] = __byte_perm(words[0], words[1], 0x0543);
    elements[2][row] = __byte_perm(words[1], words[2], 0x0432);
    elements[3][row] = words[2] >> 8;
  }
#pragma unroll
  for (int col = 0; col < 4; ++col) {
    const u32* down = elements[col];
    rows[col] = {__byte_perm(down[0], down[1], 0x4210), __byte_perm(down[1], down[2], 0x5421),
                 __byte_perm(down[2], down[3], 0x6542)};
  }
}

// The words that start `bytes % 4` into one word more.
template <int COUNT>
CT_DEVICE Words<COUNT> funnel(const u32* words, u32 bytes) {
  Words<COUNT> result;
#pragma unroll
  for (int i = 0; i < COUNT; ++i) {
    result.words[i] = __funnelshift_r(words[i], words[i + 1], 8 * bytes);
  }
  return result;
}

// The words that start `bytes` into this thread's and run on into the next thread's first `LENT`.
// The whole warp must call it.
template <int LENT, int COUNT>
CT_DEVICE Words<COUNT> shift_from_neighbour(Words<COUNT> own, u32 bytes) {
  u32 words[COUNT + LENT];
#pragma unroll
  for (int i = 0; i < COUNT; ++i) {
    words[i] = own.words[i];
    if (i < LENT) words[COUNT + i] = __shfl_down_sync(~0u, own.words[i], 1);
  }
  // Registers cannot be indexed at run time, so whole words move by selection: two, then one.
#pragma unroll
  for (int distance = LENT / 2; distance > 0; --distance) {
#pragma unroll
    for (int i = 0; i < COUNT + distance; ++i) {
      words[i] = bytes & 4 * distance ? words[i + distance] : words[i];
    }
  }
  return funnel<COUNT>(words, bytes);
}

}  // namespace cornerturn

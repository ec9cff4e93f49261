// Rearranging bytes among the registers of a thread and its neighbour.
#pragma once

#include "types.cuh"

namespace cornerturn {

// Transposes a square of N by N elements that is held as one word for each row.
template <int N>
CT_DEVICE void transpose_words(u32 (&words)[N]) {
  static_assert(N == 1 || N == 2 || N == 4, "a word holds 1, 2 or 4 elements");
  if constexpr (N == 2) {
    const u32 a = words[0], b = words[1];
    words[0] = __byte_perm(a, b, 0x5410);
    words[1] = __byte_perm(a, b, 0x7632);
  } else if constexpr (N == 4) {
    const u32 left_top = __byte_perm(words[0], words[1], 0x5140);
    const u32 right_top = __byte_perm(words[0], words[1], 0x7362);
    const u32 left_bottom = __byte_perm(words[2], words[3], 0x5140);
    const u32 right_bottom = __byte_perm(words[2], words[3], 0x7362);
    words[0] = __byte_perm(left_top, left_bottom, 0x5410);
    words[1] = __byte_perm(left_top, left_bottom, 0x7632);
    words[2] = __byte_perm(right_top, right_bottom, 0x5410);
    words[3] = __byte_perm(right_top, right_bottom, 0x7632);
  }
}

// The chunk that starts `bytes % 4` into five words.
CT_DEVICE Chunk funnel(const u32* words, int bytes) {
  Chunk chunk;
#pragma unroll
  for (int i = 0; i < CHUNK_WORDS; ++i) {
    chunk.words[i] = __funnelshift_r(words[i], words[i + 1], 8 * bytes);
  }
  return chunk;
}

// The chunk that starts `bytes` into this thread's and runs on into the next thread's. The whole
// warp must call it.
CT_DEVICE Chunk shift_from_neighbour(Chunk own, int bytes) {
  u32 words[2 * CHUNK_WORDS];
#pragma unroll
  for (int i = 0; i < CHUNK_WORDS; ++i) {
    words[i] = own.words[i];
    words[CHUNK_WORDS + i] = __shfl_down_sync(~0u, own.words[i], 1);
  }
  // Registers cannot be indexed at run time, so whole words move by selection: two, then one.
#pragma unroll
  for (int distance = 2; distance > 0; --distance) {
#pragma unroll
    for (int i = 0; i < CHUNK_WORDS + distance; ++i) {
      words[i] = bytes & 4 * distance ? words[i + distance] : words[i];
    }
  }
  return funnel(words, bytes);
}

}  // namespace cornerturn

// The kernel for packed matrices that suit no strip or tile, such as tiny ones. Each thread makes
// one byte of the destination, from one element of each of 8, 4 or 2 source rows.
//
//   source, 2 bits an element      destination
//   . a . .
//   . b . .                -->     row 1:  | a b c d | ...
//   . c . .
//   . d . .
#pragma once

#include "launch.cuh"
#include "memory.cuh"

namespace cornerturn {

// Makes byte number `byte` of the destination row for the source column `col`.
template <int BITS, Access ACCESS>
CT_DEVICE u8 gather_byte(const Matrix& matrix, i64 col, i64 byte) {
  constexpr int PER_BYTE = 8 / BITS;
  const u64 position = col ^ matrix.packing.position_mask;
  u32 value = 0;
#pragma unroll
  for (int i = 0; i < PER_BYTE; ++i) {
    const i64 row = (byte * PER_BYTE + i) ^ matrix.packing.position_mask;
    if (row < matrix.rows.len) {
      const u8* from = matrix.src + row * matrix.rows.src_stride_bytes + position / PER_BYTE;
      value |= (load<u8, ACCESS>(from) >> position % PER_BYTE * BITS & ((1 << BITS) - 1))
               << i * BITS;
    }
  }
  return value;
}

template <int BITS, int BLOCK_THREADS>
struct GatherPacked {
  static constexpr int THREADS = BLOCK_THREADS;
  using Params = Launch;
  using Shared = NoShared;

  // A thread's coordinates are the byte within a destination row, and that row.
  static CT_DEVICE void run(const Launch& launch, Shared&) {
    u64 index = u64(blockIdx.x) * THREADS + threadIdx.x;
    const i64 byte = launch.grid[0].take_coordinate(index);
    const i64 col = launch.grid[1].take_coordinate(index);
    const Matrix matrix = launch.take_matrix(index);
    if (index != 0) return;
    store(matrix.dst + col * matrix.cols.dst_stride_bytes + byte,
          gather_byte<BITS, Access::ReadOnly>(matrix, col, byte));
  }
};

}  // namespace cornerturn

// Tiny packed squares in place. Each block holds whole matrices, with a thread for each byte.
//
//   threads:   | matrix 0: row 0, row 1, ... | matrix 1: row 0, row 1, ... | idle |
//
// Every thread gathers its byte of the result before any thread stores one.
#pragma once

#include "packed_gather.cuh"

namespace cornerturn {

template <int BITS, int BLOCK_THREADS>
struct SwapPacked {
  static constexpr int THREADS = BLOCK_THREADS;
  using Params = Launch;
  using Shared = NoShared;

  // A thread's coordinates are the byte within a row, the row, and the matrix within the block.
  static CT_DEVICE void run(const Launch& launch, Shared&) {
    u32 thread = threadIdx.x;
    const u32 byte = launch.grid[0].take_coordinate(thread);
    const u32 row = launch.grid[1].take_coordinate(thread);
    u64 index = blockIdx.x * launch.grid[2].value + thread;
    const Matrix matrix = launch.take_matrix(index);
    const bool has_byte = thread < launch.grid[2].value && index == 0;

    const u8 value = has_byte ? gather_byte<BITS, Access::InPlace>(matrix, row, byte) : 0;
    __syncthreads();
    if (has_byte) store(matrix.dst + row * matrix.cols.dst_stride_bytes + byte, value);
  }
};

}  // namespace cornerturn

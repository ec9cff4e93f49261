// Squares in place that need no tiles, because the elements are very wide or the matrices tiny.
#pragma once

#include "gather.cuh"
#include "pairs.cuh"
#include "slice.cuh"

namespace cornerturn {

// Each warp swaps one slice of two mirrored elements.
template <class Unit, int BLOCK_THREADS>
struct SwapWide {
  static constexpr int THREADS = BLOCK_THREADS;
  using Params = Launch;
  using Shared = NoShared;

  // The digits are the slice, and as in pairs.cuh, the distance less one and the row.
  static CT_DEVICE void run(const Launch& launch, Shared&) {
    u64 index = u64(blockIdx.x) * (THREADS / WARP) + threadIdx.x / WARP;
    const u64 element_bytes = launch.first.cols.src_stride_bytes;
    const Slice<Unit> slice(element_bytes, launch.digits[0].take_digit(index), threadIdx.x % WARP,
                            WARP);
    const u32 distance = launch.digits[1].take_digit(index) + 1;
    const Mirrored at(launch.digits[2].take_digit(index), distance, launch.digits[2].value);
    const Matrix matrix = launch.take_matrix(index);
    if (index != 0 || at.is_repeat) return;

    const i64 pitch_bytes = matrix.rows.src_stride_bytes;
    u8* one = matrix.dst + at.row * pitch_bytes + at.col * element_bytes;
    u8* other = matrix.dst + at.col * pitch_bytes + at.row * element_bytes;
    typename Slice<Unit>::Held from_one, from_other;
    slice.read(one, from_one);
    slice.read(other, from_other);
    slice.write(one, from_other);
    slice.write(other, from_one);
  }
};

// Each block holds whole packed matrices, with a thread for each byte.
template <int BITS, int BLOCK_THREADS>
struct SwapPacked {
  static constexpr int THREADS = BLOCK_THREADS;
  using Params = Launch;
  using Shared = NoShared;

  // A thread's digits are the byte within a row, the row, and the matrix within the block.
  static CT_DEVICE void run(const Launch& launch, Shared&) {
    u32 thread = threadIdx.x;
    const u32 byte = launch.digits[0].take_digit(thread);
    const u32 row = launch.digits[1].take_digit(thread);
    u64 index = blockIdx.x * launch.digits[2].value + thread;
    const Matrix matrix = launch.take_matrix(index);
    const bool has_byte = thread < launch.digits[2].value && index == 0;

    const u8 value = has_byte ? gather_byte<BITS, Access::InPlace>(matrix, row, byte) : 0;
    __syncthreads();
    if (has_byte) store(matrix.dst + row * matrix.cols.dst_stride_bytes + byte, value);
  }
};

}  // namespace cornerturn

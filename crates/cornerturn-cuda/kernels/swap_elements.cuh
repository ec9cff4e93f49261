// Squares in place whose elements are so wide that each is a long run already, and needs no tile.
// Each warp swaps one slice of two mirrored elements, through its registers.
//
//   . . . . [0|1|2]     An element has three slices here,
//   . . . . . . . .     so three warps swap this pair.
//   [0|1|2] . . . .
#pragma once

#include "pairs.cuh"
#include "slice.cuh"

namespace cornerturn {

template <class Unit, int BLOCK_THREADS>
struct SwapElements {
  static constexpr int THREADS = BLOCK_THREADS;
  using Params = Launch;
  using Shared = NoShared;

  // A warp's coordinates are the slice, the distance less one, and the row, as pairs.cuh has them.
  static CT_DEVICE void run(const Launch& launch, Shared&) {
    u64 index = u64(blockIdx.x) * (THREADS / WARP) + threadIdx.x / WARP;
    const u64 element_bytes = launch.first.cols.src_stride_bytes;
    const Slice<Unit> slice(element_bytes, launch.grid[0].take_coordinate(index),
                            threadIdx.x % WARP, WARP);
    const u32 distance = launch.grid[1].take_coordinate(index) + 1;
    const Mirrored at(launch.grid[2].take_coordinate(index), distance, launch.grid[2].value);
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

}  // namespace cornerturn

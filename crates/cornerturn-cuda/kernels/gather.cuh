// The kernel for whole bytes that needs no shared memory, and so takes any width and any strides.
//
//   source                              destination
//   thread 0 ->  a0 a1 a2 a3 | a4 ...   a0 b0 c0 ...
//   thread 1 ->  b0 b1 b2 b3 | b4 ...   a1 b1 c1 ...
//   thread 2 ->  c0 c1 c2 c3 | c4 ...   a2 b2 c2 ...
//
// An element is one or more units, the widest to which every address and stride is aligned. Threads
// are numbered along a destination row, so their stores coalesce. Each moves its unit for a group
// of columns, so that it uses all of the source sector that its first load fetches.
#pragma once

#include "launch.cuh"
#include "memory.cuh"

namespace cornerturn {

template <class Unit, int GROUP_COLS, int BLOCK_THREADS>
struct Gather {
  static constexpr int THREADS = BLOCK_THREADS;
  using Params = Launch;
  using Shared = NoShared;

  // A thread's coordinates are the unit within the element, the row, and the group of columns.
  static CT_DEVICE void run(const Launch& launch, Shared&) {
    u64 index = u64(blockIdx.x) * THREADS + threadIdx.x;
    const i64 byte = launch.grid[0].take_coordinate(index) * i64(sizeof(Unit));
    const i64 row = launch.grid[1].take_coordinate(index);
    const i64 left = launch.grid[2].take_coordinate(index) * GROUP_COLS;
    const Matrix matrix = launch.take_matrix(index);
    if (index != 0) return;

    const Axis &rows = matrix.rows, &cols = matrix.cols;
    const u8* from = matrix.src + row * rows.src_stride_bytes + left * cols.src_stride_bytes + byte;
    u8* to = matrix.dst + row * rows.dst_stride_bytes + left * cols.dst_stride_bytes + byte;
    const int count = at_most(cols.len - left, GROUP_COLS);

    Unit units[GROUP_COLS] = {};
#pragma unroll
    for (int col = 0; col < GROUP_COLS; ++col) {
      if (col < count) units[col] = load<Unit>(from + col * cols.src_stride_bytes);
    }
#pragma unroll
    for (int col = 0; col < GROUP_COLS; ++col) {
      if (col < count) store(to + col * cols.dst_stride_bytes, units[col]);
    }
  }
};

}  // namespace cornerturn

// The kernels for any element width and any strides.
//
// An element is one or more units, the widest that every address and stride is aligned to. Threads
// are numbered along a destination row, so stores coalesce. Each moves its unit for a group of
// columns, so it uses the rest of the source sector that it has fetched.
//
//   thread 0 -> a0 a1 a2 a3 | a4 ...
//   thread 1 -> b0 b1 b2 b3 | b4 ...
#pragma once

#include "launch.cuh"
#include "memory.cuh"

namespace cornerturn {

template <class Unit, int GROUP_COLS, int BLOCK_THREADS>
struct Gather {
  static constexpr int THREADS = BLOCK_THREADS;
  using Params = Launch;
  using Shared = NoShared;

  // The digits are the unit within the element, the row, and the group of columns.
  static CT_DEVICE void run(const Launch& launch, Shared&) {
    u64 index = u64(blockIdx.x) * THREADS + threadIdx.x;
    const i64 byte = launch.digits[0].take_digit(index) * i64(sizeof(Unit));
    const i64 row = launch.digits[1].take_digit(index);
    const i64 left = launch.digits[2].take_digit(index) * GROUP_COLS;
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

// One byte of the destination row for a column of packed elements.
template <int BITS, Access ACCESS>
CT_DEVICE u8 gather_byte(const Matrix& matrix, i64 col, i64 byte) {
  constexpr int PER_BYTE = 8 / BITS;
  const u64 position = col ^ matrix.packing.flip;
  u32 value = 0;
#pragma unroll
  for (int i = 0; i < PER_BYTE; ++i) {
    const i64 row = (byte * PER_BYTE + i) ^ matrix.packing.flip;
    if (row < matrix.rows.len) {
      const u8* from = matrix.src + row * matrix.rows.src_stride_bytes + position / PER_BYTE;
      value |= (load<u8, ACCESS>(from) >> position % PER_BYTE * BITS & ((1 << BITS) - 1))
               << i * BITS;
    }
  }
  return value;
}

// For packed matrices that suit no strip or tile: one thread makes each byte of the destination.
template <int BITS, int BLOCK_THREADS>
struct GatherPacked {
  static constexpr int THREADS = BLOCK_THREADS;
  using Params = Launch;
  using Shared = NoShared;

  // The digits are the byte within a destination row, and that row.
  static CT_DEVICE void run(const Launch& launch, Shared&) {
    u64 index = u64(blockIdx.x) * THREADS + threadIdx.x;
    const i64 byte = launch.digits[0].take_digit(index);
    const i64 col = launch.digits[1].take_digit(index);
    const Matrix matrix = launch.take_matrix(index);
    if (index != 0) return;
    store(matrix.dst + col * matrix.cols.dst_stride_bytes + byte,
          gather_byte<BITS, Access::ReadOnly>(matrix, col, byte));
  }
};

}  // namespace cornerturn

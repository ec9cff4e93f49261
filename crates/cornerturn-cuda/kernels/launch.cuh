// The start of every kernel's one parameter, and how a block finds its work from it.
// src/launch/params/ mirrors this file.
//
// CUDA's own grid is used in one dimension only, because the other two stop at 65,535. A block, or
// in some kernels a thread or a warp, splits its index into coordinates instead, the fastest first:
//
//   index = c0 + len0 * (c1 + len1 * (c2 + ...))
//
// The first coordinates are along the axes of `grid`, whose meaning each kernel states. The rest
// are along the axes of the batch, and select the matrix.
#pragma once

#include "types.cuh"

namespace cornerturn {

// Divides by multiplying, since a GPU has no instruction that divides integers. An index must be
// below 2^63, or below 2^31 if it has 32 bits.
struct Divisor {
  u64 value;
  u64 multiplier_64;
  u32 multiplier_32;
  u32 shift;

  CT_DEVICE u64 divide(u64 index) const { return __umul64hi(2 * index, multiplier_64) >> shift; }
  CT_DEVICE u32 divide(u32 index) const { return __umulhi(2 * index, multiplier_32) >> shift; }

  // Splits `index` along an axis of this length: returns the remainder, and leaves the quotient.
  template <class Index>
  CT_DEVICE Index take_coordinate(Index& index) const {
    const Index quotient = divide(index);
    const Index coordinate = index - quotient * Index(value);
    index = quotient;
    return coordinate;
  }
};

struct BatchAxis {
  Divisor len;
  i64 src_stride_bytes;
  i64 dst_stride_bytes;
};

constexpr int MAX_BATCH_AXES = 30;

struct Launch {
  Matrix first;     // The matrix whose coordinates in the batch are all zero.
  Divisor grid[5];  // The length of each axis of the grid.
  u64 batch_axes;
  BatchAxis batch[MAX_BATCH_AXES];

  // Takes the batch's coordinates from `index`, and returns that matrix. If `index` is not zero
  // afterwards, it was past the end of the batch.
  template <class Index>
  CT_DEVICE Matrix take_matrix(Index& index) const {
    Matrix matrix = first;
#pragma unroll 1
    for (int axis = 0; axis < int(batch_axes); ++axis) {
      const i64 coordinate = batch[axis].len.take_coordinate(index);
      matrix.src += coordinate * batch[axis].src_stride_bytes;
      matrix.dst += coordinate * batch[axis].dst_stride_bytes;
    }
    return matrix;
  }
};

static_assert(sizeof(Launch) == 1400, "src/launch/params/ must change with this file");

// For kernels that use no shared memory.
struct NoShared {};

}  // namespace cornerturn

// Defines the entry point of a kernel: a type with THREADS, Params, Shared and run(). It may use
// the registers that leave room for `resident_blocks` on a multiprocessor.
#define CORNERTURN_KERNEL(name, resident_blocks)                                           \
  extern "C" __global__ void __launch_bounds__(cornerturn::name::THREADS, resident_blocks) \
      name(const cornerturn::name::Params params) {                                        \
    __shared__ cornerturn::name::Shared shared;                                            \
    cornerturn::name::run(params, shared);                                                 \
  }

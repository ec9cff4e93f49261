// The start of every kernel's one parameter, which src/launch/params.rs mirrors, and its decoding.
//
// Grids are one-dimensional, because the other two dimensions stop at 65,535.
#pragma once

#include "types.cuh"

namespace cornerturn {

// Divides by multiplying. An index must be below 2^63, or below 2^31 if it has 32 bits.
struct Divisor {
  u64 value;
  u64 multiplier_64;
  u32 multiplier_32;
  u32 shift;

  CT_DEVICE u64 divide(u64 index) const { return __umul64hi(2 * index, multiplier_64) >> shift; }
  CT_DEVICE u32 divide(u32 index) const { return __umulhi(2 * index, multiplier_32) >> shift; }

  // Removes the lowest digit, in this base, from `index` and returns it.
  template <class Index>
  CT_DEVICE Index take_digit(Index& index) const {
    const Index quotient = divide(index);
    const Index digit = index - quotient * Index(value);
    index = quotient;
    return digit;
  }
};

struct BatchAxis {
  Divisor len;
  i64 src_stride_bytes;
  i64 dst_stride_bytes;
};

constexpr int MAX_BATCH_AXES = 30;

// A block or thread reads its number as digits that the kernel defines, and then the batch's.
struct Launch {
  Matrix first;
  Divisor digits[5];
  u64 batch_axes;
  BatchAxis batch[MAX_BATCH_AXES];

  // Takes the batch's digits from `index`. Anything left in it is past the end of the batch.
  template <class Index>
  CT_DEVICE Matrix take_matrix(Index& index) const {
    Matrix matrix = first;
#pragma unroll 1
    for (int axis = 0; axis < int(batch_axes); ++axis) {
      const i64 digit = batch[axis].len.take_digit(index);
      matrix.src += digit * batch[axis].src_stride_bytes;
      matrix.dst += digit * batch[axis].dst_stride_bytes;
    }
    return matrix;
  }
};

static_assert(sizeof(Launch) == 1400, "params.rs must change with this file");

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

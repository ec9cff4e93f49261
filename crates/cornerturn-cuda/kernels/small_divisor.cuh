// Division of the small numbers that count within a block.
#pragma once

#include "types.cuh"

namespace cornerturn {

// Divides a number below 2^16, given the divisor's reciprocal rounded up. The bits of such a number
// are also a subnormal float, and the product of that is rounded to a whole number of the same
// kind. That is faster than an integer's high product.
CT_DEVICE u32 divide_small(u32 index, float reciprocal) {
  return __float_as_uint(__fmul_rz(__uint_as_float(index), reciprocal));
}

struct SmallDivisor {
  u32 value;
  float reciprocal;

  static CT_DEVICE SmallDivisor of(u32 value) {
    return {value, __uint_as_float(__float_as_uint(1.0f / float(value)) + 1)};
  }

  CT_DEVICE u32 divide(u32 index) const { return divide_small(index, reciprocal); }
};

}  // namespace cornerturn

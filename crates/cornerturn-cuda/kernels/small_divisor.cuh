// Division of the small numbers that count within a block.
#pragma once

#include "types.cuh"

namespace cornerturn {

// Divides a number below 2^17, given the divisor's reciprocal rounded up, with one multiplication
// of floats. Read as a float, the number's bits are a subnormal that counts steps of 2^-149. The
// product is another, and rounding it towards zero drops the fraction, so its bits are the
// quotient. That is faster than taking the high half of a product of integers.
CT_DEVICE u32 divide_small(u32 index, float reciprocal) {
  return __float_as_uint(__fmul_rz(__uint_as_float(index), reciprocal));
}

// A divisor together with the reciprocal that `divide_small` takes.
struct SmallDivisor {
  u32 value;
  float reciprocal;

  static CT_DEVICE SmallDivisor of(u32 value) {
    return {value, __uint_as_float(__float_as_uint(1.0f / float(value)) + 1)};
  }

  CT_DEVICE u32 divide(u32 index) const { return divide_small(index, reciprocal); }
};

}  // namespace cornerturn

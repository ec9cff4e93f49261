// The value of a conversion, one number at a time, in instructions that every GPU has. It matches
// the CPU's cpu/convert/scalar.rs bit for bit, and so must any faster form of it.
//
//   bits --widen--> W --scale_real or scale_complex--> W --narrow--> bits
//
// W, the working type, is float or double. It holds the source's type exactly, so only the last two
// steps round.
#pragma once

#include "types.cuh"

namespace cornerturn {

// A real type, or that of a complex number's parts. src/launch/params/conversion.rs has the codes.
enum class Number : u32 { U8, I8, U16, I16, I32, F16, Bf16, F32, F64, F8E4M3, F8E5M2 };

// The arithmetic of a working type. The intrinsics keep the compiler from fusing its operations.
template <class W>
struct Working;

template <>
struct Working<float> {
  using Bits = u32;
  static constexpr int MANTISSA_BITS = 23, BIAS = 127;
  static CT_DEVICE Bits to_bits(float value) { return __float_as_uint(value); }
  static CT_DEVICE float from_bits(Bits bits) { return __uint_as_float(bits); }
  static CT_DEVICE float multiply(float a, float b) { return __fmul_rn(a, b); }
  static CT_DEVICE float add(float a, float b) { return __fadd_rn(a, b); }
  static CT_DEVICE int nearest_int(float value) { return __float2int_rn(value); }
};

template <>
struct Working<double> {
  using Bits = u64;
  static constexpr int MANTISSA_BITS = 52, BIAS = 1023;
  static CT_DEVICE Bits to_bits(double value) { return __double_as_longlong(value); }
  static CT_DEVICE double from_bits(Bits bits) { return __longlong_as_double(bits); }
  static CT_DEVICE double multiply(double a, double b) { return __dmul_rn(a, b); }
  static CT_DEVICE double add(double a, double b) { return __dadd_rn(a, b); }
  // The instruction turns a NaN into 0 only from a float.
  static CT_DEVICE int nearest_int(double value) {
    return value != value ? 0 : __double2int_rn(value);
  }
};

template <class W>
CT_DEVICE W power_of_two(int exponent) {
  using Math = Working<W>;
  return Math::from_bits(typename Math::Bits(exponent + Math::BIAS) << Math::MANTISSA_BITS);
}

// A float of 8 or 16 bits. Its code is its bits without the sign, which grow with its magnitude.
// LARGEST is the code of the largest finite number, and infinity, if there is one, is the next.
template <int EXPONENT_BITS, int MANTISSA_BITS, u32 LARGEST, bool HAS_INFINITY, bool SATURATES>
struct SmallFloat {
  static constexpr int BIAS = (1 << (EXPONENT_BITS - 1)) - 1;
  static constexpr u32 SIGN = 1u << (EXPONENT_BITS + MANTISSA_BITS);

  // Every such number is also a float.
  static CT_DEVICE float widen(u32 bits) {
    const u32 code = bits & (SIGN - 1);
    // In a float's fields the code has the right value but for the bias, subnormals too.
    const float shifted = __uint_as_float(code << (23 - MANTISSA_BITS));
    u32 magnitude = __float_as_uint(__fmul_rn(shifted, power_of_two<float>(127 - BIAS)));
    if (code > LARGEST) magnitude = HAS_INFINITY && code == LARGEST + 1 ? 0x7F800000 : 0x7FC00000;
    return __uint_as_float(magnitude | (bits & SIGN) << (31 - EXPONENT_BITS - MANTISSA_BITS));
  }

  template <class W>
  static CT_DEVICE u32 narrow(W value) {
    using Math = Working<W>;
    using Bits = typename Math::Bits;
    constexpr int DROPPED = Math::MANTISSA_BITS - MANTISSA_BITS;
    const Bits bits = Math::to_bits(value) << 1 >> 1;
    const W magnitude = Math::from_bits(bits);
    Bits code;
    if (value != value) {
      code = SIGN - 1;
    } else if (magnitude < power_of_two<W>(1 - BIAS)) {
      // The last bit of this sum is worth the least subnormal, so the addition rounds.
      const W large = power_of_two<W>(1 - BIAS + DROPPED);
      code = Math::to_bits(Math::add(magnitude, large)) - Math::to_bits(large);
    } else {
      // Just under half of the last bit that is kept, or half if that bit is odd.
      code = (bits + (Bits(1) << (DROPPED - 1)) - 1 + (bits >> DROPPED & 1)) >> DROPPED;
      code -= Bits(Math::BIAS - BIAS) << MANTISSA_BITS;
      if (code > LARGEST) code = SATURATES ? LARGEST : LARGEST + 1;
    }
    return u32(code) | (bits != Math::to_bits(value) ? SIGN : 0);
  }
};

using Half = SmallFloat<5, 10, 0x7BFF, true, false>;
using Brain = SmallFloat<8, 7, 0x7F7F, true, false>;
using E4M3 = SmallFloat<4, 3, 0x7E, false, true>;
using E5M2 = SmallFloat<5, 2, 0x7B, true, true>;

// The value of the number whose bits are the lowest of `bits`. The others are ignored.
template <class W>
CT_DEVICE W widen(Number number, typename Working<W>::Bits bits) {
  switch (number) {
    case Number::U8: return W(u8(bits));
    case Number::I8: return W(static_cast<signed char>(bits));
    case Number::U16: return W(u16(bits));
    case Number::I16: return W(short(bits));
    case Number::I32: return W(int(bits));
    case Number::F16: return Half::widen(u32(bits));
    case Number::Bf16: return Brain::widen(u32(bits));
    case Number::F8E4M3: return E4M3::widen(u32(bits));
    case Number::F8E5M2: return E5M2::widen(u32(bits));
    case Number::F32: return __uint_as_float(u32(bits));
    default: return Working<W>::from_bits(bits);
  }
}

// The bits of the number that is nearest to `value`, with zeros above them.
template <class W>
CT_DEVICE typename Working<W>::Bits narrow(Number number, W value) {
  const int integer = Working<W>::nearest_int(value);
  const auto clamped = [integer](int least, int most) {
    return u32(integer < least ? least : integer > most ? most : integer) & u32(most - least);
  };
  switch (number) {
    case Number::U8: return clamped(0, 255);
    case Number::I8: return clamped(-128, 127);
    case Number::U16: return clamped(0, 65535);
    case Number::I16: return clamped(-32768, 32767);
    case Number::I32: return u32(integer);
    case Number::F16: return Half::narrow(value);
    case Number::Bf16: return Brain::narrow(value);
    case Number::F8E4M3: return E4M3::narrow(value);
    case Number::F8E5M2: return E5M2::narrow(value);
    case Number::F32: return __float_as_uint(float(value));
    default: return Working<W>::to_bits(value);
  }
}

// A scale of 1 and an offset of -0 leave every number as it is, both zeros included.
template <class W>
CT_DEVICE W scale_real(W value, W scale, W offset) {
  return Working<W>::add(Working<W>::multiply(value, scale), offset);
}

// No complex scale leaves infinities as they are, so an absent one must be skipped.
template <class W>
CT_DEVICE void scale_complex(W& real, W& imaginary, W scale_real, W scale_imaginary) {
  using Math = Working<W>;
  const W a = real, b = imaginary;
  real = Math::add(Math::multiply(a, scale_real), -Math::multiply(b, scale_imaginary));
  imaginary = Math::add(Math::multiply(a, scale_imaginary), Math::multiply(b, scale_real));
}

}  // namespace cornerturn

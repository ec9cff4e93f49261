// The types of numbers, and how several at a time go between their bits and a working type. The
// results match the CPU's cpu/convert/real.rs bit for bit, but for which NaN a NaN becomes.
//
//   bits --widen--> W --arithmetic--> W --narrow--> bits
//
// W, the working type, is float or double. It holds the source's type exactly, so only the last two
// steps round. Widths are known at compile time. Which type of that width a launch has is tested at
// run time, once for all the numbers.
#pragma once

#include "registers.cuh"

namespace cornerturn {

// A real type, or that of a complex number's parts. src/launch/params/conversion.rs has the codes.
enum class Number : u32 { U8, I8, U16, I16, I32, F16, Bf16, F32, F64, F8E4M3, F8E5M2 };

// The intrinsics keep the compiler from fusing a product into a sum.
CT_DEVICE float multiply(float a, float b) { return __fmul_rn(a, b); }
CT_DEVICE double multiply(double a, double b) { return __dmul_rn(a, b); }
CT_DEVICE float add(float a, float b) { return __fadd_rn(a, b); }
CT_DEVICE double add(double a, double b) { return __dadd_rn(a, b); }

// From compute capability 8.0 one instruction makes two floats of 16 bits, and from 9.0 two of 8.
// These macros follow the code that does the same on every GPU. They are comments in the PTX, until
// src/module.rs loads that on a GPU that has them. They then overwrite the results, and the
// driver's compiler drops the older code as unused.
#ifdef __CUDACC__
#define CT_FROM_SM_80(type, dwords, values)                     \
  _Pragma("unroll") for (int i = 0; i < DWORDS; ++i)            \
      asm("/*sm_80 cvt.rn." type ".f32 %0, %2, %1; sm_80*/"     \
          : "+r"(dwords[i]) : "f"(values[i][0]), "f"(values[i][1]))
#define CT_FROM_SM_90(type, dwords, values)                                            \
  _Pragma("unroll") for (int i = 0; i < DWORDS; ++i)                                   \
      asm("/*sm_90 {.reg .b16 a, b; cvt.rn.satfinite." type ".f32 a, %2, %1;"          \
          "cvt.rn.satfinite." type ".f32 b, %4, %3; mov.b32 %0, {a, b};} sm_90*/"      \
          : "+r"(dwords[i])                                                            \
          : "f"(values[i][0]), "f"(values[i][1]), "f"(values[i][2]), "f"(values[i][3]))

CT_DEVICE float half_to_float(u16 half) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
  return value;
}

CT_DEVICE u16 nearest_half(float value) {
  u16 half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
  return half;
}
#else
#define CT_FROM_SM_80(...)
#define CT_FROM_SM_90(...)
#endif

// The bits of COUNT numbers, in registers. If STRIDE is more than their width, each has a dword of
// its own, with zeros above it.
template <int BYTES, int COUNT, int STRIDE = BYTES>
struct NumberBits {
  static constexpr int DWORDS = (COUNT * STRIDE + 3) / 4;
  u32 dwords[DWORDS];

  // The dword in which a number starts, and how many bytes into it.
  CT_DEVICE u32 dword(int index) const { return dwords[index * STRIDE / 4]; }
  static CT_DEVICE constexpr int byte(int index) { return index * STRIDE % 4; }

  // The selector with which `__byte_perm` puts a narrow number `at` bytes into a second dword.
  static CT_DEVICE constexpr u32 selector(int index, int at) {
    const u32 own = BYTES == 1 ? byte(index) : 0x10 + 0x11 * byte(index);
    return (0x7654 & ~(((1 << 4 * BYTES) - 1) << 4 * at)) | own << 4 * at;
  }

  CT_DEVICE void swap_byte_order() {
#pragma unroll
    for (int i = 0; i < DWORDS; i += BYTES == 8 ? 2 : 1) {
      const u32 swapped = __byte_perm(dwords[i], 0, BYTES == 2 ? 0x2301 : 0x0123);
      if constexpr (BYTES == 8) dwords[i] = __byte_perm(dwords[i + 1], 0, 0x0123);
      dwords[BYTES == 8 ? i + 1 : i] = swapped;
    }
  }
};

// Sets each of `values` to a function of its index.
template <class Value, int COUNT, class Function>
CT_DEVICE void fill(Value (&values)[COUNT], Function function) {
#pragma unroll
  for (int i = 0; i < COUNT; ++i) values[i] = function(i);
}

// An integer that replaces the lowest bits of the float 2^23 is added to that, and taking 2^23 away
// again is faster than the GPU's own conversion. A signed one is first raised by half of its range.
template <int BYTES, int COUNT, int STRIDE>
CT_DEVICE void widen_integers(bool is_signed, const NumberBits<BYTES, COUNT, STRIDE>& bits,
                              float (&values)[COUNT]) {
  constexpr u32 TWO_TO_THE_23 = 0x4B000000, SIGNS = BYTES == 1 ? 0x80808080 : 0x80008000;
  const u32 signs = is_signed ? SIGNS : 0, zero = TWO_TO_THE_23 | signs >> (32 - 8 * BYTES);
  fill(values, [&](int i) {
    const u32 raised = STRIDE == 4
                           ? bits.dword(i) ^ zero
                           : __byte_perm(bits.dword(i) ^ signs, TWO_TO_THE_23, bits.selector(i, 0));
    return add(__uint_as_float(raised), -__uint_as_float(zero));
  });
}

// In the fields of a half, an E4M3 has 1/256 of its value, even if it is subnormal. Two are moved
// there at a time. Only a NaN has all seven bits set, and their carry makes the half a NaN too.
template <int COUNT, int STRIDE>
CT_DEVICE float widen_e4m3(const NumberBits<1, COUNT, STRIDE>& bits, int index) {
  const int even = index & ~1, odd = at_most(index | 1, COUNT - 1);
  const u32 pair = __byte_perm(bits.dword(even), bits.dword(odd),
                               bits.byte(even) << 4 | (4 + bits.byte(odd)) << 12);
  const u32 magnitudes = pair >> 1 & 0x3F803F80;
  const u32 halves = (pair & 0x80008000) | magnitudes | ((magnitudes + 0x00800080) & 0x40004000);
  return multiply(half_to_float(halves >> 16 * (index & 1)), 256.0f);
}

// The values of numbers of type `from`.
template <class W, int BYTES, int COUNT, int STRIDE>
CT_DEVICE void widen(Number from, const NumberBits<BYTES, COUNT, STRIDE>& bits,
                     W (&values)[COUNT]) {
  if constexpr (BYTES == 8) {
    fill(values, [&](int i) {
      return __longlong_as_double(u64(bits.dwords[2 * i + 1]) << 32 | bits.dwords[2 * i]);
    });
  } else if constexpr (BYTES == 4) {
    if (IS_SAME<W, double> && from == Number::I32) {
      fill(values, [&](int i) { return W(int(bits.dwords[i])); });
    } else {
      fill(values, [&](int i) { return __uint_as_float(bits.dwords[i]); });
    }
  } else {
    // An E5M2 is the top of a half, and a Bf16 is the top of a float.
    const auto placed = [&](int i, int at) {
      return __byte_perm(bits.dword(i), 0, bits.selector(i, at));
    };
    float floats[COUNT];
    if (from <= Number::I16) {
      widen_integers(from == (BYTES == 1 ? Number::I8 : Number::I16), bits, floats);
    } else if constexpr (BYTES == 1) {
      if (from == Number::F8E5M2) {
        fill(floats, [&](int i) { return half_to_float(placed(i, 1)); });
      } else {
        fill(floats, [&](int i) { return widen_e4m3(bits, i); });
      }
    } else if (from == Number::F16) {
      fill(floats, [&](int i) { return half_to_float(bits.dword(i) >> 8 * bits.byte(i)); });
    } else {
      fill(floats, [&](int i) { return __uint_as_float(placed(i, 2)); });
    }
    fill(values, [&](int i) { return floats[i]; });
  }
}

// A float that rounds to any type of 8 or 16 bits just as `value` does: its digits are cut off, and
// the last one is set if that lost any.
CT_DEVICE float rounded_to_odd(double value) {
  const float cut = __double2float_rz(value);
  return __uint_as_float(__float_as_uint(cut) | u32(double(cut) != value));
}
CT_DEVICE float rounded_to_odd(float value) { return value; }

// In its upper half, the nearest Bf16. The sum is just under half of the last bit that is kept, or
// half if that bit is odd.
CT_DEVICE u32 nearest_bf16(float value) {
  const u32 bits = __float_as_uint(value);
  return value != value ? ~0u : bits + 0x7FFF + (bits >> 16 & 1);
}

// In its lowest byte, the nearest E4M3 or E5M2, which saturates.
CT_DEVICE u32 nearest_fp8(bool is_e4m3, float value) {
  const u32 mantissa_bits = is_e4m3 ? 3 : 2, least_exponent = 127 - (is_e4m3 ? 6 : 14);
  const float magnitude = fminf(fabsf(value), is_e4m3 ? 448.0f : 57344.0f);
  const u32 exponent = max(__float_as_uint(magnitude) >> 23, least_exponent);
  // The last bit of this sum is worth that of the result, so the addition rounds. Its lowest byte
  // is then the mantissa with its leading one, which carries into the exponent.
  const float sum = add(magnitude, __uint_as_float((exponent + (23 - mantissa_bits)) << 23));
  const u32 code = __float_as_uint(sum) + ((exponent - least_exponent) << mantissa_bits);
  return value != value ? 0x7F : code | (__float_as_uint(value) >> 24 & 0x80);
}

// The dword that is made of the low bits of what `nearest` gives for two or four values.
template <int COUNT, class Nearest>
CT_DEVICE u32 joined(const float (&values)[COUNT], Nearest nearest) {
  u32 units[COUNT];
  fill(units, [&](int i) { return nearest(values[i]); });
  return join_units(units);
}

// The nearest numbers of type `to`, which has 8 or 16 bits, to the values of each dword.
template <int DWORDS, int PER_DWORD>
CT_DEVICE void narrow_floats(Number to, const float (&values)[DWORDS][PER_DWORD],
                             u32 (&dwords)[DWORDS]) {
  constexpr int BITS = 32 / PER_DWORD;
  if (to <= Number::I16) {
    const int least = to == (BITS == 8 ? Number::I8 : Number::I16) ? -(1 << (BITS - 1)) : 0;
    const int most = least + (1 << BITS) - 1;
    const auto nearest = [&](float value) { return min(max(__float2int_rn(value), least), most); };
    fill(dwords, [&](int i) { return joined(values[i], nearest); });
  } else if constexpr (BITS == 8) {
    const auto nearest = [&](float value) { return nearest_fp8(to == Number::F8E4M3, value); };
    fill(dwords, [&](int i) { return joined(values[i], nearest); });
    if (to == Number::F8E4M3) {
      CT_FROM_SM_90("e4m3x2", dwords, values);
    } else {
      CT_FROM_SM_90("e5m2x2", dwords, values);
    }
  } else if (to == Number::F16) {
    const auto nearest = [](float value) { return nearest_half(value); };
    fill(dwords, [&](int i) { return joined(values[i], nearest); });
    CT_FROM_SM_80("f16x2", dwords, values);
  } else {
    fill(dwords, [&](int i) {
      return __byte_perm(nearest_bf16(values[i][0]), nearest_bf16(values[i][1]), 0x7632);
    });
    CT_FROM_SM_80("bf16x2", dwords, values);
  }
}

// The bits of the nearest numbers of type `to`. A NaN gives an integer 0.
template <int BYTES, class W, int COUNT>
CT_DEVICE NumberBits<BYTES, COUNT> narrow(Number to, const W (&values)[COUNT]) {
  NumberBits<BYTES, COUNT> bits;
  if constexpr (BYTES == 8) {
    fill(bits.dwords,
         [&](int i) { return u64(__double_as_longlong(values[i / 2])) >> i % 2 * 32; });
  } else if constexpr (BYTES == 4) {
    if (IS_SAME<W, double> && to == Number::I32) {
      // The instruction turns a NaN into 0 only from a float.
      fill(bits.dwords,
           [&](int i) { return values[i] != values[i] ? 0 : __double2int_rn(values[i]); });
    } else {
      fill(bits.dwords, [&](int i) { return __float_as_uint(float(values[i])); });
    }
  } else {
    // A lone value is repeated to fill its dword.
    constexpr int DWORDS = NumberBits<BYTES, COUNT>::DWORDS, PER_DWORD = 4 / BYTES;
    float floats[DWORDS][PER_DWORD];
#pragma unroll
    for (int i = 0; i < DWORDS * PER_DWORD; ++i) {
      floats[i / PER_DWORD][i % PER_DWORD] = rounded_to_odd(values[i % COUNT]);
    }
    narrow_floats(to, floats, bits.dwords);
  }
  return bits;
}

#undef CT_FROM_SM_80
#undef CT_FROM_SM_90

}  // namespace cornerturn

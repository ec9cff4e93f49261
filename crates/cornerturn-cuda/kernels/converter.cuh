// The step that the converting tile and box kernels add: between reading shared memory and storing,
// a thread converts the numbers of one vector of the destination.
//
//   shared, in the source's type        registers                       destination
//   a0 a0 a0 a0 b0 b0 b0 b0 ...   -->   A0 * scale + offset, ...   -->  A0 A0 B0 B0 ...
//   table: each channel's factors  ------------^
//
// Converting last has two merits: what is loaded but not stored, such as a halo, is never
// converted, and the code for all the types of a width is there only once, in a loop.
#pragma once

#include "conversion.cuh"

namespace cornerturn {

// The factors of the channels that a block has, in shared memory.
template <class W, int ENTRIES>
struct FactorTable {
  // Neighbouring threads may read entries that are a vector's numbers apart. A gap after every 16
  // keeps those in different banks.
  Factors<W> entries[ENTRIES + ENTRIES / 16];

  CT_DEVICE Factors<W>& operator[](u32 entry) { return entries[entry + entry / 16]; }
};

// Makes numbers as wide as `ToUnit`, with arithmetic in `Working`.
template <class ToUnit, class Working, bool COMPLEX>
struct Converter {
  using To = ToUnit;
  using W = Working;
  static constexpr bool IS_COMPLEX = COMPLEX;
  static constexpr int PARTS = COMPLEX ? 2 : 1;
  static constexpr int TO_BYTES = sizeof(To), VECTOR_NUMBERS = VECTOR_BYTES / TO_BYTES;

  // The values of some numbers of the source, or of their parts.
  template <int BYTES, int COUNT, int STRIDE>
  static CT_DEVICE void read(const Conversion& conversion, NumberBits<BYTES, COUNT, STRIDE> bits,
                             W (&values)[COUNT]) {
    if (BYTES > 1 && conversion.big_endian) bits.swap_byte_order();
    widen(conversion.from, bits, values);
  }

  // Scales, narrows and stores one number or a vector of them. `factors_of` takes the index of a
  // number, and is asked only about the first unless their channels may differ.
  template <int COUNT, class FactorsOf>
  static CT_DEVICE void write(const Conversion& conversion, u8* to, W (&values)[COUNT],
                              bool channels_differ, FactorsOf factors_of) {
    if (!COMPLEX && (COUNT == 1 || channels_differ)) {
      fill(values, [&](int i) { return factors_of(i).apply(values[i]); });
    } else {
      const Factors<W> factors = factors_of(0);
#pragma unroll
      for (int i = 0; i < COUNT; i += PARTS) {
        if constexpr (COMPLEX) {
          factors.apply(conversion, values[i], values[i + 1]);
        } else {
          values[i] = factors.apply(values[i]);
        }
      }
    }
    const auto result = narrow<TO_BYTES / PARTS>(conversion.to, values);
    const u32* dwords = result.dwords;
    constexpr int DWORDS = decltype(result)::DWORDS;
    if constexpr (DWORDS == 4) {
      store(to, Vector{dwords[0], dwords[1], dwords[2], dwords[3]});
    } else {
      store(to, To(u64(dwords[DWORDS - 1]) << 32 | dwords[0]));
    }
  }
};

}  // namespace cornerturn

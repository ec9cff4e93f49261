// Shared memory for loops that do little else than read and write single units of it.
//
// On a GPU each access is written in PTX. Given a pointer, the compiler would find each address
// with the integer adder, which those loops keep busy, while the multiplier is idle. Given an `if`,
// it would branch around the writes and move their arithmetic in with them.
#pragma once

#include "types.cuh"

namespace cornerturn {

template <int BYTES>
struct alignas(VECTOR_BYTES) SharedBytes {
  u8 bytes[BYTES];

  // The address of the first byte, as the methods below count.
  CT_DEVICE u32 address() const {
#ifdef __CUDA_ARCH__
    return __cvta_generic_to_shared(bytes);
#else
    return 0;
#endif
  }

  template <class Unit>
  CT_DEVICE u32 read(u32 at) const {
#ifdef __CUDA_ARCH__
    u32 unit;
    asm volatile("ld.shared.u%2 %0, [%1];"
                 : "=r"(unit)
                 : "r"(at), "n"(8 * sizeof(Unit))
                 : "memory");
    return unit;
#else
    return *reinterpret_cast<const Unit*>(bytes + at);
#endif
  }

  // Writes the lowest unit of `value` if `test` holds.
  template <class Unit>
  CT_DEVICE void write_if(bool test, u32 at, u32 value) {
#ifdef __CUDA_ARCH__
    asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.u%3 [%1], %2;}"
                 :
                 : "r"(u32(test)), "r"(at), "r"(value), "n"(8 * sizeof(Unit))
                 : "memory");
#else
    if (test) *reinterpret_cast<Unit*>(bytes + at) = Unit(value);
#endif
  }
};

}  // namespace cornerturn

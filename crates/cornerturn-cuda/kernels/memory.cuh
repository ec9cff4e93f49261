// Every access to global memory. The emulator replaces this file with one that checks each access.
#ifndef CORNERTURN_MEMORY_CUH
#define CORNERTURN_MEMORY_CUH

#include "types.cuh"

namespace cornerturn {

// Reads an aligned unit of memory that nothing writes while the kernel runs.
template <class Unit>
CT_DEVICE Unit load(const u8* from) {
  return __ldg(reinterpret_cast<const Unit*>(from));
}

// From Ampere on, a miss fetches its whole 256-byte block into L2. Where tiles straddle such
// blocks, memory then sees one long read instead of two short ones at different times.
#if __CUDA_ARCH__ >= 800
#define CT_LOAD "ld.global.nc.L2::256B"
#else
#define CT_LOAD "ld.global.nc"
#endif

// Volatile, or the compiler could hoist a load out of the test that keeps it in bounds.
template <>
CT_DEVICE Words<1> load(const u8* from) {
  u32 a;
  asm volatile(CT_LOAD ".u32 %0, [%1];" : "=r"(a) : "l"(from));
  return {a};
}

template <>
CT_DEVICE Words<2> load(const u8* from) {
  u32 a, b;
  asm volatile(CT_LOAD ".v2.u32 {%0, %1}, [%2];" : "=r"(a), "=r"(b) : "l"(from));
  return {a, b};
}

template <>
CT_DEVICE Words<4> load(const u8* from) {
  u32 a, b, c, d;
  asm volatile(CT_LOAD ".v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
               : "l"(from));
  return {a, b, c, d};
}

#undef CT_LOAD

// Writes an aligned unit.
template <class Unit>
CT_DEVICE void store(u8* to, Unit unit) {
  *reinterpret_cast<Unit*>(to) = unit;
}

// Spelled out, because the compiler splits a struct's store into words.
template <>
CT_DEVICE void store<Chunk>(u8* to, Chunk chunk) {
  const u32* words = chunk.words;
  asm volatile("st.global.v4.u32 [%4], {%0, %1, %2, %3};" ::"r"(words[0]), "r"(words[1]),
               "r"(words[2]), "r"(words[3]), "l"(to));
}

}  // namespace cornerturn

#endif

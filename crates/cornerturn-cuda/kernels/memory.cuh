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
template <>
CT_DEVICE Chunk load<Chunk>(const u8* from) {
#if __CUDA_ARCH__ >= 800
#define CT_LOAD "ld.global.nc.L2::256B"
#else
#define CT_LOAD "ld.global.nc"
#endif
  Chunk chunk;
  u32* words = chunk.words;
  // Volatile, or the compiler could hoist the load out of the test that keeps it in bounds.
  asm volatile(CT_LOAD ".v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "l"(from));
  return chunk;
#undef CT_LOAD
}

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

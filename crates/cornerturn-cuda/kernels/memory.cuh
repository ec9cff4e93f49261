// Every access to global memory, and the ways in which blocks wait. The emulator replaces this file
// with one that checks each access.
#ifndef CORNERTURN_MEMORY_CUH
#define CORNERTURN_MEMORY_CUH

#include "types.cuh"

namespace cornerturn {

// From Ampere on, a load that misses can fetch its whole span, the aligned 256 bytes around it,
// into L2. We call that a wide fetch. Where two tiles share a span, memory then sees one long read
// instead of two short ones at different times. The PTX is built for older GPUs, so it has a mark
// in place of the hint, and src/module.rs swaps the two when it loads the PTX on a GPU that has
// them.
#if __CUDA_ARCH__ >= 800
#define CT_LOAD(kind) kind ".L2::256B"
#else
#define CT_LOAD(kind) "/*wide*/" kind
#endif

// The asm is volatile, or the compiler could hoist a load out of the test that keeps it in bounds.
#define CT_LOAD_EITHER(operation, ...)                                         \
  if constexpr (ACCESS == Access::ReadOnly) {                                  \
    asm volatile(CT_LOAD("ld.global.nc") operation : __VA_ARGS__ : "l"(from)); \
  } else {                                                                     \
    asm volatile(CT_LOAD("ld.global") operation : __VA_ARGS__ : "l"(from));    \
  }

// Reads an aligned unit.
template <class Unit, Access ACCESS = Access::ReadOnly>
CT_DEVICE Unit load(const u8* from) {
  u32 a, b, c, d;
  if constexpr (IS_SAME<Unit, Dwords<1>>) {
    CT_LOAD_EITHER(".u32 %0, [%1];", "=r"(a))
    return {a};
  } else if constexpr (IS_SAME<Unit, Dwords<2>>) {
    CT_LOAD_EITHER(".v2.u32 {%0, %1}, [%2];", "=r"(a), "=r"(b))
    return {a, b};
  } else if constexpr (IS_SAME<Unit, Dwords<4>>) {
    CT_LOAD_EITHER(".v4.u32 {%0, %1, %2, %3}, [%4];", "=r"(a), "=r"(b), "=r"(c), "=r"(d))
    return {a, b, c, d};
  } else if constexpr (ACCESS == Access::ReadOnly) {
    return __ldg(reinterpret_cast<const Unit*>(from));
  } else {
    return *reinterpret_cast<const Unit*>(from);
  }
}

#undef CT_LOAD_EITHER
#undef CT_LOAD

// Writes an aligned unit.
template <class Unit>
CT_DEVICE void store(u8* to, Unit unit) {
  *reinterpret_cast<Unit*>(to) = unit;
}

// A vector's store is written in PTX, because the compiler would split it into four of a dword.
template <>
CT_DEVICE void store<Vector>(u8* to, Vector vector) {
  const u32* dwords = vector.dwords;
  asm volatile("st.global.v4.u32 [%4], {%0, %1, %2, %3};" ::"r"(dwords[0]), "r"(dwords[1]),
               "r"(dwords[2]), "r"(dwords[3]), "l"(to));
}

// Numbers blocks in the order in which they start, so that one may wait for those before it.
CT_DEVICE u32 take_ticket(u32* counter) { return atomicAdd(counter, 1); }

// Counts this block as having loaded, and releases all that it did before its last barrier.
CT_DEVICE void count_loaded(u32* counter) {
  __threadfence();
  atomicAdd(counter, 1);
}

// Waits until `count` blocks have counted themselves, and acquires what they released.
//
// A volatile load and then a fence do that on every GPU. From Volta on, a load can acquire by
// itself, which costs nothing measurable where the fence costs an H100 up to 6%. So both
// instructions have a mark, by which src/module.rs replaces them with that load.
CT_DEVICE void await_count(const u32* counter, u32 count) {
  u32 seen;
  do {
    asm volatile("/*acquire*/ld.volatile.global.u32 %0, [%1];"
                 : "=r"(seen)
                 : "l"(counter)
                 : "memory");
  } while (seen < count);
  asm volatile("/*acquire*/membar.gl;" ::: "memory");
}

// A barrier among the first `threads` of a block, which are whole warps.
CT_DEVICE void sync_first_threads(int threads) {
  asm volatile("bar.sync 1, %0;" ::"r"(threads) : "memory");
}

}  // namespace cornerturn

#endif

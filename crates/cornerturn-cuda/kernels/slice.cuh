// Copying a long element or a segment through registers. It is cut into slices, and some lanes of a
// warp hold one slice together, 16 bytes each. The lanes take units in turn, so that each access of
// the warp is contiguous whatever the unit:
//
//   units of 4 bytes, 4 lanes:   | 0 1 2 3 0 1 2 3 0 1 2 3 0 1 2 3 | 0 1 2 3 ...
//                                  slice 0                           slice 1
#pragma once

#include "memory.cuh"

namespace cornerturn {

// One lane's share of one slice.
template <class Unit>
struct Slice {
  static constexpr int UNITS = VECTOR_BYTES / sizeof(Unit);

  struct Held {
    Unit units[UNITS];
  };

  u64 first_bytes;  // Where this thread's first unit is in the element.
  int step_bytes;   // From one of its units to the next.
  int left_bytes;   // From its first unit to the element's end, or to beyond the slice.

  CT_DEVICE Slice(u64 element_bytes, u64 slice, u32 lane, u32 lanes)
      : first_bytes(slice * lanes * VECTOR_BYTES + lane * sizeof(Unit)),
        step_bytes(lanes * sizeof(Unit)),
        left_bytes(at_most(element_bytes - first_bytes, WARP * VECTOR_BYTES)) {}

  CT_DEVICE void read(const u8* element, Held& held) const {
#pragma unroll
    for (int i = 0; i < UNITS; ++i) {
      if (i * step_bytes < left_bytes) {
        held.units[i] = load<Unit, Access::InPlace>(element + first_bytes + i * step_bytes);
      }
    }
  }

  CT_DEVICE void write(u8* element, const Held& held) const {
#pragma unroll
    for (int i = 0; i < UNITS; ++i) {
      if (i * step_bytes < left_bytes) store(element + first_bytes + i * step_bytes, held.units[i]);
    }
  }
};

}  // namespace cornerturn

// A slice of a wide element or a block, as some lanes of a warp hold it: a chunk's worth each.
#pragma once

#include "memory.cuh"

namespace cornerturn {

// The lanes take units in turn, so that each access is contiguous whatever the unit.
template <class Unit>
struct Slice {
  static constexpr int UNITS = CHUNK_BYTES / sizeof(Unit);

  struct Held {
    Unit units[UNITS];
  };

  u64 first_bytes;  // Where this thread's first unit is in the element.
  int step_bytes;
  int left_bytes;  // From that unit to the end of the element, or at least of the slice.

  CT_DEVICE Slice(u64 element_bytes, u64 slice, u32 lane, u32 lanes)
      : first_bytes(slice * lanes * CHUNK_BYTES + lane * sizeof(Unit)),
        step_bytes(lanes * sizeof(Unit)),
        left_bytes(at_most(element_bytes - first_bytes, WARP * CHUNK_BYTES)) {}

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

// The shape of a box, which src/launch/params/box_shape.rs mirrors. boxes.cuh has the picture.
#pragma once

#include "launch.cuh"
#include "small_divisor.cuh"

namespace cornerturn {

// Maps an index that counts through several axes to offsets in shared and in global memory, without
// splitting it into coordinates. The index is multiplied by the stride of the first axis, as if
// that went on for ever. Each later axis then adds a correction, its carry, for every time that the
// axes before it have wrapped around. For two axes:
//
//   offset = index * stride0 + index / len0 * (stride1 - len0 * stride0)
struct Walk {
  static constexpr int MAX_CARRIES = 7;

  struct Carry {
    float reciprocal;  // Of the number of indices after which the earlier axes wrap.
    int shared_bytes;
    i64 global_bytes;
  };

  u32 carries;
  int shared_stride_bytes;
  i64 global_stride_bytes;
  Carry carry[MAX_CARRIES];

  // Adds the offsets of several indices to `shared` and `global`.
  template <int COUNT>
  CT_DEVICE void add(const u32 (&index)[COUNT], u32 (&shared)[COUNT], i64 (&global)[COUNT]) const {
#pragma unroll
    for (int i = 0; i < COUNT; ++i) {
      shared[i] += index[i] * shared_stride_bytes;
      global[i] += index[i] * global_stride_bytes;
    }
#pragma unroll 1
    for (u32 level = 0; level < carries; ++level) {
#pragma unroll
      for (int i = 0; i < COUNT; ++i) {
        const u32 wraps = divide_small(index[i], carry[level].reciprocal);
        shared[i] += wraps * carry[level].shared_bytes;
        global[i] += wraps * carry[level].global_bytes;
      }
    }
  }

  struct Offsets {
    u32 shared;
    i64 global;
  };

  CT_DEVICE Offsets at(u32 index, Offsets first = {}) const {
    u32 shared[] = {first.shared};
    i64 global[] = {first.global};
    add({index}, shared, global);
    return {shared[0], global[0]};
  }
};

// The number and the length of the runs that a box has in one buffer.
struct RunSize {
  u32 count;
  u32 bytes;
};

// How an axis that a box does not cover whole is split among boxes. The last of them starts early,
// and so overlaps the one before.
struct Split {
  struct Starts {
    i64 step_bytes;
    i64 early_bytes;
  };

  Starts src;
  Starts dst;
  u32 last;      // The index of the last box.
  u32 has_halo;  // Whether boxes overlap so that destination runs can be trimmed to sectors.

  CT_DEVICE i64 start(const Starts& side, u32 index) const {
    return index * side.step_bytes - (side.early_bytes & -i64(index == last));
  }
};

struct BoxShape {
  Walk src_walk;  // From the lowest source run to the others.
  Walk dst_walk;  // From the first destination run to the others.
  Walk in_run;    // From the first unit of a destination run to the others, in shared memory.
  RunSize src_runs;
  RunSize dst_runs;
  SmallDivisor src_vectors;  // The most vectors that a source run touches.
  // The most vectors within a destination run that is trimmed at both ends, and within any other.
  SmallDivisor dst_vectors[2];
  Split splits[2];         // Along the rows and the columns of the launch's matrix.
  i64 lowest_bytes;        // From the first element to the lowest address of its box,
  i64 buffer_start_bytes;  // and to the start and the end of the whole source.
  i64 buffer_end_bytes;
  // A box whose lowest address is less than this far past the first vector of the source cannot
  // overhang either end of it.
  u64 inner_bytes;
  u32 first_shared_bytes;  // From the lowest address to the first element, in shared memory.
  u32 halo_bytes;
  u32 is_ragged;  // Whether any destination run starts or ends within a vector.
  u32 swizzle_shift;
  u32 swizzle_mask;
  u32 padding;

  // What to XOR into an offset in shared memory, so that the dwords which a warp gathers at once
  // fall in different banks. It moves a dword only within its aligned 128 bytes.
  CT_DEVICE u32 swizzle_key(u32 offset) const { return offset >> swizzle_shift & swizzle_mask; }
};

// The parameter of the box kernels.
struct BoxLaunch {
  Launch launch;
  BoxShape box;
};

static_assert(sizeof(BoxShape) == 560, "box_shape.rs must change with this file");

template <int BYTES>
struct alignas(VECTOR_BYTES) BoxShared {
  u8 bytes[BYTES];

  template <class Unit>
  CT_DEVICE Unit& at(u32 offset) {
    return *reinterpret_cast<Unit*>(bytes + offset);
  }
};

// Loads and stores of a box go through a map from addresses to addresses. This is the identity, and
// segments.cuh has the other. HAS_ENDS says that a vector which overhangs the array could fault.
struct Unmapped {
  static constexpr bool HAS_ENDS = true;

  template <class Pointer>
  CT_DEVICE Pointer operator()(Pointer address) const {
    return address;
  }
};

}  // namespace cornerturn

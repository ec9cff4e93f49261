// The geometry of the box kernels, which src/launch/boxes/shape.rs mirrors. boxes.cuh has the
// picture.
#pragma once

#include "launch.cuh"
#include "small_divisor.cuh"

namespace cornerturn {

// Turns an index that counts through several axes into offsets, without taking it apart. The first
// axis has a plain stride; each later one adds a carry for every time that those before it wrap.
struct Walk {
  static constexpr int MAX_CARRIES = 7;

  struct Carry {
    float reciprocal;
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

// Equally long stretches of one buffer.
struct Runs {
  u32 count;
  u32 bytes;
};

// How boxes follow each other along an axis that they do not span. The last starts early, and so
// overlaps the one before.
struct Cut {
  struct Starts {
    i64 step_bytes;
    i64 early_bytes;
  };

  Starts src;
  Starts dst;
  u32 last;
  u32 has_halo;  // Whether boxes overlap so that destination runs can be cut at sectors.

  CT_DEVICE i64 start(const Starts& side, u32 index) const {
    return index * side.step_bytes - (side.early_bytes & -i64(index == last));
  }
};

struct BoxShape {
  Walk src_walk;  // From the lowest source run to the others.
  Walk dst_walk;  // From the first destination run to the others.
  Walk in_run;    // From the first unit of a destination run to the others, in shared memory.
  Runs src_runs;
  Runs dst_runs;
  SmallDivisor src_chunks;  // The most chunks that a source run touches.
  // The most within a destination run that is cut at both ends, or not.
  SmallDivisor dst_chunks[2];
  Cut cuts[2];             // Along the rows and the columns of the launch's matrix.
  i64 lowest_bytes;        // From the first element to the lowest address of its box,
  i64 buffer_start_bytes;  // and to the start and the end of the whole source.
  i64 buffer_end_bytes;
  // A box that starts from a chunk into the source, up to this much later, has no chunk outside it.
  u64 inner_bytes;
  u32 first_shared_bytes;  // From the lowest address to the first element, in shared memory.
  u32 halo_bytes;
  u32 is_ragged;  // Whether any destination run starts or ends within a chunk.
  u32 swizzle_shift;
  u32 swizzle_mask;
  u32 padding;

  // Spreads over the banks the words that a warp gathers at once. It keeps them within their line.
  CT_DEVICE u32 swizzle_key(u32 offset) const { return offset >> swizzle_shift & swizzle_mask; }
};

struct BoxLaunch {
  Launch launch;
  BoxShape box;
};

static_assert(sizeof(BoxShape) == 560, "shape.rs must change with this file");

template <int BYTES>
struct alignas(CHUNK_BYTES) BoxShared {
  u8 bytes[BYTES];

  template <class Unit>
  CT_DEVICE Unit& at(u32 offset) {
    return *reinterpret_cast<Unit*>(bytes + offset);
  }
};

// For memory that is where its address says.
struct Unmapped {
  static constexpr bool HAS_ENDS = true;

  template <class Pointer>
  CT_DEVICE Pointer operator()(Pointer address) const {
    return address;
  }
};

}  // namespace cornerturn

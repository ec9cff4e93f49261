// The shape of a box, which src/launch/params/box_shape.rs mirrors. boxes.cuh has the picture.
#pragma once

#include "launch.cuh"
#include "small_divisor.cuh"

namespace cornerturn {

// Left to itself, the compiler takes twice the instructions for `count * stride + offset`.
CT_DEVICE i64 multiply_add(u32 count, i64 stride, i64 offset) {
#ifdef __CUDA_ARCH__
  asm("{.reg .u32 low, high; mad.wide.u32 %0, %1, %2, %0; mov.b64 {low, high}, %0;"
      "mad.lo.u32 high, %1, %3, high; mov.b64 %0, {low, high};}"
      : "+l"(offset)
      : "r"(count), "r"(u32(stride)), "r"(u32(stride >> 32)));
  return offset;
#else
  return count * u64(stride) + offset;
#endif
}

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
      global[i] = multiply_add(index[i], global_stride_bytes, global[i]);
    }
#pragma unroll 1
    for (u32 level = 0; level < carries; ++level) {
#pragma unroll
      for (int i = 0; i < COUNT; ++i) {
        const u32 wraps = divide_small(index[i], carry[level].reciprocal);
        shared[i] += wraps * carry[level].shared_bytes;
        global[i] = multiply_add(wraps, carry[level].global_bytes, global[i]);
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

// Where the boxes along an axis start. The last starts early, and so overlaps the one before.
struct Starts {
  i64 step;
  i64 early;

  CT_DEVICE i64 of(u32 index, u32 last) const { return index * step - (index == last ? early : 0); }
};

// How an axis that a box does not cover whole is split among boxes.
struct Split {
  Starts src_bytes;
  Starts dst_bytes;
  u32 last;  // The index of the last box.
  u32 padding;
};

// Axes that are neighbours in the destination but not in the source, and are split as if they were
// one. The source repeats its pattern with a period of all but the outermost of them. A box may
// start anywhere in a period, and how far in is its phase.
//
//   fused index   0 1 2 3 4 | 5 6 7 8 9 | 10 11 12 13 14 |      a period of 5
//   a box                         [7 8 9 | 10 11 12 13]         starts at phase 2 of period 1
struct Fusion {
  Starts indices;
  Divisor period;        // 1 if no axes are fused.
  i64 src_period_bytes;  // From one period to the next.
  u32 runs_per_index;    // The source runs that a box has for each fused index,
  u32 units_per_index;   // and the units of each destination run.
};

// Where the units of a destination run are in shared memory. The innermost axes, whose lengths
// multiply to less than a vector, make a short pattern. The next axis repeats it, and so long that
// all further axes wrap at most once within a vector, and together.
struct RunOrder {
  Walk pattern;              // From the first unit to the others, as if no further axis wrapped.
  Walk repeats;              // From the first repeat of the pattern to the others.
  SmallDivisor pattern_len;  // In units.
  SmallDivisor wrap_len;     // The units after which a further axis wraps.

  // Adds the offsets of two units to `shared`.
  CT_DEVICE void add(const u32 (&units)[2], u32 (&shared)[2]) const {
    const u32 repeat[] = {pattern_len.divide(units[0]), pattern_len.divide(units[1])};
    const u32 len = pattern_len.value;
    i64 unused[2] = {};
    pattern.add({units[0] - repeat[0] * len, units[1] - repeat[1] * len}, shared, unused);
    repeats.add(repeat, shared, unused);
  }
};

struct BoxShape {
  Walk src_walk;  // From the first source run to the others.
  Walk dst_walk;  // From the first destination run to the others.
  RunOrder in_run;
  RunSize src_runs;
  RunSize dst_runs;
  SmallDivisor src_vectors;  // The most vectors that a source run touches.
  // The most vectors within a destination run that is trimmed at both ends, and within any other.
  SmallDivisor dst_vectors[2];
  Split splits[2];  // Along the rows and the columns of the launch's matrix.
  Fusion fusion;    // Of those rows.
  // From the launch's first element to the start and the end of the whole source.
  i64 buffer_start_bytes;
  i64 buffer_end_bytes;
  // The low halves of the same for the two vectors that overhang those. Where none does, the value
  // leads to an odd address.
  u32 overhanging_bytes[2];
  u32 first_element_bytes;  // Into its source run, which is not 0 if that is reversed.
  u32 halo_bytes;           // By which the destination runs of boxes overlap along the rows.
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

static_assert(sizeof(BoxShape) == 752, "box_shape.rs must change with this file");

template <class Unit, int BYTES>
struct BoxShared {
  // Units are located in pairs, even where one fills a vector.
  static constexpr int UNITS = VECTOR_BYTES / at_most(sizeof(Unit), 8), PAIRS = UNITS / 2;
  static_assert(BYTES <= 1 << 16, "an offset fits half a dword");

  // The offsets of a vector's units. Dword `i` has that of unit `i`, plus 2^16 times that of unit
  // `PAIRS + i`.
  struct alignas(at_most(4 * PAIRS, VECTOR_BYTES)) Pairs {
    u32 dwords[PAIRS];

    CT_DEVICE u32 offset(int unit) const {
      return unit < PAIRS ? dwords[unit % PAIRS] & 0xFFFF : dwords[unit % PAIRS] >> 16;
    }
  };

  alignas(VECTOR_BYTES) u8 bytes[BYTES];
  Pairs patterns[UNITS];  // For a vector that starts at each unit of the run's pattern.

  template <class Value>
  CT_DEVICE Value& at(u32 offset) {
    return *reinterpret_cast<Value*>(bytes + offset);
  }

  // Fills the patterns, with a thread for each dword.
  CT_DEVICE void tabulate(const RunOrder& order) {
    const u32 start = threadIdx.x / PAIRS, pair = threadIdx.x % PAIRS;
    if (start >= order.pattern_len.value) return;
    u32 offsets[2] = {};
    i64 unused[2] = {};
    order.pattern.add({start + pair, start + pair + PAIRS}, offsets, unused);
    patterns[start].dwords[pair] = offsets[0] + (offsets[1] << 16);
  }
};

}  // namespace cornerturn

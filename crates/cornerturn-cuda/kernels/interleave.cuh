// The kernel between separate contiguous arrays and the one that joins them, in either direction.
//
//   listed arrays                shared, as the joined array has it      joined array
//   &a -> a0 a1 a2 a3 ...              a0 b0 c0
//   &b -> b0 b1 b2 b3 ...     <-->     a1 b1 c1                  <-->    a0 b0 c0 a1 b1 c1 ...
//   &c -> c0 c1 c2 c3 ...              a2 b2 c2
//
// A tile has some neighbouring arrays, or all if there are few, and a multiple of 32 elements of
// each. On either side threads are numbered along the runs, so their accesses coalesce. The
// addresses are in the parameter, for the reason that list.cuh gives.
//
// The tile kernel cannot do this: it steps from row to row by a pitch, and its loads overhang their
// rows, which here end with their allocations.
#pragma once

#include "launch.cuh"
#include "memory.cuh"
#include "small_divisor.cuh"

namespace cornerturn {

constexpr int MOST_INTERLEAVED_ARRAYS = 448;

// src/launch/params/list.rs mirrors it.
struct Interleaving {
  u8* joined;
  i64 len;  // The elements of each array, and so the rows of the joined one.
  u32 count;
  u32 joined_pitch_bytes;
  SmallDivisor tile_rows;
  SmallDivisor tile_arrays;
  Divisor tiles_across;
  u8* arrays[MOST_INTERLEAVED_ARRAYS];
};

static_assert(sizeof(Interleaving) == 3648, "src/launch/params/ must change with this file");

// An element is one aligned unit. The source is the list if JOINS, and otherwise the joined array.
// The planner ensures that offsets within a tile fit 32 bits.
template <class Unit, bool JOINS, int BLOCK_THREADS, int THREAD_UNITS>
struct Interleave {
  static constexpr int THREADS = BLOCK_THREADS;
  static constexpr u32 UNIT_BYTES = sizeof(Unit);
  using Params = Interleaving;
  struct Shared {
    // Padding adds the most to rows of two elements.
    Unit units[THREADS * THREAD_UNITS / 2 * 3];
  };

  // One of a thread's elements, on one side. Even one that is outside the arrays has its own place
  // in shared memory. If writing there took a test, the compiler would run out of predicates, and
  // wait for the first few loads before it issued the rest.
  struct Place {
    bool is_inside;
    u32 in_shared;
    u8* address;
  };

  // A block's tile. It has copies of the parameter's fields, which would be read for every element.
  struct View {
    SmallDivisor whole_rows, whole_arrays;
    u32 rows, arrays;  // Those that are inside the joined array.
    u32 left;
    i64 top_bytes;  // Where it starts in each listed array.
    u8* joined;
    u32 joined_pitch_bytes;

    template <bool IS_LISTED>
    CT_DEVICE Place place(const Interleaving& params, u32 index) const {
      const SmallDivisor run_len = IS_LISTED ? whole_rows : whole_arrays;
      const u32 run = run_len.divide(index), along = index - run * run_len.value;
      const u32 row = IS_LISTED ? along : run, array = IS_LISTED ? run : along;
      const bool is_inside = row < rows && array < arrays;
      // An odd pitch puts neighbouring elements of one array in different banks.
      const u32 padding = ~whole_arrays.value & 1;
      if constexpr (IS_LISTED) {
        const u32 in_shared = array < whole_arrays.value
                                  ? row * (whole_arrays.value + padding) + array
                                  : index + whole_rows.value * padding;
        u8* first = params.arrays[is_inside ? left + array : 0];
        return {is_inside, in_shared, first + top_bytes + row * UNIT_BYTES};
      } else {
        const u32 offset = row * joined_pitch_bytes + array * UNIT_BYTES;
        return {is_inside, index + row * padding, joined + offset};
      }
    }
  };

  static CT_DEVICE void run(const Interleaving& params, Shared& shared) {
    View view;
    view.whole_rows = params.tile_rows;
    view.whole_arrays = params.tile_arrays;
    // Tiles that share sectors of the joined array run together.
    u32 tile = blockIdx.x;
    view.left = params.tiles_across.take_coordinate(tile) * view.whole_arrays.value;
    const i64 top = i64(tile) * view.whole_rows.value;
    view.rows = at_most(params.len - top, int(view.whole_rows.value));
    view.arrays = at_most(params.count - view.left, int(view.whole_arrays.value));
    view.top_bytes = top * UNIT_BYTES;
    view.joined_pitch_bytes = params.joined_pitch_bytes;
    view.joined = params.joined + top * view.joined_pitch_bytes + view.left * UNIT_BYTES;

    const u32 thread = threadIdx.x;
    Unit units[THREAD_UNITS] = {};
#pragma unroll
    for (int step = 0; step < THREAD_UNITS; ++step) {
      const Place from = view.template place<JOINS>(params, step * THREADS + thread);
      if (from.is_inside) units[step] = load<Unit>(from.address);
    }
#pragma unroll
    for (int step = 0; step < THREAD_UNITS; ++step) {
      const Place from = view.template place<JOINS>(params, step * THREADS + thread);
      shared.units[from.in_shared] = units[step];
    }
    __syncthreads();
#pragma unroll
    for (int step = 0; step < THREAD_UNITS; ++step) {
      const Place to = view.template place<!JOINS>(params, step * THREADS + thread);
      const Unit unit = shared.units[to.in_shared];
      if (to.is_inside) store(to.address, unit);
    }
  }
};

}  // namespace cornerturn

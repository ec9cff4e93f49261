// Loading a box: the aligned vectors that cover the source's runs go to shared memory as they are.
#pragma once

#include "box_shape.cuh"
#include "memory.cuh"

namespace cornerturn {

// One thread's share of a box. The constructor issues the loads, and `stage` waits for them and
// writes them to shared memory.
template <int THREADS, int LOADS>
struct BoxLoad {
  static constexpr u32 NOWHERE = ~0u;

  Vector vectors[LOADS];
  u32 offsets[LOADS];  // Where each goes in shared memory, or NOWHERE if it was not loaded.
  // This thread's byte of a vector that overhangs the buffer, and where it goes.
  u32 edge_byte = 0;
  u32 edge_offset = NOWHERE;

  // `first` is the box's first element, and `map` translates the address of each vector.
  template <class Map>
  CT_DEVICE BoxLoad(const BoxLaunch& params, const u8* first, RunSize runs, const Map& map) {
    const BoxShape& box = params.box;
    const u8* lowest = first + box.lowest_bytes;
    const u32 lead = misalignment(lowest, VECTOR_BYTES);
    u32 start = 0, end = NOWHERE;
    const u8* inner = params.launch.first.src + box.buffer_start_bytes + VECTOR_BYTES;
    if (Map::HAS_ENDS && u64(lowest - inner) >= box.inner_bytes) {
      take_edges(params, lowest, runs, start, end);
    }

    u32 run[LOADS];
    i64 global[LOADS];
#pragma unroll
    for (int i = 0; i < LOADS; ++i) {
      run[i] = box.src_vectors.divide(i * THREADS + threadIdx.x);
      offsets[i] = lead, global[i] = reinterpret_cast<i64>(lowest);
    }
    box.src_walk.add(run, offsets, global);
#pragma unroll
    for (int i = 0; i < LOADS; ++i) {
      // A run is as far into a vector in shared memory as it is in the source.
      const u32 along = (i * THREADS + threadIdx.x - run[i] * box.src_vectors.value) * VECTOR_BYTES;
      const u32 offset = (offsets[i] + along) / VECTOR_BYTES * VECTOR_BYTES;
      const u8* from = reinterpret_cast<const u8*>((global[i] + along) & -VECTOR_BYTES);
      // Branches around the loads would cost more than the tests that they skip.
      const bool is_wanted = (run[i] < runs.count) & (offset - start < end - start) &
                             (along < runs.bytes + offsets[i] % VECTOR_BYTES);
      if (is_wanted) vectors[i] = load<Vector, Access::InPlace>(map(from));
      offsets[i] = is_wanted ? offset : NOWHERE;
    }
  }

  // An aligned vector may overhang a run, which is harmless unless it leaves the buffer. Only the
  // lowest and the highest of a box can do that. This loads such vectors with a thread for each
  // byte, and narrows `start` and `end`, the range of offsets that whole loads fill, to leave them
  // out.
  CT_DEVICE void take_edges(const BoxLaunch& params, const u8* lowest, RunSize runs, u32& start,
                            u32& end) {
    const BoxShape& box = params.box;
    const u8* buffer = params.launch.first.src;
    const Walk::Offsets last_run = box.src_walk.at(runs.count - 1);
    const u8* highest = lowest + last_run.global + runs.bytes - 1;
    const u32 lead = misalignment(lowest, VECTOR_BYTES);
    const u32 top = (lead + last_run.shared + runs.bytes - 1) / VECTOR_BYTES * VECTOR_BYTES;
    const u8 *low_vector = lowest - lead,
             *high_vector = highest - misalignment(highest, VECTOR_BYTES);
    const bool low = low_vector < buffer + box.buffer_start_bytes;
    const bool high = high_vector + VECTOR_BYTES > buffer + box.buffer_end_bytes;
    if (!low && !high) return;

    start = low ? VECTOR_BYTES : 0;
    end = !high ? NOWHERE : top > start ? top : start;
    const bool is_low = threadIdx.x < VECTOR_BYTES;
    const u8* from = (is_low ? low_vector : high_vector) + threadIdx.x % VECTOR_BYTES;
    if (threadIdx.x < 2 * VECTOR_BYTES && (is_low ? low : high) && from >= lowest &&
        from <= highest) {
      edge_byte = load<u8, Access::InPlace>(from);
      // If one vector is both the lowest and the highest, only one set of threads writes it.
      if (is_low || !low || top > 0) edge_offset = (is_low ? 0 : top) + threadIdx.x % VECTOR_BYTES;
    }
  }

  template <class Shared>
  CT_DEVICE void stage(const BoxShape& box, Shared& shared) const {
    if (box.swizzle_mask == 0) {
#pragma unroll
      for (int i = 0; i < LOADS; ++i) {
        if (offsets[i] != NOWHERE) shared.template at<Vector>(offsets[i]) = vectors[i];
      }
    } else {
#pragma unroll
      for (int i = 0; i < LOADS; ++i) {
        const u32 swizzled = offsets[i] ^ box.swizzle_key(offsets[i]);
#pragma unroll
        for (int dword = 0; dword < 4; ++dword) {
          if (offsets[i] == NOWHERE) continue;
          shared.template at<u32>(swizzled ^ 4 * dword) = vectors[i].dwords[dword];
        }
      }
    }
    if (edge_offset != NOWHERE) {
      shared.bytes[edge_offset ^ box.swizzle_key(edge_offset)] = edge_byte;
    }
  }
};

}  // namespace cornerturn

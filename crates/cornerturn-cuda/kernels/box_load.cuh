// The first half of a box kernel: aligned chunks of the source's runs, to shared memory as they
// are.
#pragma once

#include "box_shape.cuh"
#include "memory.cuh"

namespace cornerturn {

// One thread's share of a box, on its way in. Making one issues the loads, and `put` waits for
// them.
template <int THREADS, int LOADS>
struct BoxLoad {
  static constexpr u32 NOWHERE = ~0u;

  Chunk chunks[LOADS];
  u32 offsets[LOADS];
  // The byte of this thread in a chunk that reaches outside the buffer.
  u32 edge_byte = 0;
  u32 edge_offset = NOWHERE;

  // `first` is the box's first element. `map` finds where each chunk really is.
  template <class Map>
  CT_DEVICE BoxLoad(const BoxLaunch& params, const u8* first, Runs runs, const Map& map) {
    const BoxShape& box = params.box;
    const u8* lowest = first + box.lowest_bytes;
    const u32 lead = misalignment(lowest, CHUNK_BYTES);
    u32 start = 0, end = NOWHERE;
    const u8* inner = params.launch.first.src + box.buffer_start_bytes + CHUNK_BYTES;
    if (Map::HAS_ENDS && u64(lowest - inner) >= box.inner_bytes) {
      take_edges(params, lowest, runs, start, end);
    }

    u32 run[LOADS];
    i64 global[LOADS];
#pragma unroll
    for (int i = 0; i < LOADS; ++i) {
      run[i] = box.src_chunks.divide(i * THREADS + threadIdx.x);
      offsets[i] = lead, global[i] = reinterpret_cast<i64>(lowest);
    }
    box.src_walk.add(run, offsets, global);
#pragma unroll
    for (int i = 0; i < LOADS; ++i) {
      // A run is as far into a chunk in shared memory as it is in the source.
      const u32 along = (i * THREADS + threadIdx.x - run[i] * box.src_chunks.value) * CHUNK_BYTES;
      const u32 offset = (offsets[i] + along) / CHUNK_BYTES * CHUNK_BYTES;
      const u8* from = reinterpret_cast<const u8*>((global[i] + along) & -CHUNK_BYTES);
      // Branches around the loads would cost more than the tests that they skip.
      const bool is_wanted = (run[i] < runs.count) & (offset - start < end - start) &
                             (along < runs.bytes + offsets[i] % CHUNK_BYTES);
      if (is_wanted) chunks[i] = load<Chunk, Access::InPlace>(map(from));
      offsets[i] = is_wanted ? offset : NOWHERE;
    }
  }

  // A chunk may reach past the end of a run, which is harmless unless that leaves the buffer. Only
  // the box's lowest and highest can, and those are taken byte by byte and left out of the range.
  CT_DEVICE void take_edges(const BoxLaunch& params, const u8* lowest, Runs runs, u32& start,
                            u32& end) {
    const BoxShape& box = params.box;
    const u8* buffer = params.launch.first.src;
    const Walk::Offsets last_run = box.src_walk.at(runs.count - 1);
    const u8* highest = lowest + last_run.global + runs.bytes - 1;
    const u32 lead = misalignment(lowest, CHUNK_BYTES);
    const u32 top = (lead + last_run.shared + runs.bytes - 1) / CHUNK_BYTES * CHUNK_BYTES;
    const u8 *low_chunk = lowest - lead, *high_chunk = highest - misalignment(highest, CHUNK_BYTES);
    const bool low = low_chunk < buffer + box.buffer_start_bytes;
    const bool high = high_chunk + CHUNK_BYTES > buffer + box.buffer_end_bytes;
    if (!low && !high) return;

    start = low ? CHUNK_BYTES : 0;
    end = !high ? NOWHERE : top > start ? top : start;
    const bool is_low = threadIdx.x < CHUNK_BYTES;
    const u8* from = (is_low ? low_chunk : high_chunk) + threadIdx.x % CHUNK_BYTES;
    if (threadIdx.x < 2 * CHUNK_BYTES && (is_low ? low : high) && from >= lowest &&
        from <= highest) {
      edge_byte = load<u8, Access::InPlace>(from);
      // One chunk may be both.
      if (is_low || !low || top > 0) edge_offset = (is_low ? 0 : top) + threadIdx.x % CHUNK_BYTES;
    }
  }

  template <class Shared>
  CT_DEVICE void put(const BoxShape& box, Shared& shared) const {
    if (box.swizzle_mask == 0) {
#pragma unroll
      for (int i = 0; i < LOADS; ++i) {
        if (offsets[i] != NOWHERE) shared.template at<Chunk>(offsets[i]) = chunks[i];
      }
    } else {
#pragma unroll
      for (int i = 0; i < LOADS; ++i) {
        const u32 swizzled = offsets[i] ^ box.swizzle_key(offsets[i]);
#pragma unroll
        for (int word = 0; word < 4; ++word) {
          if (offsets[i] == NOWHERE) continue;
          shared.template at<u32>(swizzled ^ 4 * word) = chunks[i].words[word];
        }
      }
    }
    if (edge_offset != NOWHERE) {
      shared.bytes[edge_offset ^ box.swizzle_key(edge_offset)] = edge_byte;
    }
  }
};

}  // namespace cornerturn

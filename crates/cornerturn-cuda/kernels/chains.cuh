// The pass over segments of an array in place: each segment moves once, along the chains and
// cycles of their permutation.
//
//   a free place  <--  segment  <--  segment  <-- ... <--  a slot in the scratch
//
// A team, which is some or all lanes of a warp, follows each chain with one slice of its segments.
// The places come from arithmetic alone, so a team loads DEPTH segments before it stores any. No
// two teams touch the same bytes, so none waits for another.
//
// The warps of one launch have three jobs, in this order. The first few move the bytes at the two
// ends of the array. The next follow chains. The rest search 32 segments each for the lowest of a
// cycle that no chain reaches, and move those cycles. The search takes a few steps for each segment
// and reads no memory.
#pragma once

#include "segments.cuh"
#include "slice.cuh"

namespace cornerturn {

template <class Unit, int BLOCK_THREADS, int DEPTH>
struct Chains {
  static constexpr int THREADS = BLOCK_THREADS;
  using Params = PassLaunch;
  using Shared = NoShared;
  using Held = typename Slice<Unit>::Held;

  // After the warps for the ends, a warp's first coordinate is its slice.
  static CT_DEVICE void run(const Params& params, Shared&) {
    const Segments& segments = params.segments;
    const PassParams& passes = params.passes;
    const u32 lane = threadIdx.x % WARP;
    u32 warp = blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP;
    if (warp < passes.end_warps) return move_end_byte(segments, warp * WARP + lane);
    warp -= passes.end_warps;

    const u32 lanes = 1 << passes.lane_shift, teams = WARP >> passes.lane_shift;
    const u32 team = lane >> passes.lane_shift;
    const Slice<Unit> slice(segments.segment_bytes,
                            params.boxes.launch.grid[0].take_coordinate(warp), lane & (lanes - 1),
                            lanes);
    if (passes.parks_cuts) return park_cut(segments, slice, warp * teams + team);

    // This team follows a chain or a cycle from `first + i * spacing`, for each bit `i` that is set
    // in `starts`.
    const bool are_cycles = warp >= passes.chain_warps;
    const u32 spacing = passes.search_spacing;
    u32 first, starts;
    if (are_cycles) {
      const u32 searcher = warp - passes.chain_warps;
      if (searcher >= passes.search_warps) return;
      first = segments.first_segment + searcher * (spacing == 1 ? WARP : 1);
      const u32 segment = first + lane * spacing;
      const u32 leaders =
          __ballot_sync(~0u, segment < segments.end && segments.leads_cycle(segment));
      starts = leaders & (~0u >> (WARP - lanes)) << team * lanes;
    } else {
      first = segments.chain_start(warp * teams + team);
      starts = first != NO_PLACE;
    }
    for (; starts != 0; starts &= starts - 1) {
      follow(segments, slice, first + (__ffs(starts) - 1) * spacing, are_cycles);
    }
  }

  // Fills `start` from its source, that from its own source, and so on. A cycle holds its first
  // segment in registers until the last place is free.
  static CT_DEVICE void follow(const Segments& segments, const Slice<Unit>& slice, u32 start,
                               bool is_cycle) {
    Held first = {};
    u8* to = segments.address(start);
    if (is_cycle) slice.read(to, first);
    for (u32 place = start; place != NO_PLACE;) {
      u32 from[DEPTH];
      Held held[DEPTH];
#pragma unroll
      for (int i = 0; i < DEPTH; ++i) {
        if (place != NO_PLACE) place = segments.source_of(place);
        from[i] = place = place == start ? NO_PLACE : place;
        if (place != NO_PLACE) slice.read(segments.address(place), held[i]);
      }
#pragma unroll
      for (int i = 0; i < DEPTH; ++i) {
        if (from[i] != NO_PLACE) slice.write(to, held[i]), to = segments.address(from[i]);
      }
    }
    if (is_cycle) slice.write(to, first);
  }

  // Moves one of the bytes before the first whole segment or after the last, which wait in seams.
  static CT_DEVICE void move_end_byte(const Segments& segments, u32 index) {
    const u32 byte = index & (segments.len() - 1);
    u8* own = segments.before_segments + byte +
              (index < segments.len() ? segments.first_segment - 1 : segments.end) *
                  segments.segment_bytes;
    const u64 bytes = segments.dst_rows.count.value * segments.dst_rows.len.value;
    if (index >= 2 * segments.len() || u64(own - segments.array) >= bytes) return;
    store(own, load<u8, Access::InPlace>(InSlots{segments}(own)));
  }

  // Copies one cut to the scratch. The pass over bands normally does that; where there is none, a
  // launch of this kernel does it first.
  static CT_DEVICE void park_cut(const Segments& segments, const Slice<Unit>& slice, u32 group) {
    if (group >= segments.first_seam) return;
    Held held;
    slice.read(segments.address(segments.cut(group)), held);
    slice.write(segments.address(group), held);
  }
};

}  // namespace cornerturn

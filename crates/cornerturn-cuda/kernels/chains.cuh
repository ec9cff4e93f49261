// The pass over blocks: each moves once, along the chains and cycles of their permutation.
//
//   a free place  <--  block  <--  block  <-- ... <--  a slot in the scratch
//
// Some lanes of a warp follow each chain. The places come from arithmetic, so they load several
// blocks before they store any. Warps after those search 32 blocks each for the lowest of a cycle
// that no chain reaches. That takes a few steps a block and no memory, and needs no second launch.
#pragma once

#include "blocks.cuh"
#include "slice.cuh"

namespace cornerturn {

template <class Unit, int BLOCK_THREADS, int DEPTH, Direction DIRECTION>
struct Chains {
  static constexpr int THREADS = BLOCK_THREADS;
  using Params = RectangleLaunch;
  using Shared = NoShared;
  using Held = typename Slice<Unit>::Held;

  // After the ends, a warp's first digit is its slice of the blocks.
  static CT_DEVICE void run(const Params& params, Shared&) {
    const Blocks& blocks = params.blocks;
    const Passes& passes = params.passes;
    const u32 lane = threadIdx.x % WARP;
    u32 warp = blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP;
    if (warp < passes.end_warps) return move_end_byte(blocks, warp * WARP + lane);
    warp -= passes.end_warps;

    const u32 lanes = 1 << passes.lane_shift, teams = WARP >> passes.lane_shift;
    const u32 team = lane >> passes.lane_shift;
    const Slice<Unit> slice(blocks.block_bytes, params.boxes.launch.digits[0].take_digit(warp),
                            lane & (lanes - 1), lanes);
    if (passes.parks_cuts) return park_cut(blocks, slice, warp * teams + team);

    // This team starts at `first + i` for each bit `i` of `starts`.
    const bool are_cycles = warp >= passes.chain_warps;
    u32 first, starts;
    if (are_cycles) {
      first = blocks.first_block + (warp - passes.chain_warps) * WARP;
      const u32 block = first + lane;
      const u32 leaders =
          __ballot_sync(~0u, block < blocks.end && blocks.leads_cycle<DIRECTION>(block));
      starts = leaders & (~0u >> (WARP - lanes)) << team * lanes;
    } else {
      first = blocks.chain_start<DIRECTION>(warp * teams + team);
      starts = first != NO_PLACE;
    }
    for (; starts != 0; starts &= starts - 1) {
      follow(blocks, slice, first + __ffs(starts) - 1, are_cycles);
    }
  }

  static CT_DEVICE void follow(const Blocks& blocks, const Slice<Unit>& slice, u32 start,
                               bool is_cycle) {
    Held first = {};
    u8* to = blocks.address(start);
    if (is_cycle) slice.read(to, first);
    for (u32 place = start; place != NO_PLACE;) {
      u32 from[DEPTH];
      Held held[DEPTH];
#pragma unroll
      for (int i = 0; i < DEPTH; ++i) {
        const u32 source = blocks.source_of<DIRECTION>(place);
        from[i] = place = place == NO_PLACE || source == start ? NO_PLACE : source;
        if (place != NO_PLACE) slice.read(blocks.address(place), held[i]);
      }
#pragma unroll
      for (int i = 0; i < DEPTH; ++i) {
        if (from[i] != NO_PLACE) slice.write(to, held[i]), to = blocks.address(from[i]);
      }
    }
    if (is_cycle) slice.write(to, first);
  }

  // The bytes before the first whole block, and those after the last, are each part of a seam.
  static CT_DEVICE void move_end_byte(const Blocks& blocks, u32 index) {
    const u32 byte = index & (blocks.len() - 1);
    u8* own = blocks.before_blocks + byte +
              (index < blocks.len() ? blocks.first_block - 1 : blocks.end) * blocks.block_bytes;
    const u64 position = own - blocks.matrix;
    if (index >= 2 * blocks.len() || position >= blocks.rows.value * blocks.row_len.value) return;
    u8* waiting = InSlots{blocks}(own);
    const bool to_slots = DIRECTION == Direction::ToSlots;
    store(to_slots ? waiting : own, load<u8, Access::InPlace>(to_slots ? own : waiting));
  }

  // With no pass over bands, a launch of its own moves the cuts to the scratch.
  static CT_DEVICE void park_cut(const Blocks& blocks, const Slice<Unit>& slice, u32 group) {
    if (group >= blocks.first_seam) return;
    Held held;
    slice.read(blocks.address(blocks.cut(group)), held);
    slice.write(blocks.address(group), held);
  }
};

}  // namespace cornerturn

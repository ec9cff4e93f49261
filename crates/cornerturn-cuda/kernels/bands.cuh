// The round over bands: the box kernel, between a matrix's short rows and the slots that lag behind
// them in the same memory.
//
//   | slots, written | free |  band, loaded  | short rows, still to be loaded |
//
// A box may be stored once the bands that lay in its slots are loaded. Those started earlier and
// wait for nothing before they load, so one launch does the whole round and cannot deadlock.
// Towards the short rows it runs from the far end, and the same holds.
#pragma once

#include "boxes.cuh"
#include "segments.cuh"

namespace cornerturn {

template <class Unit, int BLOCK_THREADS, int LOADS, int SHARED_BYTES, Direction DIRECTION>
struct Bands {
  static constexpr int THREADS = BLOCK_THREADS;
  using Params = RectangleLaunch;

  struct Shared {
    BoxShared<SHARED_BYTES> box;
    u32 ticket;
  };

  // The grid are the box within a band, and the band.
  static CT_DEVICE void run(const Params& params, Shared& shared) {
    const Launch& launch = params.boxes.launch;
    const BoxShape& box = params.boxes.box;
    if (threadIdx.x == 0) shared.ticket = take_ticket(params.passes.counters);
    __syncthreads();
    u32 band = shared.ticket;
    const u32 in_band = launch.grid[0].take_coordinate(band);

    const InSlots in_slots{params.segments};
    const u32 from_end = u32(launch.grid[1].value) - 1 - band;
    if constexpr (DIRECTION == Direction::ToSegments) {
      transpose(params, band, BoxView::of(box, launch.first, band, in_band), shared, Unmapped{},
                in_slots);
    } else {
      transpose(params, band, BoxView::of(box, launch.first, in_band, from_end), shared, in_slots,
                Unmapped{});
    }
  }

  template <class From, class To>
  static CT_DEVICE void transpose(const Params& params, u32 band, const BoxView& view,
                                  Shared& shared, const From& from, const To& to) {
    const BoxShape& box = params.boxes.box;
    const PassParams& passes = params.passes;
    BoxLoad<THREADS, LOADS>(params.boxes, view.src, box.src_runs, from).stage(box, shared.box);
    __syncthreads();

    // The last warp reports and the first waits, so that a block never waits before it reports.
    u32* loaded = passes.counters + 1;
    if (threadIdx.x == THREADS - 1) count_done(loaded + band);
    if (threadIdx.x < WARP) {
      const u32 farthest = band < passes.farthest_band ? band : passes.farthest_band;
      for (u32 back = passes.nearest_band + threadIdx.x; back <= farthest; back += WARP) {
        await_count(loaded + band - back, params.boxes.launch.grid[0].value);
      }
    }
    __syncthreads();
    store_box<Unit, THREADS>(box, view.target, shared.box, to);
  }
};

}  // namespace cornerturn

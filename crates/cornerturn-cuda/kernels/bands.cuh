// The pass over bands of a rectangle in place: the box kernel, between a matrix's short rows and
// the slots that lag behind them in the same memory. For a tall matrix:
//
//   | slots, written | free |  band, loaded  | short rows, still to be loaded |
//                        ^----------'
//
// A wide matrix goes from slots to short rows, starting at the far end, and the rest is the same.
//
// Each block moves one box of a band. It stores over memory that earlier bands load, so it must
// wait until they have. One launch does the whole pass, with a counter for each band:
//
//   a block of an earlier band              a block that overwrites it
//   load the box
//   barrier
//   count_loaded: fence, add 1  -------->   await_count: acquire, until every box has added 1
//                                           barrier
//                                           store the box
//
// Why no load sees such a store. In the terms of the PTX memory model, the fence and the addition
// are a release pattern, and the last read of the counter is an acquire pattern, both at the scope
// of the GPU. The read observes every block's addition, since they are all atomic, so each release
// synchronizes with it. The barriers synchronize the other threads with those two. Causality order
// is transitive, so every load precedes every store in it, and a load cannot read from a store that
// it precedes. Pascal is older than that model, and has CUDA's earlier rule that a volatile flag
// orders what is fenced on both sides of it; memory.cuh has both forms. No block needs a value that
// another stores. Where boxes overlap they store the same values, and what a vector loads beyond
// its run is dropped.
//
// Why it cannot deadlock. CUDA does not say in what order blocks start, so a block's box is given
// not by its index but by a ticket that it takes once it runs. It waits only for lower tickets,
// whose blocks are therefore running, and a running block goes on making progress. Each of them
// counts itself without waiting for any other. The thread that counts is in another warp than those
// that wait, so this holds on Pascal too, where a lane that spins can starve the rest of its warp.
#pragma once

#include "boxes.cuh"
#include "segments.cuh"

namespace cornerturn {

template <class Unit, int BLOCK_THREADS, int LOADS, int SHARED_BYTES, Direction DIRECTION>
struct Bands {
  static constexpr int THREADS = BLOCK_THREADS;
  // The fence is slow while other blocks store. So the last warp ends with it and stores nothing,
  // and the others do not wait for it.
  static constexpr int STORING_THREADS = THREADS - WARP;
  static constexpr bool IS_TALL = DIRECTION == Direction::ToSegments;
  using Params = RectangleLaunch;

  struct Shared {
    BoxShared<SHARED_BYTES> box;
    u32 ticket;
  };

  // A ticket's coordinates are the box within a band, and the band.
  static CT_DEVICE void run(const Params& params, Shared& shared) {
    const Launch& launch = params.boxes.launch;
    const BoxShape& box = params.boxes.box;
    if (threadIdx.x == 0) shared.ticket = take_ticket(params.passes.counters);
    __syncthreads();
    u32 band = shared.ticket;
    const u32 in_band = launch.grid[0].take_coordinate(band);

    const InSlots in_slots{params.segments};
    if constexpr (IS_TALL) {
      // A box whose slots lag further waits as if it were in the band before.
      const int waits_as = band - (in_band < params.passes.far_lagging_boxes);
      const BoxView view = BoxView::of(box, launch.first, band, in_band);
      move_box(params, view, Unmapped{}, in_slots, band, waits_as, shared);
    } else {
      // The pass runs backwards, so such a box comes late and is counted with the band after.
      const u32 down = u32(launch.grid[0].value) - 1 - in_band;
      const u32 counts_as = band + (down < params.passes.far_lagging_boxes);
      const BoxView view = BoxView::of(box, launch.first, down, launch.grid[1].value - 1 - band);
      move_box(params, view, in_slots, Unmapped{}, counts_as, band, shared);
    }
  }

  // Loads a box through the map `from`, and stores it through `to`. It adds to the counter of the
  // band `counts_as`, and waits for those that the band `waits_as` must.
  template <class From, class To>
  static CT_DEVICE void move_box(const Params& params, const BoxView& view, const From& from,
                                 const To& to, u32 counts_as, int waits_as, Shared& shared) {
    const BoxShape& box = params.boxes.box;
    const PassParams& passes = params.passes;
    BoxLoad<THREADS, LOADS>(params.boxes, view.src, box.src_runs, from).stage(box, shared.box);
    __syncthreads();

    u32* loaded = passes.counters + 1;
    if (threadIdx.x == STORING_THREADS) count_loaded(loaded + counts_as);
    if (threadIdx.x >= STORING_THREADS) return;
    if (threadIdx.x < WARP) {
      const int farthest = at_most(waits_as, passes.farthest_band);
      for (int back = passes.nearest_band + threadIdx.x; back <= farthest; back += WARP) {
        // Going backwards, the first band has no band before it to make up its count.
        const u32 missing = !IS_TALL && back == waits_as ? passes.far_lagging_boxes : 0;
        await_count(loaded + (waits_as - back), u32(params.boxes.launch.grid[0].value) - missing);
      }
    }
    sync_first_threads(STORING_THREADS);
    store_box<Unit, STORING_THREADS>(box, view.target, shared.box, to);
  }
};

}  // namespace cornerturn

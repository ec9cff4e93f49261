// Squares in place at any alignment, for elements of any width up to a kilobyte: each block swaps
// one pair of mirrored tiles, which it loads and stores as the box kernel does.
//
//   . . U     Each row of a tile is one run. Both tiles are in shared memory before either is
//   . . .     stored, and no other block writes them.
//   L . .
#pragma once

#include "box_load.cuh"
#include "box_store.cuh"
#include "pairs.cuh"

namespace cornerturn {

template <class Unit, int BLOCK_THREADS, int LOADS, int SHARED_BYTES>
struct SwapBoxes {
  static constexpr int THREADS = BLOCK_THREADS;
  using Params = BoxLaunch;

  struct Shared {
    BoxShared<SHARED_BYTES> boxes[2];
  };

  static CT_DEVICE void run(const Params& params, Shared& shared) {
    const BoxShape& box = params.box;
    const TilePair pair = TilePair::take(params.launch, box.src_runs.count, box.src_runs.bytes);
    if (pair.rows == 0) return;
    const u32 element_bytes = params.launch.first.cols.src_stride_bytes;
    const RunSize lower_runs = {u32(pair.rows), pair.cols * element_bytes};
    const RunSize upper_runs = {u32(pair.cols), pair.rows * element_bytes};

    const BoxLoad<THREADS, LOADS> lower(params, pair.lower, lower_runs, Unmapped{});
    const BoxLoad<THREADS, LOADS> upper(params, pair.upper, upper_runs, Unmapped{});
    lower.stage(box, shared.boxes[0]);
    upper.stage(box, shared.boxes[1]);
    __syncthreads();

#pragma unroll 1
    for (int is_upper = pair.is_diagonal(); is_upper < 2; ++is_upper) {
      BoxTarget target(box, is_upper ? pair.upper : pair.lower, is_upper ? pair.lower : pair.upper);
      target.runs = is_upper ? lower_runs : upper_runs;
      target.is_ragged |= pair.holds_last_row;
      store_box<Unit, THREADS>(box, target, shared.boxes[is_upper], Unmapped{});
    }
  }
};

}  // namespace cornerturn

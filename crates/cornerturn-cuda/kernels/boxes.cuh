// The kernel for any width, any short side and any number of axes: each block moves one box.
//
// A box is a range of indices of several axes, chosen on the host so that both buffers see long
// runs. The source's runs are copied to shared memory as they are. Each thread then makes one
// aligned vector of the destination at a time, by gathering units of 1, 2 or 4 bytes from there.
//
//   points: one source run           shared               three destination runs
//   x0 y0 z0 x1 y1 z1 ...   -->   x0 y0 z0 x1 ...   -->   x0 x1 x2 x3 | x4 ...
//                                                         y0 y1 y2 y3 | y4 ...
//                                                         z0 z1 z2 z3 | z4 ...
//
// All boxes of a launch have one shape: the last along an axis starts early instead of being short,
// and stores some bytes a second time with the same values. Where destination runs are short,
// neighbouring boxes overlap by a halo, so that each run can be trimmed to whole sectors.
//
// A box that holds whole matrices can be stored where it was loaded, so this also works in place.
#pragma once

#include "box_load.cuh"
#include "box_store.cuh"

namespace cornerturn {

// Where one box of a matrix comes from, and where it goes.
struct BoxView {
  const u8* src;
  BoxTarget target;

  static CT_DEVICE BoxView of(const BoxShape& box, const Matrix& matrix, u32 down, u32 across) {
    const Split &rows = box.splits[0], &cols = box.splits[1];
    const u8* src = matrix.src + rows.start(rows.src, down) + cols.start(cols.src, across);
    u8* dst = matrix.dst + rows.start(rows.dst, down) + cols.start(cols.dst, across);
    BoxTarget target(box, src, dst);
    // At most one axis has a halo.
    const u32 index = rows.has_halo ? down : across, last = rows.has_halo ? rows.last : cols.last;
    target.trims_start = box.halo_bytes > 0 && index > 0;
    target.trims_end = box.halo_bytes > 0 && index < last;
    return {src, target};
  }
};

template <class Unit, int BLOCK_THREADS, int LOADS, int SHARED_BYTES>
struct Boxes {
  static constexpr int THREADS = BLOCK_THREADS;
  using Params = BoxLaunch;
  using Shared = BoxShared<SHARED_BYTES>;

  // A block's coordinates are down a band of boxes, across that band, and from band to band.
  static CT_DEVICE void run(const Params& params, Shared& shared) {
    const Launch& launch = params.launch;
    const BoxShape& box = params.box;
    u32 index = blockIdx.x;
    const u32 in_band = launch.grid[0].take_coordinate(index);
    const u32 across = launch.grid[1].take_coordinate(index);
    const u32 down = launch.grid[2].take_coordinate(index) * u32(launch.grid[0].value) + in_band;
    if (down > box.splits[0].last) return;
    const BoxView view = BoxView::of(box, launch.take_matrix(index), down, across);

    BoxLoad<THREADS, LOADS>(params, view.src, box.src_runs, Unmapped{}).stage(box, shared);
    __syncthreads();
    store_box<Unit, THREADS>(box, view.target, shared, Unmapped{});
  }
};

}  // namespace cornerturn

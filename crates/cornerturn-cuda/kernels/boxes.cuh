// The kernel for any width, any narrow side and any number of axes: one box per block.
//
// A box is some indices of several axes, chosen on the host so that both buffers see long runs. The
// source's runs are copied to shared memory as they are, and each thread then gathers one aligned
// chunk of the destination at a time, a unit of 1, 2 or 4 bytes from each place.
//
//   points: one source run           shared               three destination runs
//   x0 y0 z0 x1 y1 z1 ...   -->   x0 y0 z0 x1 ...   -->   x0 x1 x2 x3 | x4 ...
//                                                         y0 y1 y2 y3 | y4 ...
//                                                         z0 z1 z2 z3 | z4 ...
//
// All boxes of a launch have one shape: the last along an axis starts early instead of being short.
// Short destination runs overlap by a halo, so that each can be cut at its own sector boundaries.
//
// A box that holds whole matrices can be stored where it was loaded, so this also works in place.
#pragma once

#include "box_load.cuh"
#include "box_store.cuh"

namespace cornerturn {

// One box of a matrix.
struct BoxPlace {
  const u8* src;
  BoxTarget target;

  static CT_DEVICE BoxPlace of(const BoxShape& box, const Matrix& matrix, u32 down, u32 across) {
    const Cut &rows = box.cuts[0], &cols = box.cuts[1];
    const u8* src = matrix.src + rows.start(rows.src, down) + cols.start(cols.src, across);
    u8* dst = matrix.dst + rows.start(rows.dst, down) + cols.start(cols.dst, across);
    BoxTarget target(box, src, dst);
    // At most one axis has a halo.
    const u32 index = rows.has_halo ? down : across, last = rows.has_halo ? rows.last : cols.last;
    target.cut_start = box.halo_bytes > 0 && index > 0;
    target.cut_end = box.halo_bytes > 0 && index < last;
    return {src, target};
  }
};

template <class Unit, int BLOCK_THREADS, int LOADS, int SHARED_BYTES>
struct Boxes {
  static constexpr int THREADS = BLOCK_THREADS;
  using Params = BoxLaunch;
  using Shared = BoxShared<SHARED_BYTES>;

  // Boxes are numbered down a panel, across it, and panel by panel.
  static CT_DEVICE void run(const Params& params, Shared& shared) {
    const Launch& launch = params.launch;
    const BoxShape& box = params.box;
    u32 index = blockIdx.x;
    const u32 in_panel = launch.digits[0].take_digit(index);
    const u32 across = launch.digits[1].take_digit(index);
    const u32 down = launch.digits[2].take_digit(index) * u32(launch.digits[0].value) + in_panel;
    if (down > box.cuts[0].last) return;
    const BoxPlace place = BoxPlace::of(box, launch.take_matrix(index), down, across);

    BoxLoad<THREADS, LOADS>(params, place.src, box.src_runs, Unmapped{}).put(box, shared);
    __syncthreads();
    store_box<Unit, THREADS>(box, place.target, shared, Unmapped{});
  }
};

}  // namespace cornerturn

// Squares in place, of packed elements or of 1, 2, 4, 8 or 16 bytes: each block swaps one pair of
// mirrored tiles.
//
//   . . U     Both are loaded before either is stored, and no other block writes them. They go
//   . . .     through shared memory one after the other, while the second waits in registers.
//   L . .
//
// There is no halo, because the tile above may have been transposed already. None is needed either:
// a sector that is written in part has just been read, so it is whole in the cache.
#pragma once

#include "pairs.cuh"
#include "tile_move.cuh"

namespace cornerturn {

template <int BITS, int TILE_SIDE, int BLOCK_THREADS, Fit FIT>
struct SwapTiles : TileShape<BITS, TILE_SIDE, TILE_SIDE, /*TILE_PARTS=*/1, BLOCK_THREADS, FIT> {
  using T = TileShape<BITS, TILE_SIDE, TILE_SIDE, /*TILE_PARTS=*/1, BLOCK_THREADS, FIT>;
  using Params = Launch;
  using View = typename T::View;
  using Shared = typename T::Shared;

  static CT_DEVICE void run(const Launch& launch, Shared& shared) {
    const Packing packing = launch.first.packing;
    const int side = T::own_cols(packing);
    const TilePair pair = TilePair::take(launch, side, side * BITS / 8);
    if (pair.rows == 0) return;  // The grid has a few more blocks than there are pairs.
    const i64 pitch = pair.pitch_bytes;
    // A view is a tile's source, destination, pitches, packing, rows and columns, and that it has
    // no halo above it. A tile on the diagonal counts as the lower one, and has no upper one.
    const View lower_view = {pair.lower, pair.upper, pitch,     pitch,
                             packing,    pair.rows,  pair.cols, true};
    const int upper_rows = pair.is_diagonal() ? 0 : pair.cols;
    const View upper_view = {pair.upper, pair.lower, pitch,     pitch,
                             packing,    upper_rows, pair.rows, true};

    // Constructing a move loads its tile, so the upper one is in registers before the lower one is
    // stored over it. Only the lower tile can have a unit that reaches outside the buffer, so the
    // upper one needs no care for its first and last rows.
    TileMove<T, Access::InPlace> upper(upper_view, false, false);
    const bool overhangs = T::SHIFTED || lower_view.bytes(lower_view.cols) % T::UNIT_BYTES != 0;
    TileMove<T, Access::InPlace>(lower_view, overhangs && pair.holds_first_row,
                                 overhangs && pair.holds_last_row)
        .finish(shared);
    if (pair.is_diagonal()) return;
    __syncthreads();
    upper.finish(shared);
  }
};

}  // namespace cornerturn

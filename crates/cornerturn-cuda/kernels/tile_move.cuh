// The steps of moving one tile, and the barriers between them.
#pragma once

#include "tile_load.cuh"
#include "tile_store.cuh"

namespace cornerturn {

// One tile being moved. The constructor issues its loads and `finish` does the rest, so that a
// kernel can load two tiles before it stores either.
//
// An aligned unit may overhang the start or the end of its row. That is harmless, except in the
// first and last rows of a matrix, where it could leave the buffer. Those are then loaded byte by
// byte.
template <class T, Access ACCESS>
struct TileMove {
  const typename T::View view;
  const int first_row = view.at_top ? T::HALO_ROWS : 0;
  const int last_row = T::HALO_ROWS + at_most(view.rows, T::ROWS) - 1;
  const bool first_by_bytes, last_by_bytes;
  TileLoad<T, ACCESS> loaded{view, first_row + first_by_bytes, last_row + 1 - last_by_bytes};

  CT_DEVICE TileMove(const typename T::View& view, bool first_overhangs, bool last_overhangs)
      : view(view),
        first_by_bytes(first_overhangs),
        last_by_bytes(last_overhangs && last_row >= first_row + first_overhangs) {}

  // Turns and stores the tile. No thread may still be reading the shared memory.
  CT_DEVICE void finish(typename T::Shared& shared) {
    finish(shared, [&](const typename T::View& part) {
      if constexpr (T::RAGGED) {
        store_ragged<T>(part, shared);
      } else {
        store_vectors<T>(part, shared);
        store_row_ends<T>(part, shared);
      }
    });
  }

  // The same, with another way to store each part from shared memory.
  template <class Store>
  CT_DEVICE void finish(typename T::Shared& shared, Store store_part) {
    loaded.turn(shared);
#pragma unroll
    for (int index = 0; index < T::PARTS; ++index) {
      if (index > 0) __syncthreads();
      loaded.stage(index, shared);
      const typename T::View part = view.part(index);
      if (first_by_bytes || last_by_bytes) {
        __syncthreads();
        if (first_by_bytes) load_bytes<T, ACCESS>(part, first_row, shared);
        if (last_by_bytes) load_bytes<T, ACCESS>(part, last_row, shared);
      }
      __syncthreads();
      store_part(part);
    }
  }
};

}  // namespace cornerturn

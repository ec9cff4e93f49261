// The two halves of the tile kernel, and the barriers between them.
#pragma once

#include "tile_load.cuh"
#include "tile_store.cuh"

namespace cornerturn {

// A tile on its way. Making one issues the loads of its cells.
//
// A unit may reach past the end of a row, which is harmless unless that leaves the buffer. So a
// first or last row with such units is taken byte by byte.
template <class T, Access ACCESS>
struct TileMove {
  const typename T::Place place;
  const int first_row = place.at_top ? T::HALO_ROWS : 0;
  const int last_row = T::HALO_ROWS + at_most(place.rows, T::ROWS) - 1;
  const bool first_by_bytes, last_by_bytes;
  Cells<T, ACCESS> cells{place, first_row + first_by_bytes, last_row + 1 - last_by_bytes};

  CT_DEVICE TileMove(const typename T::Place& place, bool first_overhangs, bool last_overhangs)
      : place(place),
        first_by_bytes(first_overhangs),
        last_by_bytes(last_overhangs && last_row >= first_row + first_overhangs) {}

  // Stores it, by way of shared memory that no thread is still reading.
  CT_DEVICE void finish(typename T::Shared& shared) {
    cells.transpose(shared);
#pragma unroll
    for (int index = 0; index < T::PARTS; ++index) {
      if (index > 0) __syncthreads();
      cells.put(index, shared);
      const typename T::Place part = place.part(index);
      if (first_by_bytes || last_by_bytes) {
        __syncthreads();
        if (first_by_bytes) load_bytes<T, ACCESS>(part, first_row, shared);
        if (last_by_bytes) load_bytes<T, ACCESS>(part, last_row, shared);
      }
      __syncthreads();
      store_chunks<T>(part, shared);
      store_row_ends<T>(part, shared);
    }
  }
};

}  // namespace cornerturn

// Storing one part of a tile: from shared memory to a window of each destination row.
#pragma once

#include "memory.cuh"
#include "registers.cuh"
#include "tile_shape.cuh"

namespace cornerturn {

// Stores the vectors of each window that lie wholly within its row.
template <class T>
CT_DEVICE void store_vectors(const typename T::View& view, typename T::Shared& shared) {
  constexpr int WINDOW_VECTORS = T::WINDOW_BYTES / VECTOR_BYTES;
  constexpr int ROUND_COLS = T::THREADS / WINDOW_VECTORS;

  const int along = threadIdx.x % WINDOW_VECTORS * VECTOR_BYTES;
  const int first_col = threadIdx.x / WINDOW_VECTORS;
  if (ROUND_COLS * WINDOW_VECTORS < T::THREADS && first_col >= ROUND_COLS) return;
  const int start = view.at_top ? 0 : -T::HALO_BYTES;
  const int last = view.bytes(view.rows) - VECTOR_BYTES;
  u8* row = view.dst + first_col * view.dst_pitch_bytes;
#pragma unroll
  for (int col = 0; col < at_most(T::COLS, T::PART_COLS); col += ROUND_COLS) {
    const int offset = along - view.skew(row);
    if (first_col + col < view.cols && offset >= start && offset <= last) {
      // If a round is whole units, the offset of a row is the sum of two, of which the second is
      // known at compile time.
      const u32* from = !T::PACKED && ROUND_COLS % T::UNIT_COLS == 0
                            ? shared.row(first_col) + T::row_offset(col)
                            : shared.row(view.position_of(first_col + col));
      from += u32(T::HALO_BYTES + offset) / 4;
      store(row + offset,
            T::SKEWED ? funnel<4>(from, offset) : Vector{from[0], from[1], from[2], from[3]});
    }
    row += ROUND_COLS * view.dst_pitch_bytes;
  }
}

// Stores the partial vectors at the start and the end of each destination row, with a thread for
// each byte. The bytes of one vector coalesce into one request to the cache, which makes this
// faster than having one thread store a few wider values.
template <class T>
CT_DEVICE void store_row_ends(const typename T::View& view, typename T::Shared& shared) {
  const int end = view.bytes(view.rows);
  const bool starts = T::SKEWED && view.at_top;
  const bool ends = view.at_bottom() && (T::SKEWED || end % VECTOR_BYTES != 0);
  if (!starts && !ends) return;

  const int start = view.at_top ? 0 : -T::HALO_BYTES;
  const int byte = threadIdx.x % VECTOR_BYTES;
#pragma unroll 1
  for (int col = threadIdx.x / VECTOR_BYTES; col < view.cols; col += T::THREADS / VECTOR_BYTES) {
    u8* row = view.dst + col * view.dst_pitch_bytes;
    const u8* from = shared.row_bytes(view.position_of(col)) + T::HALO_BYTES;
    const int skew = view.skew(row);

    const int in_first = byte - skew % VECTOR_BYTES;
    if (starts && skew % VECTOR_BYTES != 0 && in_first >= 0 && in_first < end) {
      store(row + in_first, from[in_first]);
    }
    const int in_last = end - misalignment(row + end, VECTOR_BYTES) + byte;
    const bool in_window =
        T::HALO_BYTES == 0 || (in_last >= -skew && in_last < T::WINDOW_BYTES - skew);
    if (ends && in_window && in_last >= start && in_last < end) {
      store(row + in_last, from[in_last]);
    }
  }
}

}  // namespace cornerturn

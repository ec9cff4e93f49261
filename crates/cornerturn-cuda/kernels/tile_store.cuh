// The second half of the tile kernel: from shared memory to a window of each destination row of one
// part.
#pragma once

#include "memory.cuh"
#include "registers.cuh"
#include "tile_shape.cuh"

namespace cornerturn {

// Stores the chunks of each window that lie wholly within its row.
template <class T>
CT_DEVICE void store_chunks(const typename T::Place& place, typename T::Shared& shared) {
  constexpr int WINDOW_CHUNKS = T::WINDOW_BYTES / CHUNK_BYTES;
  constexpr int PASS_COLS = T::THREADS / WINDOW_CHUNKS;

  const int along = threadIdx.x % WINDOW_CHUNKS * CHUNK_BYTES;
  const int first_col = threadIdx.x / WINDOW_CHUNKS;
  if (PASS_COLS * WINDOW_CHUNKS < T::THREADS && first_col >= PASS_COLS) return;
  const int start = place.at_top ? 0 : -T::HALO_BYTES;
  const int last = place.bytes(place.rows) - CHUNK_BYTES;
  u8* row = place.dst + first_col * place.dst_pitch_bytes;
#pragma unroll
  for (int col = 0; col < at_most(T::COLS, T::PART_COLS); col += PASS_COLS) {
    const int offset = along - place.skew(row);
    if (first_col + col < place.cols && offset >= start && offset <= last) {
      // Offsets add up over whole units, which makes the second a constant.
      const u32* from = !T::PACKED && PASS_COLS % T::UNIT_COLS == 0
                            ? shared.row(first_col) + T::row_offset(col)
                            : shared.row(place.flipped(first_col + col));
      from += u32(T::HALO_BYTES + offset) / 4;
      store(row + offset,
            T::SKEWED ? funnel<4>(from, offset) : Chunk{from[0], from[1], from[2], from[3]});
    }
    row += PASS_COLS * place.dst_pitch_bytes;
  }
}

// Stores the chunks that a row's start or end cuts short, a byte a thread. That is one request to
// the cache for each, and faster than fewer stores of wider pieces.
template <class T>
CT_DEVICE void store_row_ends(const typename T::Place& place, typename T::Shared& shared) {
  const int end = place.bytes(place.rows);
  const bool starts = T::SKEWED && place.at_top;
  const bool ends = place.at_bottom() && (T::SKEWED || end % CHUNK_BYTES != 0);
  if (!starts && !ends) return;

  const int start = place.at_top ? 0 : -T::HALO_BYTES;
  const int byte = threadIdx.x % CHUNK_BYTES;
#pragma unroll 1
  for (int col = threadIdx.x / CHUNK_BYTES; col < place.cols; col += T::THREADS / CHUNK_BYTES) {
    u8* row = place.dst + col * place.dst_pitch_bytes;
    const u8* from = shared.row_bytes(place.flipped(col)) + T::HALO_BYTES;
    const int skew = place.skew(row);

    const int in_first = byte - skew % CHUNK_BYTES;
    if (starts && skew % CHUNK_BYTES != 0 && in_first >= 0 && in_first < end) {
      store(row + in_first, from[in_first]);
    }
    const int in_last = end - misalignment(row + end, CHUNK_BYTES) + byte;
    const bool in_window =
        T::HALO_BYTES == 0 || (in_last >= -skew && in_last < T::WINDOW_BYTES - skew);
    if (ends && in_window && in_last >= start && in_last < end) {
      store(row + in_last, from[in_last]);
    }
  }
}

}  // namespace cornerturn

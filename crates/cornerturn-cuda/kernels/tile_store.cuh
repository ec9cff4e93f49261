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
  // Rows that are a multiple of SECTOR_BYTES apart have the same skew. A round of packed rows is
  // such a multiple, even if that leaves some threads idle, so that each finds its skew once.
  constexpr int MOST_COLS = T::THREADS / WINDOW_VECTORS;
  constexpr bool SKEW_REPEATS = T::PACKED && T::SKEWED;
  constexpr int ROUND_COLS = MOST_COLS - (SKEW_REPEATS ? MOST_COLS % SECTOR_BYTES : 0);

  const int along = threadIdx.x % WINDOW_VECTORS * VECTOR_BYTES;
  const int first_col = threadIdx.x / WINDOW_VECTORS;
  if (ROUND_COLS * WINDOW_VECTORS < T::THREADS && first_col >= ROUND_COLS) return;
  const int start = view.at_top ? 0 : -T::HALO_BYTES;
  const int last = view.bytes(view.rows) - VECTOR_BYTES;
  u8* row = view.dst + first_col * view.dst_pitch_bytes;
  const int first_offset = along - view.skew(row);
  if (SKEW_REPEATS && (first_offset < start || first_offset > last)) return;
#pragma unroll
  for (int col = 0; col < at_most(T::COLS, T::PART_COLS); col += ROUND_COLS) {
    const int offset = SKEW_REPEATS ? first_offset : along - view.skew(row);
    if (SKEW_REPEATS && first_col + col >= view.cols) return;
    if (first_col + col < view.cols && offset >= start && offset <= last) {
      const u32* from = view.shared_row(shared, first_col, col) + u32(T::HALO_BYTES + offset) / 4;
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
  // Finds this thread's bytes of one row, and returns a function that stores them. It also serves
  // for rows that are a multiple of SECTOR_BYTES further on, which have the same skew.
  const auto storer = [&](const u8* first_row, int byte) {
    const int skew = view.skew(first_row);
    const int in_first = byte - skew % VECTOR_BYTES;
    const bool has_first = starts && skew % VECTOR_BYTES != 0 && in_first >= 0 && in_first < end;
    const int in_last = end - misalignment(first_row + end, VECTOR_BYTES) + byte;
    const bool in_window = !T::SKEWED || u32(in_last + skew) < T::WINDOW_BYTES;
    const bool has_last = ends && in_window && in_last >= start && in_last < end;
    return [=, &view, &shared](u8* row, int col) {
      const u8* from = shared.row_bytes(view.position_of(col)) + T::HALO_BYTES;
      if (has_first) store(row + in_first, from[in_first]);
      if (has_last) store(row + in_last, from[in_last]);
    };
  };
  // Only a packed tile has enough rows to gain by that, and for others it would cost registers.
  if constexpr (T::PACKED) {
#pragma unroll 1
    for (u32 index = threadIdx.x; index < SECTOR_BYTES * VECTOR_BYTES; index += T::THREADS) {
      const int first_col = index / VECTOR_BYTES;
      u8* row = view.dst + first_col * view.dst_pitch_bytes;
      const auto store_ends = storer(row, index % VECTOR_BYTES);
#pragma unroll 1
      for (int col = first_col; col < view.cols; col += SECTOR_BYTES) {
        store_ends(row, col);
        row += SECTOR_BYTES * view.dst_pitch_bytes;
      }
    }
  } else {
#pragma unroll 1
    for (int col = threadIdx.x / VECTOR_BYTES; col < view.cols; col += T::THREADS / VECTOR_BYTES) {
      u8* row = view.dst + col * view.dst_pitch_bytes;
      storer(row, threadIdx.x % VECTOR_BYTES)(row, col);
    }
  }
}

// Reads a unit from a row of shared memory. Only a vector need not be aligned.
template <class Unit>
CT_DEVICE Unit read_unit(const u32* row, u32 offset) {
  if constexpr (IS_SAME<Unit, Vector>) {
    return funnel<4>(row + offset / 4, offset);
  } else {
    return reinterpret_cast<const Unit*>(row)[offset / sizeof(Unit)];
  }
}

// Stores up to UNITS units of each window of a ragged tile. Given the bytes before the row's first
// sector boundary, and the number of a unit, `offset_of` says where that unit starts.
template <class T, class Unit, int UNITS, class Offset>
CT_DEVICE void store_units(const typename T::View& view, typename T::Shared& shared,
                           Offset offset_of) {
  // A row has LANES threads at a time. Each keeps to rows that are STEP apart, which have one skew.
  constexpr int LANES = at_most(UNITS, WARP), STEP = round_up(T::THREADS / LANES, SECTOR_BYTES);
#pragma unroll 1
  for (u32 index = threadIdx.x; index < STEP * UNITS; index += T::THREADS) {
    const int first_col = index / LANES % STEP, unit = index / LANES / STEP * LANES + index % LANES;
    u8* to = view.dst + first_col * view.dst_pitch_bytes;
    const int offset = offset_of(-misalignment(to, SECTOR_BYTES) & (SECTOR_BYTES - 1), unit);
    if (offset >= view.bytes(view.rows)) continue;
    to += offset;
#pragma unroll
    for (int col = 0; col < T::COLS; col += STEP, to += STEP * view.dst_pitch_bytes) {
      const u32* from = view.shared_row(shared, first_col, col);
      if (first_col + col < view.cols) store(to, read_unit<Unit>(from, offset));
    }
  }
}

// Stores the windows of a ragged tile, which start and end within sectors. The cache is then the
// limit, and takes as long over a byte as over a sector. So each sector is written by only one
// instruction: all in dwords if the windows are aligned to those, and otherwise whole sectors in
// vectors and the two partial ones in bytes.
template <class T>
CT_DEVICE void store_ragged(const typename T::View& view, typename T::Shared& shared) {
  const int end = view.bytes(view.rows);
  if ((misalignment(view.dst, 4) | view.dst_pitch_bytes | end) % 4 == 0) {
    store_units<T, u32, T::WINDOW_BYTES / 4>(view, shared, [](int, int unit) { return 4 * unit; });
    return;
  }
  const auto whole_bytes = [&](int head) { return end > head ? (end - head) & -SECTOR_BYTES : 0; };
  store_units<T, Vector, T::WINDOW_BYTES / VECTOR_BYTES>(view, shared, [&](int head, int unit) {
    return unit * VECTOR_BYTES < whole_bytes(head) ? head + unit * VECTOR_BYTES : end;
  });
  store_units<T, u8, 2 * SECTOR_BYTES>(view, shared, [&](int head, int unit) {
    return unit < head ? unit : unit + whole_bytes(head);
  });
}

}  // namespace cornerturn

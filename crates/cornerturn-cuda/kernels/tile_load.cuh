// The first half of the tile kernel: from the source, through registers, to shared memory.
#pragma once

#include "memory.cuh"
#include "registers.cuh"
#include "tile_shape.cuh"

namespace cornerturn {

// One thread's cells of a tile. Making them issues every load, before `put` uses any.
template <class T, Access ACCESS>
struct Cells {
  static constexpr int PASS_ROWS = T::THREADS / T::CELLS_ACROSS * T::CELL_ROWS;
  static constexpr int PASSES = (T::LOADED_ROWS + PASS_ROWS - 1) / PASS_ROWS;
  static_assert(T::LOADED_ROWS % (T::CELLS_DOWN_A_WARP * T::CELL_ROWS) == 0, "warps stay whole");
  static_assert(!T::SHIFTED || PASS_ROWS % T::UNIT_BYTES == 0, "shifts repeat in each pass");
  static_assert(!T::PACKED || PASS_ROWS * T::ELEMENT_BITS % 64 == 0, "flips stay within a pass");

  const int across = threadIdx.x % T::CELLS_ACROSS;
  const int top = threadIdx.x / T::CELLS_ACROSS * T::CELL_ROWS;
  typename T::Unit cells[PASSES][T::CELL_ROWS] = {};
  int shifts[T::CELL_ROWS];

  // Takes the rows `first` to `end` of the tile and its halo, and zeros elsewhere.
  CT_DEVICE Cells(const typename T::Place& place, int first, int end) {
    const u8* starts[T::CELL_ROWS];
#pragma unroll
    for (int i = 0; i < T::CELL_ROWS; ++i) {
      // A flip makes each bit of `i` a step up or down, so an address is one addition from another.
      // Steps of UNIT_BYTES rows or more leave the shift as it was.
      const int bit = i & -i;
      if (i == 0) {
        starts[i] = place.src + place.flipped(top) * place.src_pitch_bytes + across * T::UNIT_BYTES;
      } else {
        const int rows = place.flipped(bit) - place.flipped(0);
        starts[i] = starts[i - bit] + rows * place.src_pitch_bytes;
      }
      shifts[i] = !T::SHIFTED         ? 0
                  : i < T::UNIT_BYTES ? misalignment(starts[i], T::UNIT_BYTES)
                                      : shifts[i % T::UNIT_BYTES];
      const bool in_row = across * T::UNIT_BYTES - shifts[i] < place.bytes(place.cols);
      const u8* from = starts[i] - shifts[i];
#pragma unroll
      for (int pass = 0; pass < PASSES; ++pass) {
        const u32 row = pass * PASS_ROWS + (place.flipped(top) ^ i) - first;
        if (in_row && row < u32(end - first)) cells[pass][i] = load<typename T::Unit, ACCESS>(from);
        from += PASS_ROWS * place.src_pitch_bytes;
      }
    }
  }

  CT_DEVICE void put(typename T::Shared& shared) const {
    u32* to = shared.words + across * T::PITCH_WORDS + top / T::CELL_ROWS * T::ELEMENT_WORDS;
#pragma unroll
    for (int pass = 0; pass < PASSES; ++pass) {
      const bool is_partial = (pass + 1) * PASS_ROWS > T::LOADED_ROWS;
      if (is_partial && pass * PASS_ROWS + top >= T::LOADED_ROWS) break;
      typename T::Unit cell[T::CELL_ROWS];
#pragma unroll
      for (int i = 0; i < T::CELL_ROWS; ++i) {
        cell[i] = cells[pass][i];
        if constexpr (T::SHIFTED) cell[i] = shift_from_neighbour(cell[i], shifts[i]);
      }
#pragma unroll
      for (int word = 0; word < T::UNIT_WORDS; ++word) {
        u32 square[T::CELL_ROWS];
#pragma unroll
        for (int i = 0; i < T::CELL_ROWS; ++i) square[i] = cell[i].words[word];
        transpose_words(square);
#pragma unroll
        for (int i = 0; i < T::CELL_ROWS; ++i) {
          const int position = word / T::ELEMENT_WORDS * T::CELL_ROWS + i;
          to[T::row_offset(position) + word % T::ELEMENT_WORDS] = square[i];
        }
      }
      to += PASS_ROWS * T::ELEMENT_BITS / 32;
    }
  }
};

// Adds one row, which the cells left as zeros, a byte at a time.
template <class T, Access ACCESS>
CT_DEVICE void load_bytes(const typename T::Place& place, int row, typename T::Shared& shared) {
  constexpr int BITS = T::ELEMENT_BITS;
  static_assert(T::LOADED_COLS * BITS / 8 <= T::THREADS, "one thread takes each byte");
  const int byte = threadIdx.x;
  if (byte >= place.bytes(place.own_cols())) return;

  const u8 value = load<u8, ACCESS>(place.src + row * place.src_pitch_bytes + byte);
  const int bit = place.flipped(row) * BITS;
  if constexpr (T::PACKED) {
#pragma unroll 1
    for (int i = 0; i < 8 / BITS; ++i) {
      const int element = value >> i * BITS & ((1 << BITS) - 1);
      shared.row_bytes(byte * (8 / BITS) + i)[bit / 8] |= element << bit % 8;
    }
  } else {
    shared.row_bytes(byte / (BITS / 8))[bit / 8 + byte % (BITS / 8)] = value;
  }
}

// Fills shared memory. A unit may reach past the end of a row, which is harmless unless that leaves
// the buffer. So a first or last row with such units is taken byte by byte.
template <class T, Access ACCESS>
CT_DEVICE void load_tile(const typename T::Place& place, bool first_by_bytes, bool last_by_bytes,
                         typename T::Shared& shared) {
  const int first = place.at_top ? T::HALO_ROWS : 0;
  const int end = T::HALO_ROWS + at_most(place.rows, T::ROWS);
  last_by_bytes = last_by_bytes && end > first + first_by_bytes;
  Cells<T, ACCESS>(place, first + first_by_bytes, end - last_by_bytes).put(shared);
  if (first_by_bytes || last_by_bytes) {
    __syncthreads();
    if (first_by_bytes) load_bytes<T, ACCESS>(place, first, shared);
    if (last_by_bytes) load_bytes<T, ACCESS>(place, end - 1, shared);
  }
}

}  // namespace cornerturn

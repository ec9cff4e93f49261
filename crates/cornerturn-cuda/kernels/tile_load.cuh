// The first half of the tile kernel: from the source, through registers, to shared memory.
#pragma once

#include "memory.cuh"
#include "registers.cuh"
#include "tile_shape.cuh"

namespace cornerturn {

// One thread's cells of a tile. Making them issues every load, before `transpose` uses any.
template <class T, Access ACCESS>
struct Cells {
  using Unit = typename T::Unit;
  using Shared = typename T::Shared;

  static constexpr int PASS_ROWS = T::THREADS / T::CELLS_ACROSS * T::CELL_ROWS;
  static constexpr int PASSES = (T::LOADED_ROWS + PASS_ROWS - 1) / PASS_ROWS;
  // Rows shorter than a sector are dealt to a warp's threads in turn, so that each load is of
  // neighbouring rows, and then sorted into cells.
  static constexpr bool IS_DEALT = T::CELLS_ACROSS * T::UNIT_BYTES < SECTOR_BYTES;
  static constexpr int ROW_STEP = IS_DEALT ? T::CELLS_DOWN_A_WARP : 1;
  static_assert(!IS_DEALT || !T::SHIFTED, "sorting leaves the shifts behind");
  static_assert(T::LOADED_ROWS % T::WARP_ROWS == 0, "warps stay whole");
  static_assert(!T::SHIFTED || PASS_ROWS % T::UNIT_ALIGNMENT == 0, "shifts repeat in each pass");
  static_assert(!T::PACKED || PASS_ROWS * T::ELEMENT_BITS % 64 == 0, "flips stay within a pass");

  const int across = threadIdx.x % T::CELLS_ACROSS;
  const int down = threadIdx.x / T::CELLS_ACROSS;
  Unit cells[PASSES][T::CELL_ROWS] = {};
  int shifts[T::CELL_ROWS];

  // Takes the rows `first` to `end` of the tile and its halo, and zeros elsewhere.
  CT_DEVICE Cells(const typename T::Place& place, int first, int end) {
    const int top = place.flipped(down / ROW_STEP * ROW_STEP * T::CELL_ROWS + down % ROW_STEP);
    const u8* starts[T::CELL_ROWS];
#pragma unroll
    for (int i = 0; i < T::CELL_ROWS; ++i) {
      // A flip makes each bit of `i` a step up or down, so an address is one addition from another.
      // Steps of UNIT_ALIGNMENT rows or more leave the shift as it was.
      const int bit = i & -i;
      if (i == 0) {
        starts[i] = place.src + top * place.src_pitch_bytes + across * T::UNIT_BYTES;
      } else {
        const int rows = place.flipped(bit * ROW_STEP) - place.flipped(0);
        starts[i] = starts[i - bit] + rows * place.src_pitch_bytes;
      }
      shifts[i] = !T::SHIFTED             ? 0
                  : i < T::UNIT_ALIGNMENT ? misalignment(starts[i], T::UNIT_ALIGNMENT)
                                          : shifts[i % T::UNIT_ALIGNMENT];
      const bool in_row = across * T::UNIT_BYTES - shifts[i] < place.bytes(place.cols);
      const u8* from = starts[i] - shifts[i];
#pragma unroll
      for (int pass = 0; pass < PASSES; ++pass) {
        const u32 row = pass * PASS_ROWS + (top ^ i * ROW_STEP) - first;
        if (in_row && row < u32(end - first)) cells[pass][i] = load_unit(from);
        from += PASS_ROWS * place.src_pitch_bytes;
      }
    }
  }

  static CT_DEVICE Unit load_unit(const u8* from) {
    if constexpr (T::UNIT_WORDS == 3) {
      return {load<Words<1>, ACCESS>(from).words[0], load<Words<1>, ACCESS>(from + 4).words[0],
              load<Words<1>, ACCESS>(from + 8).words[0]};
    } else {
      return load<Unit, ACCESS>(from);
    }
  }

  // The last pass may have cells for only some warps.
  CT_DEVICE bool has_cell(int pass) const {
    return (pass + 1) * PASS_ROWS <= T::LOADED_ROWS ||
           pass * PASS_ROWS + down * T::CELL_ROWS < T::LOADED_ROWS;
  }

  // Gives each thread the rows of its own cell, in place of those that it was dealt.
  CT_DEVICE void sort(Shared& shared) {
    // One more row between cells puts them in different banks.
    constexpr int CELL_WORDS = (T::CELL_ROWS + 1) * T::CELLS_ACROSS;
    static_assert(PASSES == 1 && T::UNIT_WORDS == 1, "only bits have such short rows");
    static_assert(sizeof(Shared) >= 4 * CELL_WORDS * T::THREADS / T::CELLS_ACROSS, "all fit");
    u32* dealt = shared.words + down / ROW_STEP * ROW_STEP * CELL_WORDS + threadIdx.x % WARP;
#pragma unroll
    for (int i = 0; i < T::CELL_ROWS; ++i) {
      const int row = i * ROW_STEP;
      dealt[(row + row / T::CELL_ROWS) * T::CELLS_ACROSS] = cells[0][i].words[0];
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < T::CELL_ROWS; ++i) {
      cells[0][i] = {shared.words[down * CELL_WORDS + i * T::CELLS_ACROSS + across]};
    }
    __syncthreads();
  }

  // Transposes each cell, or each square of a cell that is several wide. The passes are a
  // recursion, because NVRTC does not unroll this loop.
  template <int PASS = 0>
  CT_DEVICE void transpose(Shared& shared) {
    if constexpr (IS_DEALT) sort(shared);
    if (!has_cell(PASS)) return;
    if constexpr (T::SHIFTED) {
#pragma unroll
      for (int i = 0; i < T::CELL_ROWS; ++i) {
        cells[PASS][i] = shift_from_neighbour<T::UNIT_ALIGNMENT / 4>(cells[PASS][i], shifts[i]);
      }
    }
    transpose_squares<T::ELEMENT_BITS>(cells[PASS]);
    if constexpr (PASS + 1 < PASSES) transpose<PASS + 1>(shared);
  }

  // Writes the transposed cells of one part to shared memory.
  CT_DEVICE void put(int part, Shared& shared) const {
    if (T::PARTS > 1 && across / T::PART_CELLS != part) return;
    u32* to = shared.words + across % T::PART_CELLS * T::PITCH_WORDS + down * T::COLUMN_WORDS;
#pragma unroll
    for (int pass = 0; pass < PASSES; ++pass) {
      if (!has_cell(pass)) continue;
#pragma unroll
      for (int word = 0; word < T::UNIT_WORDS; ++word) {
#pragma unroll
        for (int i = 0; i < T::CELL_ROWS; ++i) {
          const int position = word / T::COLUMN_WORDS * T::CELL_ROWS + i;
          to[T::row_offset(position) + word % T::COLUMN_WORDS] = cells[pass][i].words[word];
        }
      }
      to += PASS_ROWS * T::ELEMENT_BITS / 32;
    }
  }
};

// Adds one row of a part, which the cells left as zeros, a byte at a time.
template <class T, Access ACCESS>
CT_DEVICE void load_bytes(const typename T::Place& part, int row, typename T::Shared& shared) {
  constexpr int BITS = T::ELEMENT_BITS;
  static_assert(T::PART_COLS * BITS / 8 <= T::THREADS, "one thread takes each byte");
  static_assert(T::PARTS == 1 || ACCESS == Access::ReadOnly, "earlier parts would overwrite it");
  const int byte = threadIdx.x;
  if (byte >= part.bytes(part.cols)) return;

  const u8 value = load<u8, ACCESS>(part.src + row * part.src_pitch_bytes + byte);
  const int bit = part.flipped(row) * BITS;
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

}  // namespace cornerturn

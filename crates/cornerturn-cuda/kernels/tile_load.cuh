// Loading and turning a tile: from the source, through registers, to shared memory.
#pragma once

#include "memory.cuh"
#include "registers.cuh"
#include "tile_shape.cuh"

namespace cornerturn {

// One thread's micro-tiles. The block covers the tile from top to bottom in one or more rounds, and
// a thread has a micro-tile in each. The constructor issues all the loads before `turn` uses any,
// so that they are in flight together.
template <class T, Access ACCESS>
struct TileLoad {
  using Unit = typename T::Unit;
  using Shared = typename T::Shared;

  static constexpr int ROUND_ROWS = T::THREADS / T::MICRO_TILES_ACROSS * T::MICRO_TILE_ROWS;
  static constexpr int ROUNDS = (T::LOADED_ROWS + ROUND_ROWS - 1) / ROUND_ROWS;
  // If the tile's rows are shorter than a sector, a warp's loads would be scattered if each thread
  // loaded the rows of its own micro-tile. They are striped instead: one instruction loads
  // neighbouring rows, and `exchange` then hands them to their owners.
  static constexpr bool IS_STRIPED = T::MICRO_TILES_ACROSS * T::UNIT_BYTES < SECTOR_BYTES;
  static constexpr int ROW_STEP = IS_STRIPED ? T::MICRO_TILES_DOWN_A_WARP : 1;
  static_assert(!IS_STRIPED || !T::SHIFTED, "the exchange does not carry the shifts");
  static_assert(T::LOADED_ROWS % T::WARP_ROWS == 0, "warps stay whole");
  static_assert(!T::SHIFTED || ROUND_ROWS % T::UNIT_ALIGNMENT == 0, "shifts repeat in each round");
  static_assert(!T::PACKED || ROUND_ROWS * T::ELEMENT_BITS % 64 == 0, "words stay within a round");

  // A micro-tile of bits has so many rows that testing each doubles the instructions of the load.
  // Skewed tiles cannot hide that, so each of their warps first tests all its rows together.
  static constexpr bool TESTS_WARPS = T::ELEMENT_BITS == 1 && T::SKEWED;
  static_assert(!TESTS_WARPS || T::WARP_ROWS % 64 == 0, "words stay within a warp");

  const int across = threadIdx.x % T::MICRO_TILES_ACROSS;
  const int down = threadIdx.x / T::MICRO_TILES_ACROSS;
  Unit micro_tiles[ROUNDS][T::MICRO_TILE_ROWS] = {};
  int shifts[T::MICRO_TILE_ROWS];  // How far into an aligned unit each row starts.
  bool is_empty;                   // Whether the warp has only zeros, which need no turning.

  // Loads the rows from `first` up to `end`, counted from the top of the halo. The others are
  // zeros.
  CT_DEVICE TileLoad(const typename T::View& view, int first, int end) {
    const int warp_first = threadIdx.x / WARP * T::WARP_ROWS;
    const int warp_end = warp_first + (ROUNDS - 1) * ROUND_ROWS + T::WARP_ROWS;
    is_empty = TESTS_WARPS && (warp_first >= end || warp_end <= first);
    if (TESTS_WARPS && warp_first >= first && warp_end <= end) {
      load_rows</*TESTS_ROWS=*/false>(view, first, end);
    } else if (!is_empty) {
      load_rows</*TESTS_ROWS=*/true>(view, first, end);
    }
  }

  template <bool TESTS_ROWS>
  CT_DEVICE void load_rows(const typename T::View& view, int first, int end) {
    const int top =
        view.position_of(down / ROW_STEP * ROW_STEP * T::MICRO_TILE_ROWS + down % ROW_STEP);
    const u8* starts[T::MICRO_TILE_ROWS];
#pragma unroll
    for (int i = 0; i < T::MICRO_TILE_ROWS; ++i) {
      // Under the position mask, each bit of `i` stands for a fixed step up or down, so each row's
      // address is one addition away from that of an earlier row. Rows that are a multiple of
      // UNIT_ALIGNMENT apart have the same shift.
      const int bit = i & -i;
      if (i == 0) {
        starts[i] = view.src + top * view.src_pitch_bytes + across * T::UNIT_BYTES;
      } else {
        const int rows = view.position_of(bit * ROW_STEP) - view.position_of(0);
        starts[i] = starts[i - bit] + rows * view.src_pitch_bytes;
      }
      shifts[i] = !T::SHIFTED             ? 0
                  : i < T::UNIT_ALIGNMENT ? misalignment(starts[i], T::UNIT_ALIGNMENT)
                                          : shifts[i % T::UNIT_ALIGNMENT];
      const bool in_row = across * T::UNIT_BYTES - shifts[i] < view.bytes(view.cols);
      const u8* from = starts[i] - shifts[i];
#pragma unroll
      for (int round = 0; round < ROUNDS; ++round) {
        const u32 row = round * ROUND_ROWS + (top ^ i * ROW_STEP) - first;
        const bool in_range = !TESTS_ROWS || row < u32(end - first);
        if (in_row && in_range) micro_tiles[round][i] = load_unit(from);
        from += ROUND_ROWS * view.src_pitch_bytes;
      }
    }
  }

  static CT_DEVICE Unit load_unit(const u8* from) {
    if constexpr (T::UNIT_DWORDS == 3) {
      return {load<Dwords<1>, ACCESS>(from).dwords[0], load<Dwords<1>, ACCESS>(from + 4).dwords[0],
              load<Dwords<1>, ACCESS>(from + 8).dwords[0]};
    } else {
      return load<Unit, ACCESS>(from);
    }
  }

  // In the last round, only some warps may have rows left to load.
  CT_DEVICE bool has_micro_tile(int round) const {
    return (round + 1) * ROUND_ROWS <= T::LOADED_ROWS ||
           round * ROUND_ROWS + down * T::MICRO_TILE_ROWS < T::LOADED_ROWS;
  }

  // Gives each thread the rows of its own micro-tile in exchange for the striped ones that it
  // loaded.
  CT_DEVICE void exchange(Shared& shared) {
    // One more row between micro-tiles puts them in different banks.
    constexpr int MICRO_TILE_DWORDS = (T::MICRO_TILE_ROWS + 1) * T::MICRO_TILES_ACROSS;
    static_assert(ROUNDS == 1 && T::UNIT_DWORDS == 1, "only bits have such short rows");
    static_assert(sizeof(Shared) >= 4 * MICRO_TILE_DWORDS * T::THREADS / T::MICRO_TILES_ACROSS,
                  "all fit");
    u32* striped =
        shared.dwords + down / ROW_STEP * ROW_STEP * MICRO_TILE_DWORDS + threadIdx.x % WARP;
#pragma unroll
    for (int i = 0; i < T::MICRO_TILE_ROWS; ++i) {
      const int row = i * ROW_STEP;
      striped[(row + row / T::MICRO_TILE_ROWS) * T::MICRO_TILES_ACROSS] =
          micro_tiles[0][i].dwords[0];
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < T::MICRO_TILE_ROWS; ++i) {
      micro_tiles[0][i] = {
          shared.dwords[down * MICRO_TILE_DWORDS + i * T::MICRO_TILES_ACROSS + across]};
    }
    __syncthreads();
  }

  // Realigns and turns each micro-tile. It recurses over the rounds because NVRTC does not unroll
  // the loop, and registers cannot be indexed at run time.
  template <int ROUND = 0>
  CT_DEVICE void turn(Shared& shared) {
    if constexpr (IS_STRIPED) exchange(shared);
    if (is_empty || !has_micro_tile(ROUND)) return;
    if constexpr (T::SHIFTED) {
#pragma unroll
      for (int i = 0; i < T::MICRO_TILE_ROWS; ++i) {
        micro_tiles[ROUND][i] =
            shift_from_neighbour<T::UNIT_ALIGNMENT / 4>(micro_tiles[ROUND][i], shifts[i]);
      }
    }
    turn_squares<T::ELEMENT_BITS>(micro_tiles[ROUND]);
    if constexpr (ROUND + 1 < ROUNDS) turn<ROUND + 1>(shared);
  }

  // Writes the turned micro-tiles of one part to shared memory.
  CT_DEVICE void stage(int part, Shared& shared) const {
    if (T::PARTS > 1 && across / T::PART_MICRO_TILES != part) return;
    u32* to =
        shared.dwords + across % T::PART_MICRO_TILES * T::PITCH_DWORDS + down * T::COLUMN_DWORDS;
#pragma unroll
    for (int round = 0; round < ROUNDS; ++round) {
      if (!has_micro_tile(round)) continue;
#pragma unroll
      for (int dword = 0; dword < T::UNIT_DWORDS; ++dword) {
#pragma unroll
        for (int i = 0; i < T::MICRO_TILE_ROWS; ++i) {
          const int position = dword / T::COLUMN_DWORDS * T::MICRO_TILE_ROWS + i;
          to[T::row_offset(position) + dword % T::COLUMN_DWORDS] =
              micro_tiles[round][i].dwords[dword];
        }
      }
      to += ROUND_ROWS * T::ELEMENT_BITS / 32;
    }
  }
};

// Loads one source row of a part a byte at a time, and turns it into shared memory, where
// `TileLoad` has left zeros for it.
template <class T, Access ACCESS>
CT_DEVICE void load_bytes(const typename T::View& part, int row, typename T::Shared& shared) {
  constexpr int BITS = T::ELEMENT_BITS;
  static_assert(T::PART_COLS * BITS / 8 <= T::THREADS, "one thread takes each byte");
  static_assert(T::PARTS == 1 || ACCESS == Access::ReadOnly, "earlier parts would overwrite it");
  const int byte = threadIdx.x;
  if (byte >= part.bytes(part.cols)) return;

  const u8 value = load<u8, ACCESS>(part.src + row * part.src_pitch_bytes + byte);
  const int bit = part.position_of(row) * BITS;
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

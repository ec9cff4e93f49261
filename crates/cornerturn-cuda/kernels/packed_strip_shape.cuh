// How a strip lies in shared memory. The source has a few long rows, and the destination has many
// short rows that follow each other. On the left each letter is a micro-tile, and on the right one
// column of it, a byte:
//
//   long rows, in micro-tiles a unit wide   short rows, in shared memory as in their buffer
//   +------+------+------+--                +-----------------+---+-----------------+---+--
//   | a    | d    | g    |                  | abc abc ... abc |   | def def ... def |   | ghi ...
//   +------+------+------+--       -->      +-----------------+---+-----------------+---+--
//   | b    | e    | h    |                  <---- a group ---->  ^ a spare dword
//   +------+------+------+--
//   | c    | f    | i    |
//
// A group is the short rows that one unit of the long rows becomes. The spare dwords make groups
// start in different banks.
//
// A block moves a strip: some units of every long row, which together are one run of the
// destination. A micro-tile has the fewest rows that make each of its columns one byte. Threads
// write those bytes to shared memory one by one, so short rows may have any length.
#pragma once

#include "launch.cuh"
#include "registers.cuh"
#include "small_divisor.cuh"

namespace cornerturn {

template <int BITS, int BLOCK_THREADS, int SHARED_DWORDS>
struct StripShape {
  static constexpr int THREADS = BLOCK_THREADS;
  static constexpr int WARPS = THREADS / WARP;
  static constexpr int MICRO_TILE_ROWS = 8 / BITS;
  static constexpr int MICRO_TILE_COLS = 32;
  static_assert(SHARED_DWORDS <= 1 << 16, "the kernel divides indices of dwords with divide_small");

  using Params = Launch;
  using Unit = Dwords<BITS>;
  // A unit of each of the micro-tile's rows. Once turned, byte `b` of unit `i` holds the column in
  // position `b * MICRO_TILE_ROWS + i`.
  using MicroTile = Unit[MICRO_TILE_ROWS];

  struct Shared {
    u32 dwords[SHARED_DWORDS];

    CT_DEVICE u8* bytes() { return reinterpret_cast<u8*>(dwords); }
  };

  // Where the short rows are in shared memory.
  struct Groups {
    int pitch_bytes;
    u32 position_mask;

    // The size of a group, without its spare dword.
    CT_DEVICE int dwords() const { return MICRO_TILE_COLS / 4 * pitch_bytes; }

    // Finds the short row for each position in one unit of the long rows. Position `p` of a long
    // row holds element `p ^ position_mask` (see `Packing` in types.cuh), which is that short row's
    // number. The mask's high bits choose the group, and its low ones, `within`, the row in that.
    // Setting a bit of `p` moves up by that many rows, or down if the mask has the bit too, so each
    // address is one addition away from an earlier one.
    CT_DEVICE void find_rows(u8* first, u32 unit, u8* (&rows)[MICRO_TILE_COLS]) const {
      const int within = position_mask % MICRO_TILE_COLS;
      rows[0] = first + ((unit ^ (position_mask / MICRO_TILE_COLS)) * 4 * (dwords() + 1) +
                         within * pitch_bytes);
#pragma unroll
      for (int position = 1; position < MICRO_TILE_COLS; ++position) {
        const int bit = position & -position;
        rows[position] = rows[position - bit] + (within & bit ? -bit : bit) * pitch_bytes;
      }
    }
  };

  // The bytes of a row of this many elements, padding included. A byte holds as many elements as a
  // micro-tile has rows.
  static CT_DEVICE i64 row_bytes(i64 count, Packing packing) {
    return u64((count + packing.word_mask) & ~i64(packing.word_mask)) / MICRO_TILE_ROWS;
  }
};

}  // namespace cornerturn

// What the two strip kernels share. They are for packed matrices with one short side, where one
// buffer has a few long rows and the other has many short rows that follow each other.
//
//   long rows, in cells a unit wide         short rows, in shared memory as in their buffer
//   +------+------+------+--                +-----------------+---+-----------------+---+--
//   | a    | d    | g    |                  | abc abc ... abc |   | def def ... def |   | ghi ...
//   +------+------+------+--      <-->      +-----------------+---+-----------------+---+--
//   | b    | e    | h    |                   a group: the rows  a spare word, so that groups
//   +------+------+------+--                 of one unit across   start in different banks
//   | c    | f    | i    |
//
// A block moves a strip: some units of every long row, which is one run of the other buffer. A cell
// has the fewest rows that make a column one byte, so short rows may have any length.
#pragma once

#include "launch.cuh"
#include "registers.cuh"
#include "small_divisor.cuh"

namespace cornerturn {

template <int BITS, int UNIT_WORDS, int BLOCK_THREADS, int SHARED_WORDS>
struct StripShape {
  static constexpr int THREADS = BLOCK_THREADS;
  static constexpr int WARPS = THREADS / WARP;
  static constexpr int CELL_ROWS = 8 / BITS;
  static constexpr int CELL_COLS = 32 * UNIT_WORDS / BITS;
  static_assert(SHARED_WORDS <= 1 << 16, "their indices are small");

  using Params = Launch;
  using Unit = Words<UNIT_WORDS>;
  // A unit of each row. Transposed, byte `b` of unit `i` is position `b * CELL_ROWS + i`.
  using Cell = Unit[CELL_ROWS];

  struct Shared {
    u32 words[SHARED_WORDS];

    CT_DEVICE u8* bytes() { return reinterpret_cast<u8*>(words); }
  };

  // Where the short rows are in shared memory.
  struct Groups {
    int pitch_bytes;
    u32 flip;

    // Not counting the spare one.
    CT_DEVICE int words() const { return CELL_COLS / 4 * pitch_bytes; }

    // Finds the short row of each position in a unit of the long rows. A flip makes each bit of the
    // position a step up or down, so an address is one addition from another.
    CT_DEVICE void find_rows(u8* first, u32 unit, u8* (&rows)[CELL_COLS]) const {
      const int within = flip % CELL_COLS;
      rows[0] = first + ((unit ^ flip / CELL_COLS) * 4 * (words() + 1) + within * pitch_bytes);
#pragma unroll
      for (int position = 1; position < CELL_COLS; ++position) {
        const int bit = position & -position;
        rows[position] = rows[position - bit] + (within & bit ? -bit : bit) * pitch_bytes;
      }
    }
  };

  // The bytes of a row of this many elements, padding included.
  static CT_DEVICE i64 row_bytes(i64 count, Packing packing) {
    return u64((count + packing.word_mask) & ~i64(packing.word_mask)) / CELL_ROWS;
  }
};

}  // namespace cornerturn

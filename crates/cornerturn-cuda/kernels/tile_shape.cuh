// The geometry of the tile kernel, which its two halves share. tile.cuh has the picture.
#pragma once

#include "types.cuh"

namespace cornerturn {

// What a tile kernel may assume about the starts of rows. A unit of 12 bytes may start on any word.
enum class Fit {
  Aligned,  // Source rows start on units, and destination rows on sectors.
  Skewed,   // Source rows start on units.
  Shifted,  // Nothing.
  Ragged,   // Nothing, and there is no halo: each tile writes the ends of its own rows.
};

template <int BITS, int TILE_ROWS, int TILE_COLS, int TILE_PARTS, int BLOCK_THREADS, Fit FIT>
struct TileShape {
  static constexpr int ELEMENT_BITS = BITS;
  static constexpr int THREADS = BLOCK_THREADS;
  static constexpr bool PACKED = BITS < 8;
  static constexpr bool SKEWED = FIT != Fit::Aligned;
  static constexpr bool SHIFTED = FIT == Fit::Shifted || FIT == Fit::Ragged;

  // A cell is what a thread transposes in registers: a unit from each of the fewest rows that make
  // a column whole words. A unit is the whole words of whole elements that fit a chunk, or less if
  // the cell would then be over 32 words.
  static constexpr int CELL_ROWS = BITS % 32 == 0 ? 1 : 32 / (BITS & -BITS);
  static constexpr int COLUMN_WORDS = CELL_ROWS * BITS / 32;
  static constexpr int UNIT_WORDS = BITS < 4 ? BITS : BITS == 24 ? 3 : 4;
  static constexpr int UNIT_BYTES = 4 * UNIT_WORDS;
  static constexpr int UNIT_COLS = 8 * UNIT_BYTES / BITS;
  using Unit = Words<UNIT_WORDS>;
  static constexpr int UNIT_ALIGNMENT = alignof(Unit);

  static constexpr int LOADED_COLS = TILE_COLS;
  static constexpr int CELLS_ACROSS = LOADED_COLS / UNIT_COLS;
  static constexpr int CELLS_DOWN_A_WARP = WARP / CELLS_ACROSS;
  static constexpr int WARP_ROWS = CELLS_DOWN_A_WARP * CELL_ROWS;

  // The halo is at least a sector of each destination row, and whole warps load it.
  static constexpr int SECTOR_ROWS = round_up((8 * SECTOR_BYTES + BITS - 1) / BITS, WARP_ROWS);
  static constexpr int HALO_ROWS = SKEWED && FIT != Fit::Ragged ? SECTOR_ROWS : 0;
  static constexpr int HALO_BYTES = HALO_ROWS * BITS / 8;
  static constexpr int WINDOW_BYTES = TILE_ROWS * BITS / 8;
  static constexpr int LOADED_ROWS = HALO_ROWS + TILE_ROWS;

  // The rows and columns from one tile to the next. Packed ones are whole 64-bit words, so that a
  // flip stays within a tile.
  static constexpr int ROWS = TILE_ROWS;
  static constexpr int LENT_COLS = !SHIFTED ? 0 : BITS == 1 ? 64 : UNIT_COLS;
  static constexpr int COLS = LOADED_COLS - LENT_COLS;

  // Registers hold more than shared memory does, so a tile may pass through it in parts.
  static constexpr int PARTS = TILE_PARTS;
  static constexpr int PART_COLS = LOADED_COLS / PARTS;
  static constexpr int PART_CELLS = CELLS_ACROSS / PARTS;

  // A warp stores to the same word of PART_CELLS shared rows, for one or more cells down. This
  // pitch puts them in different banks, and leaves a word spare for the funnel to read.
  static constexpr int PITCH_WORDS =
      (((HALO_BYTES + WINDOW_BYTES) / 4 / CELLS_DOWN_A_WARP + 1) | 1) * CELLS_DOWN_A_WARP;
  // Those rows are a plane. A warp reads from several planes at once, so each starts a bank later.
  static constexpr int PLANE_WORDS = round_up(PART_CELLS * PITCH_WORDS - 1, WARP) + 1;

  static_assert(WARP % CELLS_ACROSS == 0, "a row's threads shuffle within one warp");
  static_assert(!SKEWED || (WINDOW_BYTES % SECTOR_BYTES == 0 && ROWS > HALO_ROWS),
                "windows are sectors, and only the top tile loads the first row");

  // Where the shared row of a position in the source's rows starts.
  static CT_DEVICE constexpr u32 row_offset(u32 position) {
    return position % UNIT_COLS * PLANE_WORDS + position / UNIT_COLS * PITCH_WORDS;
  }

  struct Shared {
    u32 words[UNIT_COLS * PLANE_WORDS];

    CT_DEVICE u32* row(u32 position) { return words + row_offset(position); }
    CT_DEVICE u8* row_bytes(u32 position) { return reinterpret_cast<u8*>(row(position)); }
  };

  // One tile of one matrix, or a part of one.
  struct Place {
    const u8* src;  // The first column of the halo's first row.
    u8* dst;        // Where the first row's window would start with no skew.
    i64 src_pitch_bytes;
    i64 dst_pitch_bytes;
    Packing packing;
    int rows;  // From the tile's top to the matrix's bottom, or ROWS + 1 if that is below the tile.
    int cols;  // From the tile's left to the matrix's right, or LOADED_COLS if that is less.
    bool at_top;

    CT_DEVICE bool at_bottom() const { return rows <= ROWS; }
    // A part has none of the lent columns.
    CT_DEVICE Place part(int index) const {
      Place part = *this;
      part.src += index * PART_COLS * BITS / 8;
      part.dst += index * PART_COLS * dst_pitch_bytes;
      part.cols = at_most(at_most(cols, COLS) - index * PART_COLS, PART_COLS);
      return part;
    }
    // How far left the windows of a destination row are moved.
    CT_DEVICE int skew(const u8* row) const {
      return SKEWED ? misalignment(row, HALO_BYTES > 0 ? SECTOR_BYTES : CHUNK_BYTES) : 0;
    }
    // Turns a row or column into its position among packed elements, and back.
    CT_DEVICE int flipped(int index) const { return PACKED ? index ^ packing.flip : index; }
    // The bytes that hold this many elements, padding included.
    CT_DEVICE int bytes(int count) const {
      const int mask = packing.word_mask;
      return PACKED ? ((count + mask) & ~mask) * BITS >> 3 : count * (BITS / 8);
    }
  };
};

}  // namespace cornerturn

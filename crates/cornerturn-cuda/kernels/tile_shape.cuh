// The sizes and indices that the steps of the tile kernel share. tile.cuh has the picture.
#pragma once

#include "types.cuh"

namespace cornerturn {

// How well the rows fit the alignment that a tile kernel would like. A unit of 12 bytes counts as
// aligned on any dword.
enum class Fit {
  Aligned,  // Source rows start on units, and destination rows on sectors.
  Skewed,   // Source rows start on units, and destination rows anywhere.
  Shifted,  // All rows start anywhere.
  Ragged,   // The same, but with no halo: tiles share sectors of the destination.
};

// Only a conversion gives elements another width in the destination, DST_BITS.
template <int BITS, int TILE_ROWS, int TILE_COLS, int TILE_PARTS, int BLOCK_THREADS, Fit FIT,
          int DST_BITS = BITS>
struct TileShape {
  static constexpr int ELEMENT_BITS = BITS;
  static constexpr int THREADS = BLOCK_THREADS;
  static constexpr bool PACKED = BITS < 8;
  static constexpr bool SKEWED = FIT != Fit::Aligned;
  static constexpr bool RAGGED = FIT == Fit::Ragged;
  static constexpr bool SHIFTED = FIT == Fit::Shifted || RAGGED;

  // A micro-tile is what one thread turns in registers: one unit from each of a few rows, the
  // fewest that make each of its columns whole dwords. A unit is as many whole elements as fit a
  // vector in whole dwords, or less where the micro-tile would otherwise need over 32 registers.
  static constexpr int MICRO_TILE_ROWS = BITS % 32 == 0 ? 1 : 32 / (BITS & -BITS);
  static constexpr int COLUMN_DWORDS = MICRO_TILE_ROWS * BITS / 32;
  static constexpr int UNIT_DWORDS = BITS < 4 ? BITS : BITS == 24 ? 3 : 4;
  static constexpr int UNIT_BYTES = 4 * UNIT_DWORDS;
  static constexpr int UNIT_COLS = 8 * UNIT_BYTES / BITS;
  using Unit = Dwords<UNIT_DWORDS>;
  static constexpr int UNIT_ALIGNMENT = alignof(Unit);

  // Threads are numbered across the tile and then down, one for each micro-tile.
  static constexpr int LOADED_COLS = TILE_COLS;
  static constexpr int MICRO_TILES_ACROSS = LOADED_COLS / UNIT_COLS;
  static constexpr int MICRO_TILES_DOWN_A_WARP = WARP / MICRO_TILES_ACROSS;
  static constexpr int WARP_ROWS = MICRO_TILES_DOWN_A_WARP * MICRO_TILE_ROWS;

  // The halo is at least a sector of each destination row, and whole warps load it.
  static constexpr int SECTOR_ROWS =
      round_up((8 * SECTOR_BYTES + DST_BITS - 1) / DST_BITS, WARP_ROWS);
  static constexpr int HALO_ROWS = SKEWED && !RAGGED ? SECTOR_ROWS : 0;
  static constexpr int HALO_BYTES = HALO_ROWS * BITS / 8;
  static constexpr int WINDOW_BYTES = TILE_ROWS * BITS / 8;
  static constexpr int DST_WINDOW_BYTES = TILE_ROWS * DST_BITS / 8;
  static constexpr int LOADED_ROWS = HALO_ROWS + TILE_ROWS;

  // The rows and columns from one tile to the next. The last unit of a shifted tile is loaded only
  // to lend its bytes.
  static constexpr int ROWS = TILE_ROWS;
  static constexpr int COLS = LOADED_COLS - (SHIFTED ? UNIT_COLS : 0);

  // A tile is whole words, so that the position mask never moves an element into another. Where a
  // word is two units, a shifted tile therefore has one unit less.
  static CT_DEVICE int own_cols(Packing packing) {
    return SHIFTED && UNIT_BYTES < 8 ? COLS & ~packing.word_mask : COLS;
  }

  // Registers hold more than shared memory does, so a tile may pass through it in parts.
  static constexpr int PARTS = TILE_PARTS;
  static constexpr int PART_COLS = LOADED_COLS / PARTS;
  static constexpr int PART_MICRO_TILES = MICRO_TILES_ACROSS / PARTS;

  // In one instruction a warp writes the same dwords of PART_MICRO_TILES rows of shared memory.
  // This pitch puts those rows in different banks, and leaves a spare dword at the end of each,
  // which `funnel` may read.
  static constexpr int PITCH_DWORDS =
      (((HALO_BYTES + WINDOW_BYTES) / 4 / MICRO_TILES_DOWN_A_WARP + 1) | 1) *
      MICRO_TILES_DOWN_A_WARP;
  // Those rows, one for the same column of each unit, are kept together as a plane. A warp reads
  // from several planes at once, so each plane starts one bank later than the one before.
  static constexpr int PLANE_DWORDS = round_up(PART_MICRO_TILES * PITCH_DWORDS - 1, WARP) + 1;

  static_assert(WARP % MICRO_TILES_ACROSS == 0, "a row's threads shuffle within one warp");
  static_assert(!SKEWED || (DST_WINDOW_BYTES % SECTOR_BYTES == 0 && ROWS > HALO_ROWS),
                "windows are sectors, and only the top tile loads the first row");

  // The offset in dwords of the shared row that holds this position of the source's rows.
  static CT_DEVICE constexpr u32 row_offset(u32 position) {
    return position % UNIT_COLS * PLANE_DWORDS + position / UNIT_COLS * PITCH_DWORDS;
  }

  struct Shared {
    u32 dwords[UNIT_COLS * PLANE_DWORDS];

    CT_DEVICE u32* row(u32 position) { return dwords + row_offset(position); }
    CT_DEVICE u8* row_bytes(u32 position) { return reinterpret_cast<u8*>(row(position)); }
  };

  // Where one tile of one matrix is, or one part of it.
  struct View {
    const u8* src;  // The first column of the halo's first row.
    u8* dst;        // Where the first row's window would start with no skew.
    i64 src_pitch_bytes;
    i64 dst_pitch_bytes;
    Packing packing;
    int rows;  // From the tile's top to the matrix's bottom, or ROWS + 1 if that is below the tile.
    int cols;  // From the tile's left to the matrix's right, or LOADED_COLS if that is less.
    bool at_top;

    CT_DEVICE bool at_bottom() const { return rows <= ROWS; }
    // The columns that go through shared memory together. They include none of the lent ones.
    CT_DEVICE View part(int index) const {
      View part = *this;
      part.src += index * PART_COLS * BITS / 8;
      part.dst += index * PART_COLS * dst_pitch_bytes;
      part.cols = at_most(at_most(cols, own_cols(packing)) - index * PART_COLS, PART_COLS);
      return part;
    }
    // How far left the windows of a destination row are moved.
    CT_DEVICE int skew(const u8* row) const { return SKEWED ? misalignment(row, SECTOR_BYTES) : 0; }
    // The position of a packed element with this index. Applied to a position, it gives the index.
    CT_DEVICE int position_of(int index) const {
      return PACKED ? index ^ packing.position_mask : index;
    }
    // The shared row of the column `first + more`, where `more` is known at compile time. Whole
    // words of whole units are a fixed distance apart, so most of `more` costs no instruction.
    CT_DEVICE u32* shared_row(Shared& shared, int first, int more) const {
      const int rest = more % (BITS == 1 ? 64 : UNIT_COLS);
      return shared.row(position_of(first + rest)) + row_offset(more - rest);
    }
    // The bytes that hold this many elements, padding included.
    CT_DEVICE int bytes(int count) const {
      const int mask = packing.word_mask;
      return PACKED ? ((count + mask) & ~mask) * BITS >> 3 : count * (BITS / 8);
    }
  };
};

}  // namespace cornerturn

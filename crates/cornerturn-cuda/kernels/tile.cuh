// The tuned kernel for elements of 1 to 128 bits that are a power of two, and of 24: one tile per
// block, through shared memory. At any pitch and address, it loads aligned units and stores whole
// sectors.
//
//   source, a unit a thread        shared, a row for each column      destination rows
//   +----------------------+       +------+------------------+        sector boundaries: |
//   |  halo                |       | halo |  a0 b0 c0 d0 ... |          |   [====|=======|===]
//   +----------------------+  -->  |      |  a1 b1 c1 d1 ... |  -->       [|=======|=======]
//   |  a0 a1 a2 a3 | ...   |       |      |  ...             |        each row stores a window
//   |  b0 b1 b2 b3 | ...   |       +------+------------------+        that starts on a sector
//
// Elements narrower than a word are first transposed in registers, a square at a time (32x32 for
// bits), so shared memory only ever sees whole words.
//
// A destination row that starts `skew` bytes into a sector has its windows moved left by that
// much. The halo, a sector's worth of the rows above the tile, supplies those bytes.
//
// A source row that starts within a unit is loaded from the aligned address below and shifted
// back into place, each thread borrowing from the next. The last thread of a row only lends.
//
// Packed elements are always transposed as if the lowest bits came first. Another order only
// changes which source row is read for a position, and which destination row is written for one.
#pragma once

#include "launch.cuh"
#include "tile_move.cuh"

namespace cornerturn {

// Rows are contiguous in both buffers, and the source's are at least a unit apart.
template <int BITS, int TILE_ROWS, int TILE_COLS, int PARTS, int BLOCK_THREADS, Fit FIT>
struct Tile : TileShape<BITS, TILE_ROWS, TILE_COLS, PARTS, BLOCK_THREADS, FIT> {
  using T = TileShape<BITS, TILE_ROWS, TILE_COLS, PARTS, BLOCK_THREADS, FIT>;
  using Params = Launch;
  using Place = typename T::Place;
  using Shared = typename T::Shared;

  // Tiles are numbered across a group of columns, down a panel, through a stack of matrices, group
  // by group, panel by panel, and stack by stack.
  static CT_DEVICE void run(const Launch& launch, Shared& shared) {
    u32 index = blockIdx.x;
    // Only packed tiles are narrow enough to be grouped, and only others are stacked.
    const u32 in_group = T::PACKED ? launch.digits[3].take_digit(index) : 0;
    const u32 in_panel = launch.digits[0].take_digit(index);
    const u32 in_stack = T::PACKED ? 0 : launch.digits[4].take_digit(index);
    const u32 group = launch.digits[1].take_digit(index);
    const u32 panel = launch.digits[2].take_digit(index);
    const u32 tile_row = panel * u32(launch.digits[0].value) + in_panel;
    const u32 tile_col = T::PACKED ? group * u32(launch.digits[3].value) + in_group : group;
    if (!T::PACKED) index = index * u32(launch.digits[4].value) + in_stack;
    transpose(launch.take_matrix(index), tile_row, tile_col, shared);
  }

  // Moves one tile. Skewed rows may need one more tile down than the matrix has rows for.
  static CT_DEVICE void transpose(const Matrix& matrix, u32 tile_row, u32 tile_col,
                                  Shared& shared) {
    const i64 top = i64(tile_row) * T::ROWS, left = i64(tile_col) * T::COLS;
    if (top - T::HALO_ROWS >= matrix.rows.len) return;
    if (T::PACKED && left >= matrix.cols.len) return;

    Place place;
    place.src_pitch_bytes = matrix.rows.src_stride_bytes;
    place.dst_pitch_bytes = matrix.cols.dst_stride_bytes;
    place.src = matrix.src + (top - T::HALO_ROWS) * place.src_pitch_bytes +
                i64(tile_col) * (T::COLS * BITS / 8);
    place.dst = matrix.dst + left * place.dst_pitch_bytes + i64(tile_row) * T::WINDOW_BYTES;
    place.packing = matrix.packing;
    place.rows = at_most(matrix.rows.len - top, T::ROWS + 1);
    place.cols = at_most(matrix.cols.len - left, T::LOADED_COLS);
    place.at_top = tile_row == 0;

    const bool overhangs = T::SHIFTED ? tile_col == 0 || place.cols < T::LOADED_COLS
                                      : place.bytes(place.cols) % T::UNIT_BYTES != 0;
    TileMove<T, Access::ReadOnly>(place, overhangs && place.at_top, overhangs && place.at_bottom())
        .finish(shared);
  }
};

}  // namespace cornerturn

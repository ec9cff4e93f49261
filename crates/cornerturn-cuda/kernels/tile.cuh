// The main kernel: each block moves one tile through shared memory. It takes packed elements of 1,
// 2 and 4 bits, and elements of 1, 2, 3, 4, 8 and 16 bytes. At any pitch and address, it loads
// aligned units and stores whole sectors.
//
//   source, a unit a thread        shared, a row for each column      destination rows
//   +----------------------+       +------+------------------+        sector boundaries: |
//   |  halo                |       | halo |  a0 b0 c0 d0 ... |          |   [====|=======|===]
//   +----------------------+  -->  |      |  a1 b1 c1 d1 ... |  -->       [|=======|=======]
//   |  a0 a1 a2 a3 | ...   |       |      |  ...             |        each row stores a window
//   |  b0 b1 b2 b3 | ...   |       +------+------------------+        that starts on a sector
//
// Elements narrower than a dword are first turned in registers, a micro-tile at a time (32x32 for
// bits), so that shared memory is only accessed in whole dwords.
//
// The bytes of a destination row that one tile stores are its window. If the row starts `skew`
// bytes into a sector, all its windows are moved left by that much, so that no two tiles write the
// same sector. The bytes that a window gains on the left come from the halo: a sector's worth of
// the source rows above the tile, which the block loads as well.
//
// A source row that starts within a unit is loaded from the aligned address below and shifted back
// into place, each thread borrowing bytes from the next. The last thread of a row only lends: the
// next tile is the one that stores its columns.
#pragma once

#include "launch.cuh"
#include "tile_move.cuh"

namespace cornerturn {

// Which tile of which matrix a block has.
struct TilePlace {
  Matrix matrix;
  u32 matrix_index, row, col;
};

// The planner ensures that rows are contiguous in both buffers, and that the source's are at least
// a unit apart.
template <int BITS, int TILE_ROWS, int TILE_COLS, int PARTS, int BLOCK_THREADS, Fit FIT,
          int DST_BITS = BITS>
struct Tile : TileShape<BITS, TILE_ROWS, TILE_COLS, PARTS, BLOCK_THREADS, FIT, DST_BITS> {
  using T = TileShape<BITS, TILE_ROWS, TILE_COLS, PARTS, BLOCK_THREADS, FIT, DST_BITS>;
  using Params = Launch;
  using Move = TileMove<T, Access::ReadOnly>;
  using View = typename T::View;
  using Shared = typename T::Shared;

  static CT_DEVICE void run(const Launch& launch, Shared& shared) {
    load(place(launch), [&](Move&& move) { move.finish(shared); });
  }

  // Moves one tile of one matrix, for a kernel with a grid of its own, as in examples/solve.cu.
  static CT_DEVICE void transpose(const Matrix& matrix, u32 tile_row, u32 tile_col,
                                  Shared& shared) {
    load({matrix, 0, tile_row, tile_col}, [&](Move&& move) { move.finish(shared); });
  }

  // Blocks start roughly in the order of their indices, so these coordinates set the order in which
  // memory is visited; src/launch/tiles.rs gives the reasons. From the fastest, they are: across a
  // group of neighbouring tiles, down a band of tile rows, through a stack of matrices, from group
  // to group, from band to band, and from stack to stack.
  static CT_DEVICE TilePlace place(const Launch& launch) {
    u32 index = blockIdx.x;
    // Only packed tiles are narrow enough to be grouped, and only others are stacked.
    const u32 in_group = T::PACKED ? launch.grid[3].take_coordinate(index) : 0;
    const u32 in_band = launch.grid[0].take_coordinate(index);
    const u32 in_stack = T::PACKED ? 0 : launch.grid[4].take_coordinate(index);
    const u32 group = launch.grid[1].take_coordinate(index);
    const u32 band = launch.grid[2].take_coordinate(index);
    const u32 tile_row = band * u32(launch.grid[0].value) + in_band;
    const u32 tile_col = T::PACKED ? group * u32(launch.grid[3].value) + in_group : group;
    if (!T::PACKED) index = index * u32(launch.grid[4].value) + in_stack;
    const u32 matrix_index = index;
    return {launch.take_matrix(index), matrix_index, tile_row, tile_col};
  }

  // Issues the loads of a tile, unless it is empty, and hands its `TileMove` to `finish`. Skewed
  // windows lie further left, so the ends of the rows may need one more tile below the matrix,
  // which has only a halo.
  template <class Finish>
  static CT_DEVICE void load(const TilePlace& place, Finish finish) {
    const Matrix& matrix = place.matrix;
    const u32 tile_row = place.row, tile_col = place.col;
    const int own_cols = T::own_cols(matrix.packing);
    const i64 top = i64(tile_row) * T::ROWS, left = i64(tile_col) * own_cols;
    if (top - T::HALO_ROWS >= matrix.rows.len) return;
    if (T::PACKED && left >= matrix.cols.len) return;

    View view;
    view.src_pitch_bytes = matrix.rows.src_stride_bytes;
    view.dst_pitch_bytes = matrix.cols.dst_stride_bytes;
    view.src = matrix.src + (top - T::HALO_ROWS) * view.src_pitch_bytes +
               i64(tile_col) * (own_cols * BITS / 8);
    view.dst = matrix.dst + left * view.dst_pitch_bytes + i64(tile_row) * T::DST_WINDOW_BYTES;
    view.packing = matrix.packing;
    view.rows = at_most(matrix.rows.len - top, T::ROWS + 1);
    view.cols = at_most(matrix.cols.len - left, T::LOADED_COLS);
    view.at_top = tile_row == 0;

    // Whether the aligned units of this tile reach beyond either end of the source rows.
    const bool overhangs = T::SHIFTED ? tile_col == 0 || view.cols < T::LOADED_COLS
                                      : view.bytes(view.cols) % T::UNIT_BYTES != 0;
    finish(Move(view, overhangs && view.at_top, overhangs && view.at_bottom()));
  }
};

}  // namespace cornerturn

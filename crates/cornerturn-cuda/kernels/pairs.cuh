// Giving each block one pair of mirrored tiles of a square.
//
// A pair is named by a row of tiles and a distance. Each row pairs with itself and with the half of
// the others that follow it, wrapping around the end. That makes a rectangular grid of a triangle,
// so no block has to take a square root. The picture shows the distances:
//
//   0 1 2 . .
//   . 0 1 2 .
//   . . 0 1 2
//   2 . . 0 1
//   1 2 . . 0
//
// Where tiles have short rows, it is square groups of tiles that are paired in this way. The tiles
// of a group run at about the same time, and so share what each fetches into L2.
#pragma once

#include "launch.cuh"

namespace cornerturn {

// The row and column, on or below the diagonal, of the pair at `distance` from row `one`.
struct Mirrored {
  u32 row;
  u32 col;
  bool is_repeat;  // With an even side, half of the farthest pairs come up twice.

  CT_DEVICE Mirrored(u32 one, u32 distance, u32 side) {
    const bool wraps = one + distance >= side;
    row = wraps ? one : one + distance, col = wraps ? one + distance - side : one;
    is_repeat = wraps && 2 * distance == side;
  }
};

// A tile on or below the diagonal of one matrix, and its mirror image.
struct TilePair {
  u8* lower;
  u8* upper;
  i64 pitch_bytes;
  int rows;  // Of the lower tile; 0 if this block has no pair.
  int cols;
  bool holds_first_row;
  bool holds_last_row;

  CT_DEVICE bool is_diagonal() const { return lower == upper; }

  // Finds this block's pair. Its coordinates are the distance between two rows of groups, the first
  // of those rows, and the tile's column and row within its group.
  static CT_DEVICE TilePair take(const Launch& launch, int side, int side_bytes) {
    u32 index = blockIdx.x;
    const u32 across = launch.grid[2].take_coordinate(index);
    const u32 down = launch.grid[3].take_coordinate(index);
    const u32 distance = launch.grid[0].take_coordinate(index);
    const Mirrored group(launch.grid[1].take_coordinate(index), distance, launch.grid[1].value);
    const Matrix matrix = launch.take_matrix(index);

    const u32 group_side = launch.grid[2].value;
    const i64 row = group.row * group_side + down, col = group.col * group_side + across;
    const i64 rows_left = matrix.rows.len - row * side;

    TilePair pair;
    pair.pitch_bytes = matrix.rows.src_stride_bytes;
    pair.lower = matrix.dst + row * side * pair.pitch_bytes + col * side_bytes;
    pair.upper = matrix.dst + col * side * pair.pitch_bytes + row * side_bytes;
    pair.rows = group.is_repeat || col > row || rows_left < 0 ? 0 : at_most(rows_left, side);
    pair.cols = row == col ? pair.rows : side;
    pair.holds_first_row = row == 0;
    pair.holds_last_row = rows_left <= side;
    return pair;
  }
};

}  // namespace cornerturn

// Numbering the pairs of mirrored tiles of a square.
//
// Each row of tiles pairs with itself and with the half of the others that follow it, around the
// end:
//
//   0 1 2 . .
//   . 0 1 2 .
//   . . 0 1 2
//   2 . . 0 1
//   1 2 . . 0
//
// Where tiles have short rows, the same numbering is of square groups of them, which run together.
#pragma once

#include "launch.cuh"

namespace cornerturn {

// The place on or below the diagonal that this numbering gives to a row and a distance.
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
struct Pair {
  u8* lower;
  u8* upper;
  i64 pitch_bytes;
  int rows;  // Of the lower tile; 0 if this block has no pair.
  int cols;
  bool holds_first_row;
  bool holds_last_row;

  CT_DEVICE bool is_diagonal() const { return lower == upper; }

  // The digits are the distance from one row of groups to the other, the first of them, and the
  // column and the row within a group.
  static CT_DEVICE Pair take(const Launch& launch, int side, int side_bytes) {
    u32 index = blockIdx.x;
    const u32 across = launch.digits[2].take_digit(index);
    const u32 down = launch.digits[3].take_digit(index);
    const u32 distance = launch.digits[0].take_digit(index);
    const Mirrored group(launch.digits[1].take_digit(index), distance, launch.digits[1].value);
    const Matrix matrix = launch.take_matrix(index);

    const u32 group_side = launch.digits[2].value;
    const i64 row = group.row * group_side + down, col = group.col * group_side + across;
    const i64 rows_left = matrix.rows.len - row * side;

    Pair pair;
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

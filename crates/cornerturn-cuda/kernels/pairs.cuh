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
#pragma once

#include "launch.cuh"

namespace cornerturn {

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

  // The digits are the distance from one row of tiles to the other, and the first of them.
  static CT_DEVICE Pair take(const Launch& launch, int side, int side_bytes) {
    u32 index = blockIdx.x;
    const u32 tiles = launch.digits[1].value;
    const u32 distance = launch.digits[0].take_digit(index);
    const u32 one = launch.digits[1].take_digit(index);
    const Matrix matrix = launch.take_matrix(index);

    const bool wraps = one + distance >= tiles, is_repeat = wraps && 2 * distance == tiles;
    const i64 row = wraps ? one : one + distance, col = wraps ? one + distance - tiles : one;
    const i64 rows_left = matrix.rows.len - row * side;

    Pair pair;
    pair.pitch_bytes = matrix.rows.src_stride_bytes;
    pair.lower = matrix.dst + row * side * pair.pitch_bytes + col * side_bytes;
    pair.upper = matrix.dst + col * side * pair.pitch_bytes + row * side_bytes;
    pair.rows = is_repeat ? 0 : at_most(rows_left, side);
    pair.cols = row == col ? pair.rows : side;
    pair.holds_first_row = row == 0;
    pair.holds_last_row = rows_left <= side;
    return pair;
  }
};

}  // namespace cornerturn

// The strip kernel from a few long rows to many short ones. strip_shape.cuh has the picture.
//
// Cells are 32 elements wide, and numbered across, down, and through the matrices of the strip. If
// rows start within units, each cell borrows from the next; the last of a row and the last of a
// warp then only lend.
#pragma once

#include "gather.cuh"
#include "strip_shape.cuh"

namespace cornerturn {

// The source's rows are whole aligned units, or at least two units apart. Small matrices share a
// strip only if they are the first kind, and follow each other in the destination with no gaps.
template <int BITS, int BLOCK_THREADS, int LOADED_WORDS, int SHARED_WORDS>
struct WideStrip : StripShape<BITS, BITS, BLOCK_THREADS, SHARED_WORDS> {
  using S = StripShape<BITS, BITS, BLOCK_THREADS, SHARED_WORDS>;
  using Shared = typename S::Shared;
  using Unit = typename S::Unit;
  static constexpr int UNIT_BYTES = sizeof(Unit);
  static constexpr u32 ONLY_LENDS = ~0u;
  static constexpr int PASSES = 4 * LOADED_WORDS / sizeof(typename S::Cell);

  struct Place {
    Matrix matrix;
    typename S::Groups groups;
    i64 left_units;
    int units;
    int end_bytes;  // From the strip's left to the end of a row, or beyond all its loads.
    bool is_shifted;
    u32 matrices;
    i64 src_matrix_stride_bytes;

    // The cells down that have the first row and the last.
    CT_DEVICE u32 first_cell() const { return groups.flip / S::CELL_ROWS; }
    CT_DEVICE u32 last_cell() const {
      return u32(matrix.rows.len - 1) / S::CELL_ROWS ^ first_cell();
    }
  };

  // The digits are the strip of a matrix, the unit within it, and the matrix within a strip.
  static CT_DEVICE void run(const Launch& launch, Shared& shared) {
    const int most_units = launch.digits[1].value, most_bytes = (most_units + 1) * UNIT_BYTES;
    const u32 most_matrices = launch.digits[2].value;
    u32 index = blockIdx.x * most_matrices;
    Place place;
    place.matrices =
        most_matrices > 1 ? at_most(launch.batch[0].len.value - index, most_matrices) : 1;
    place.src_matrix_stride_bytes = launch.batch[0].src_stride_bytes;
    place.left_units = i64(launch.digits[0].take_digit(index)) * most_units;
    const Matrix& matrix = place.matrix = launch.take_matrix(index);
    place.groups = {int(S::row_bytes(matrix.rows.len, matrix.packing)), matrix.packing.flip};
    place.end_bytes = at_most(
        S::row_bytes(matrix.cols.len, matrix.packing) - place.left_units * UNIT_BYTES, most_bytes);
    place.units = at_most((place.end_bytes + UNIT_BYTES - 1) / UNIT_BYTES, most_units);
    place.is_shifted =
        misalignment(matrix.src, UNIT_BYTES) != 0 || matrix.rows.src_stride_bytes % UNIT_BYTES != 0;

    move_cells(place, shared);
    const bool is_at_end = place.left_units == 0 || place.end_bytes < most_bytes;
    if (is_at_end && (place.is_shifted || place.end_bytes % UNIT_BYTES != 0)) {
      __syncthreads();
      mend_corners(place, shared);
    }
    __syncthreads();

    const i64 left = place.left_units * S::CELL_COLS, pitch = matrix.cols.dst_stride_bytes;
    const int rows = at_most(matrix.cols.len - left, place.units * S::CELL_COLS) * place.matrices;
    u8* dst = matrix.dst + left * pitch;
    if (pitch == place.groups.pitch_bytes) {
      store_run(place.groups, dst, rows, shared);
    } else if ((misalignment(dst, 4) | pitch | place.groups.pitch_bytes) % 4 == 0) {
      store_apart<u32>(place.groups, dst, pitch, rows, shared);
    } else {
      store_apart<u8>(place.groups, dst, pitch, rows, shared);
    }
  }

  // Takes every cell from the source to shared memory. A unit that reaches past the end of a row
  // could leave the buffer in the first and last rows, so their cells do without it.
  static CT_DEVICE void move_cells(const Place& place, Shared& shared) {
    const u32 flip = place.groups.flip % S::CELL_ROWS;
    const i64 pitch = place.matrix.rows.src_stride_bytes;
    const u8* src = place.matrix.src + place.left_units * UNIT_BYTES + flip * pitch;
    const SmallDivisor cells_across = SmallDivisor::of(place.units + place.is_shifted);
    const SmallDivisor cells_down = SmallDivisor::of(place.groups.pitch_bytes);
    const u32 lanes = WARP - place.is_shifted, lane = threadIdx.x % WARP;

    typename S::Cell cells[PASSES] = {};
    u32 downs[PASSES], units[PASSES];
#pragma unroll
    for (int pass = 0; pass < PASSES; ++pass) {
      const u32 number = (pass * S::WARPS + threadIdx.x / WARP) * lanes + lane;
      const u32 line = cells_across.divide(number), across = number - line * cells_across.value;
      const u32 matrix = cells_down.divide(line), down = line - matrix * cells_down.value;
      const bool exists = matrix < place.matrices;
      downs[pass] = down;
      units[pass] = exists && lane < lanes && across < u32(place.units)
                        ? matrix * place.units + across
                        : ONLY_LENDS;
      const bool overhangs = (place.is_shifted && place.left_units == 0 && across == 0) ||
                             int(across + 1) * UNIT_BYTES > place.end_bytes;
      const bool is_outer = down == place.first_cell() || down == place.last_cell();
      const u32 top = (down ^ place.first_cell()) * S::CELL_ROWS;
      const int rows = !exists || (overhangs && is_outer) ? 0 : int(place.matrix.rows.len) - top;
      const u8* starts[S::CELL_ROWS] = {src + matrix * place.src_matrix_stride_bytes + top * pitch +
                                        across * UNIT_BYTES};
#pragma unroll
      for (int i = 0; i < S::CELL_ROWS; ++i) {
        // A flip makes each bit of `i` a step up or down.
        const int bit = i & -i;
        if (i > 0) starts[i] = starts[i - bit] + (int(bit ^ flip) - int(flip)) * pitch;
        if (int(i ^ flip) < rows) cells[pass][i] = load<Unit>(aligned_down(starts[i], UNIT_BYTES));
      }
    }

#pragma unroll
    for (int pass = 0; pass < PASSES; ++pass) {
      const u32 down = downs[pass];
      if (place.is_shifted) {
        const u32 top = (down ^ place.first_cell()) * S::CELL_ROWS;
#pragma unroll
        for (int i = 0; i < S::CELL_ROWS; ++i) {
          // Four rows on, a word's shift is the same again.
          const u32 row = (i ^ flip) + (BITS == 1 ? 0 : top);
          const u32 shift = misalignment(place.matrix.src, UNIT_BYTES) + row * u32(pitch);
          cells[pass][i] = shift_from_neighbour<BITS>(cells[pass][i], shift);
        }
      }
      if (units[pass] == ONLY_LENDS) continue;
      transpose_squares<BITS>(cells[pass]);
      u8* rows[S::CELL_COLS];
      place.groups.find_rows(shared.bytes() + down, units[pass], rows);
#pragma unroll
      for (int position = 0; position < S::CELL_COLS; ++position) {
        const int byte = position / S::CELL_ROWS;
        *rows[position] = cells[pass][position % S::CELL_ROWS].words[byte / 4] >> byte % 4 * 8;
      }
    }
  }

  // Makes again each byte that may lack such a unit: in the strip's first group and its last two.
  static CT_DEVICE void mend_corners(const Place& place, Shared& shared) {
    const int slot = threadIdx.x / S::CELL_COLS;
    if (slot >= at_most(place.units, 3)) return;
    const int unit = slot == 0 ? 0 : place.units - slot;
    const u32 in_strip = (unit * S::CELL_COLS + threadIdx.x % S::CELL_COLS) ^ place.groups.flip;
    const i64 col = place.left_units * S::CELL_COLS + in_strip;
    if (col >= place.matrix.cols.len) return;

    u8* row = shared.bytes() + in_strip * place.groups.pitch_bytes + in_strip / S::CELL_COLS * 4;
#pragma unroll 1
    for (int end = 0; end < 2; ++end) {
      const u32 down = end == 0 ? place.first_cell() : place.last_cell();
      row[down] = gather_byte<BITS, Access::ReadOnly>(place.matrix, col, down);
    }
  }

  // Stores short rows with no gaps as aligned words, a line for each warp, and their ends as bytes.
  static CT_DEVICE void store_run(typename S::Groups groups, u8* dst, int rows, Shared& shared) {
    const int bytes = rows * groups.pitch_bytes;
    const int head = at_most(-misalignment(dst, 4) & 3, bytes), words = (bytes - head) / 4;
    const SmallDivisor group = SmallDivisor::of(groups.words());
    const auto word_at = [&](u32 word) { return shared.words[word + group.divide(word)]; };

    int word = threadIdx.x - misalignment(dst + head, 4 * WARP) / 4;
    if (word < 0) word += S::THREADS;
    u8* to = dst + head + 4 * word;
    if (head == 0) {
#pragma unroll 8
      for (; word < words; word += S::THREADS, to += 4 * S::THREADS) store(to, word_at(word));
    } else {
#pragma unroll 4
      for (; word < words; word += S::THREADS, to += 4 * S::THREADS) {
        store(to, __funnelshift_r(word_at(word), word_at(word + 1), 8 * head));
      }
    }
    const int byte = int(threadIdx.x) < head ? threadIdx.x : threadIdx.x + 4 * words;
    if (byte < bytes) store(dst + byte, u8(word_at(byte / 4) >> byte % 4 * 8));
  }

  // Stores short rows that have gaps between them, which must stay as they are.
  template <class Piece>
  static CT_DEVICE void store_apart(typename S::Groups groups, u8* dst, i64 pitch, int rows,
                                    Shared& shared) {
    const SmallDivisor pieces = SmallDivisor::of(groups.pitch_bytes / sizeof(Piece));
#pragma unroll 4
    for (u32 piece = threadIdx.x; piece < rows * pieces.value; piece += S::THREADS) {
      const u32 row = pieces.divide(piece);
      const Piece* from = reinterpret_cast<Piece*>(shared.words + row / S::CELL_COLS) + piece;
      store(dst + row * pitch + (piece - row * pieces.value) * u32(sizeof(Piece)), *from);
    }
  }
};

}  // namespace cornerturn

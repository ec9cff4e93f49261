// The kernel for a wide packed matrix: from a few long rows to many short ones.
// packed_strip_shape.cuh shows how the short rows lie in shared memory.
//
//   source, a micro-tile a thread        destination, one run
//   | 0 | 1 | 2 | 3 |...
//   | 4 | 5 | 6 | 7 |...          -->    abc abc abc ...
//
// Micro-tiles are 32 elements wide, and are numbered across and then down. If source rows start
// within units, each thread borrows bytes from the next. The last thread of a row and the last of a
// warp then only lend.
#pragma once

#include "memory.cuh"
#include "packed_strip_shape.cuh"

namespace cornerturn {

// The planner ensures that the source's rows are at least two units apart.
template <int BITS, int BLOCK_THREADS, int LOADED_DWORDS, int SHARED_DWORDS>
struct Strips : StripShape<BITS, BLOCK_THREADS, SHARED_DWORDS> {
  using S = StripShape<BITS, BLOCK_THREADS, SHARED_DWORDS>;
  using Shared = typename S::Shared;
  using Unit = typename S::Unit;
  static constexpr int UNIT_BYTES = sizeof(Unit);
  static constexpr u32 ONLY_LENDS = ~0u;
  static constexpr int ROUNDS = 4 * LOADED_DWORDS / sizeof(typename S::MicroTile);

  // Where this block's strip is.
  struct View {
    Matrix matrix;
    typename S::Groups groups;
    i64 left_units;
    int units;
    int end_bytes;  // From the strip's left to the end of a row, or beyond all its loads.
    bool is_shifted;

    // How many micro-tiles down the first row of the source is, and the last. The position mask
    // reorders the micro-tiles of a word.
    CT_DEVICE u32 first_down() const { return groups.position_mask / S::MICRO_TILE_ROWS; }
    CT_DEVICE u32 last_down() const {
      return u32(matrix.rows.len - 1) / S::MICRO_TILE_ROWS ^ first_down();
    }
  };

  // A block's first coordinate is its strip within a matrix. The next axis of the grid only
  // carries a size: the units across a strip.
  static CT_DEVICE void run(const Launch& launch, Shared& shared) {
    const int most_units = launch.grid[1].value, most_bytes = (most_units + 1) * UNIT_BYTES;
    u32 index = blockIdx.x;
    View view;
    view.left_units = i64(launch.grid[0].take_coordinate(index)) * most_units;
    const Matrix& matrix = view.matrix = launch.take_matrix(index);
    view.groups = {int(S::row_bytes(matrix.rows.len, matrix.packing)),
                   matrix.packing.position_mask};
    view.end_bytes = at_most(
        S::row_bytes(matrix.cols.len, matrix.packing) - view.left_units * UNIT_BYTES, most_bytes);
    view.units = at_most((view.end_bytes + UNIT_BYTES - 1) / UNIT_BYTES, most_units);
    view.is_shifted =
        misalignment(matrix.src, UNIT_BYTES) != 0 || matrix.rows.src_stride_bytes % UNIT_BYTES != 0;

    load_and_turn(view, shared);
    const bool is_at_end = view.left_units == 0 || view.end_bytes < most_bytes;
    if (is_at_end && (view.is_shifted || view.end_bytes % UNIT_BYTES != 0)) {
      __syncthreads();
      load_corners(view, shared);
    }
    __syncthreads();

    const i64 left = view.left_units * S::MICRO_TILE_COLS, pitch = matrix.cols.dst_stride_bytes;
    const int rows = at_most(matrix.cols.len - left, view.units * S::MICRO_TILE_COLS);
    u8* dst = matrix.dst + left * pitch;
    if (pitch == view.groups.pitch_bytes) {
      store_run(view.groups, dst, rows, shared);
    } else if ((misalignment(dst, 4) | pitch | view.groups.pitch_bytes) % 4 == 0) {
      store_with_gaps<u32>(view.groups, dst, pitch, rows, shared);
    } else {
      store_with_gaps<u8>(view.groups, dst, pitch, rows, shared);
    }
  }

  // Loads and turns every micro-tile, and writes its bytes to shared memory. A unit that overhangs
  // the first or the last source row could leave the buffer, so a micro-tile with such a unit is
  // left as zeros, for `load_corners`.
  static CT_DEVICE void load_and_turn(const View& view, Shared& shared) {
    const u32 position_mask = view.groups.position_mask % S::MICRO_TILE_ROWS;
    const i64 pitch = view.matrix.rows.src_stride_bytes;
    const u8* src = view.matrix.src + view.left_units * UNIT_BYTES + position_mask * pitch;
    const SmallDivisor micro_tiles_across = SmallDivisor::of(view.units + view.is_shifted);
    const u32 lanes = WARP - view.is_shifted, lane = threadIdx.x % WARP;

    typename S::MicroTile micro_tiles[ROUNDS] = {};
    // For each round, the byte of the short rows and the group to which the micro-tile goes.
    u32 downs[ROUNDS], units[ROUNDS];
#pragma unroll
    for (int round = 0; round < ROUNDS; ++round) {
      const u32 number = (round * S::WARPS + threadIdx.x / WARP) * lanes + lane;
      const u32 down = micro_tiles_across.divide(number);
      const u32 across = number - down * micro_tiles_across.value;
      const bool exists = down < u32(view.groups.pitch_bytes);
      downs[round] = down;
      units[round] = exists && lane < lanes && across < u32(view.units) ? across : ONLY_LENDS;
      const bool overhangs = (view.is_shifted && view.left_units == 0 && across == 0) ||
                             int(across + 1) * UNIT_BYTES > view.end_bytes;
      const bool is_outer = down == view.first_down() || down == view.last_down();
      const u32 top = (down ^ view.first_down()) * S::MICRO_TILE_ROWS;
      const int rows = !exists || (overhangs && is_outer) ? 0 : int(view.matrix.rows.len) - top;
      const u8* starts[S::MICRO_TILE_ROWS] = {src + top * pitch + across * UNIT_BYTES};
#pragma unroll
      for (int i = 0; i < S::MICRO_TILE_ROWS; ++i) {
        // Under the position mask, each bit of `i` stands for a fixed step up or down.
        const int bit = i & -i;
        if (i > 0) {
          starts[i] = starts[i - bit] + (int(bit ^ position_mask) - int(position_mask)) * pitch;
        }
        if (int(i ^ position_mask) < rows) {
          micro_tiles[round][i] = load<Unit>(aligned_down(starts[i], UNIT_BYTES));
        }
      }
    }

#pragma unroll
    for (int round = 0; round < ROUNDS; ++round) {
      const u32 down = downs[round];
      if (view.is_shifted) {
        const u32 top = (down ^ view.first_down()) * S::MICRO_TILE_ROWS;
#pragma unroll
        for (int i = 0; i < S::MICRO_TILE_ROWS; ++i) {
          // Only a row's index modulo the size of a unit affects its shift. For bits that is 4, and
          // `top` is a multiple of it.
          const u32 row = (i ^ position_mask) + (BITS == 1 ? 0 : top);
          const u32 shift = misalignment(view.matrix.src, UNIT_BYTES) + row * u32(pitch);
          micro_tiles[round][i] = shift_from_neighbour<BITS>(micro_tiles[round][i], shift);
        }
      }
      if (units[round] == ONLY_LENDS) continue;
      turn_squares<BITS>(micro_tiles[round]);
      u8* rows[S::MICRO_TILE_COLS];
      view.groups.find_rows(shared.bytes() + down, units[round], rows);
#pragma unroll
      for (int position = 0; position < S::MICRO_TILE_COLS; ++position) {
        const int byte = position / S::MICRO_TILE_ROWS;
        *rows[position] =
            micro_tiles[round][position % S::MICRO_TILE_ROWS].dwords[byte / 4] >> byte % 4 * 8;
      }
    }
  }

  // Gathers, one element at a time, each byte that may come from a micro-tile that was left as
  // zeros. Those are in the strip's first group and its last two.
  static CT_DEVICE void load_corners(const View& view, Shared& shared) {
    const int corner = threadIdx.x / S::MICRO_TILE_COLS;
    if (corner >= at_most(view.units, 3)) return;
    const int unit = corner == 0 ? 0 : view.units - corner;
    const u32 in_strip =
        (unit * S::MICRO_TILE_COLS + threadIdx.x % S::MICRO_TILE_COLS) ^ view.groups.position_mask;
    const i64 col = view.left_units * S::MICRO_TILE_COLS + in_strip;
    if (col >= view.matrix.cols.len) return;

    u8* row =
        shared.bytes() + in_strip * view.groups.pitch_bytes + in_strip / S::MICRO_TILE_COLS * 4;
#pragma unroll 1
    for (int end = 0; end < 2; ++end) {
      const u32 down = end == 0 ? view.first_down() : view.last_down();
      row[down] = gather_byte(view.matrix, col, down);
    }
  }

  // Makes byte number `byte` of the destination row for the source column `col`.
  static CT_DEVICE u8 gather_byte(const Matrix& matrix, i64 col, int byte) {
    constexpr int PER_BYTE = 8 / BITS;
    const u64 position = col ^ matrix.packing.position_mask;
    u32 value = 0;
#pragma unroll
    for (int i = 0; i < PER_BYTE; ++i) {
      const i64 row = (byte * PER_BYTE + i) ^ matrix.packing.position_mask;
      if (row < matrix.rows.len) {
        const u8* from = matrix.src + row * matrix.rows.src_stride_bytes + position / PER_BYTE;
        value |= (load<u8>(from) >> position % PER_BYTE * BITS & ((1 << BITS) - 1)) << i * BITS;
      }
    }
    return value;
  }

  // Stores short rows that have no gaps between them. That is one run: each warp stores an aligned
  // 128 bytes at a time, and the ends go byte by byte.
  static CT_DEVICE void store_run(typename S::Groups groups, u8* dst, int rows, Shared& shared) {
    const int bytes = rows * groups.pitch_bytes;
    const int head = at_most(-misalignment(dst, 4) & 3, bytes), dwords = (bytes - head) / 4;
    const SmallDivisor group = SmallDivisor::of(groups.dwords());
    const auto dword_at = [&](u32 dword) { return shared.dwords[dword + group.divide(dword)]; };

    int dword = threadIdx.x - misalignment(dst + head, 4 * WARP) / 4;
    if (dword < 0) dword += S::THREADS;
    u8* to = dst + head + 4 * dword;
    if (head == 0) {
#pragma unroll 8
      for (; dword < dwords; dword += S::THREADS, to += 4 * S::THREADS) store(to, dword_at(dword));
    } else {
#pragma unroll 4
      for (; dword < dwords; dword += S::THREADS, to += 4 * S::THREADS) {
        store(to, __funnelshift_r(dword_at(dword), dword_at(dword + 1), 8 * head));
      }
    }
    const int byte = int(threadIdx.x) < head ? threadIdx.x : threadIdx.x + 4 * dwords;
    if (byte < bytes) store(dst + byte, u8(dword_at(byte / 4) >> byte % 4 * 8));
  }

  // Stores short rows that have gaps between them, which must stay as they are.
  template <class Scalar>
  static CT_DEVICE void store_with_gaps(typename S::Groups groups, u8* dst, i64 pitch, int rows,
                                        Shared& shared) {
    const SmallDivisor scalars = SmallDivisor::of(groups.pitch_bytes / sizeof(Scalar));
#pragma unroll 4
    for (u32 scalar = threadIdx.x; scalar < rows * scalars.value; scalar += S::THREADS) {
      const u32 row = scalars.divide(scalar);
      const Scalar* from =
          reinterpret_cast<Scalar*>(shared.dwords + row / S::MICRO_TILE_COLS) + scalar;
      store(dst + row * pitch + (scalar - row * scalars.value) * u32(sizeof(Scalar)), *from);
    }
  }
};

}  // namespace cornerturn

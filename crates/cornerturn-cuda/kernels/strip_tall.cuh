// The strip kernel from many short rows to a few long ones. strip_shape.cuh has the picture.
//
// A warp makes a window of each row of its cells. If rows start within sectors, its first cells are
// a halo, and each row's window is moved left to a sector, as in the tile kernel.
#pragma once

#include "memory.cuh"
#include "strip_shape.cuh"

namespace cornerturn {

// The source's rows run forwards, and shared memory has room for whole bursts of loads.
template <int BITS, int BLOCK_THREADS, int LOADED_WORDS, int SHARED_WORDS, int BURST>
struct TallStrip : StripShape<BITS, 1, BLOCK_THREADS, SHARED_WORDS> {
  using S = StripShape<BITS, 1, BLOCK_THREADS, SHARED_WORDS>;
  using Groups = typename S::Groups;
  using Shared = typename S::Shared;

  struct Place {
    Matrix matrix;
    Groups groups;
    i64 left_words;
    int window_words;
    int windows;
    int end_bytes;  // From the strip's left to the end of a destination row, or of the strip.

    CT_DEVICE int halo_words() const { return WARP - window_words; }
    CT_DEVICE int cells_down() const { return S::row_bytes(matrix.cols.len, matrix.packing); }
  };

  // The digits are the strip, the window within it, and the word within that.
  static CT_DEVICE void run(const Launch& launch, Shared& shared) {
    u32 index = blockIdx.x;
    const int windows = launch.digits[1].value, window_words = launch.digits[2].value;
    const i64 left_words = i64(launch.digits[0].take_digit(index)) * (windows * window_words);
    const Matrix matrix = launch.take_matrix(index);
    const Place place = {matrix,
                         {int(matrix.rows.src_stride_bytes), matrix.packing.flip},
                         left_words,
                         window_words,
                         windows,
                         at_most(S::row_bytes(matrix.rows.len, matrix.packing) - 4 * left_words,
                                 4 * windows * window_words + 4)};

    load_run(place, shared);
    __syncthreads();
    // A warp keeps to the same rows, so that it finds their alignments once.
    const u32 cells_down = place.cells_down();
    const SmallDivisor turns = SmallDivisor::of((S::WARPS + cells_down - 1) / cells_down);
#pragma unroll 1
    for (u32 task = threadIdx.x / WARP; task < cells_down * turns.value; task += S::WARPS) {
      const int down = turns.divide(task);
      store_windows(place, down, task - down * turns.value, turns.value, shared);
    }
  }

  // Copies the strip's short rows as aligned words, with zeros outside the matrix.
  static CT_DEVICE void load_run(const Place& place, Shared& shared) {
    const Matrix& matrix = place.matrix;
    const SmallDivisor group = SmallDivisor::of(place.groups.words());
    const int groups = place.windows * place.window_words + place.halo_words();
    const int count = groups * group.value, shift = misalignment(matrix.src, 4), own = threadIdx.x;
    const i64 first_bytes = (place.left_words - place.halo_words()) * (4 * group.value) - shift;
    const u8* run = matrix.src + first_bytes;
    const i64 matrix_bytes = (matrix.rows.len - 1) * place.groups.pitch_bytes + place.cells_down();
    const int start = -at_most(first_bytes, 0);
    const int end = at_most(matrix_bytes - first_bytes, 4 * count + 4);

    // Tests cost more than the moves, so away from the matrix's ends there is one for several.
    u32 words[LOADED_WORDS] = {};
    const u8* from = run + 4 * own;
    if (start == 0 && matrix_bytes - first_bytes >= 4 * LOADED_WORDS * S::THREADS) {
#pragma unroll
      for (int i = 0; i < LOADED_WORDS; ++i) {
        if (i % BURST == 0 && i * S::THREADS >= count) break;
        words[i] = load<Words<1>>(from + 4 * i * S::THREADS).words[0];
      }
    } else {
      const int first_whole = (start + 3) / 4 - own, end_whole = (end >> 2) - own;
#pragma unroll
      for (int i = 0; i < LOADED_WORDS; ++i) {
        const int word = i * S::THREADS;
        if (word >= first_whole && word < end_whole) {
          words[i] = load<Words<1>>(from + 4 * word).words[0];
        }
      }
    }
#pragma unroll
    for (int i = 0; i < LOADED_WORDS; ++i) {
      if (i % BURST == 0 && i * S::THREADS >= count) break;
      const u32 word = own + i * S::THREADS;
      shared.words[word + group.divide(word)] = words[i];
    }

    const auto load_bytes = [&](int word) {
      u32 value = 0;
#pragma unroll
      for (int byte = 0; byte < 4; ++byte) {
        const int offset = 4 * word + byte;
        if (offset >= start && offset < end) value |= u32(load<u8>(run + offset)) << 8 * byte;
      }
      return value;
    };
    // The matrix may start and end within words.
#pragma unroll 1
    for (int side = 0; side < 2; ++side) {
      const u32 edge = side == 0 ? start : end, word = edge / 4;
      if (edge % 4 != 0 && word < u32(count) && word % S::THREADS == threadIdx.x) {
        shared.words[word + group.divide(word)] = load_bytes(word);
      }
    }
    // Then its groups do too, and each runs on into its spare word.
    if (shift == 0) return;
#pragma unroll 1
    for (int next = own + 1; next <= groups; next += S::THREADS) {
      shared.words[next * (group.value + 1) - 1] = load_bytes(next * group.value);
    }
  }

  // Makes and stores every `step`th window of the rows of the cells that are `down`.
  static CT_DEVICE void store_windows(const Place& place, int down, int first, int step,
                                      Shared& shared) {
    const Matrix& matrix = place.matrix;
    const int lane = threadIdx.x % WARP, lane_bytes = 4 * (lane - place.halo_words());
    u8* rows[S::CELL_ROWS];
    int shifts[S::CELL_ROWS];
    bool is_stored[S::CELL_ROWS];
#pragma unroll
    for (int i = 0; i < S::CELL_ROWS; ++i) {
      const u32 col = (down * S::CELL_ROWS + i) ^ matrix.packing.flip;
      u8* row = matrix.dst + col * matrix.cols.dst_stride_bytes + 4 * place.left_words;
      const int skew = misalignment(row, SECTOR_BYTES);
      shifts[i] = -skew & 3;
      rows[i] = row + (lane_bytes + shifts[i]);
      is_stored[i] = col < u32(matrix.cols.len) &&
                     u32(lane_bytes + shifts[i] + skew) < u32(4 * place.window_words);
    }
    const int start = place.left_words == 0 ? 0 : -SECTOR_BYTES;

#pragma unroll 1
    for (int window = first; window < place.windows; window += step) {
      const u32 word = window * place.window_words;
      const int left = 4 * word - 4 * place.halo_words();
      if (left >= place.end_bytes) return;
      u8* from[S::CELL_COLS];
      place.groups.find_rows(shared.bytes() + misalignment(matrix.src, 4) + down, word + lane,
                             from);
      typename S::Cell cell;
#pragma unroll
      for (int i = 0; i < S::CELL_ROWS; ++i) {
        const auto byte = [&](int b) { return *from[b * S::CELL_ROWS + i]; };
        cell[i] = {__byte_perm(__byte_perm(byte(0), byte(1), 0x40),
                               __byte_perm(byte(2), byte(3), 0x40), 0x5410)};
      }
      transpose_squares<BITS>(cell);
      if (place.halo_words() > 0) {
#pragma unroll
        for (int i = 0; i < S::CELL_ROWS; ++i) {
          cell[i] = shift_from_neighbour<1>(cell[i], shifts[i]);
        }
      }

      if (left >= start && left + 4 * WARP <= place.end_bytes) {
#pragma unroll
        for (int i = 0; i < S::CELL_ROWS; ++i) {
          if (is_stored[i]) store(rows[i] + 4 * word, cell[i].words[0]);
        }
        continue;
      }
#pragma unroll
      for (int i = 0; i < S::CELL_ROWS; ++i) {
        const int offset = left + 4 * lane + shifts[i];
        if (is_stored[i]) {
          store_within(rows[i] + 4 * word, cell[i].words[0], start - offset,
                       place.end_bytes - offset);
        }
      }
    }
  }

  // Stores those bytes of a word that are from `start` up to `end`.
  static CT_DEVICE void store_within(u8* to, u32 word, int start, int end) {
    if (start <= 0 && end >= 4) return store(to, word);
#pragma unroll 1
    for (int byte = start < 0 ? 0 : start; byte < at_most(end, 4); ++byte) {
      store(to + byte, u8(word >> 8 * byte));
    }
  }
};

}  // namespace cornerturn

// The tuned kernel for elements of 1, 2, 4, 8 and 16 bytes: one tile per block, through shared
// memory. Whatever the pitches and addresses, it loads aligned chunks and stores whole sectors.
//
//   source, 16 bytes a thread      shared, a row for each column      destination rows
//   +----------------------+       +------+------------------+        sector boundaries: |
//   |  halo                |       | halo |  a0 b0 c0 d0 ... |          |   [====|=======|===]
//   +----------------------+  -->  |      |  a1 b1 c1 d1 ... |  -->       [|=======|=======]
//   |  a0 a1 a2 a3 | ...   |       |      |  ...             |        each row stores a window
//   |  b0 b1 b2 b3 | ...   |       +------+------------------+        that starts on a sector
//
// Elements narrower than a word are first transposed in registers, a word square at a time, so
// shared memory only ever sees whole words.
//
// A destination row that starts `skew` bytes into a sector has its windows moved left by that
// much. The halo, a sector's worth of the rows above the tile, supplies those bytes.
//
// A source row that starts within a chunk is loaded from the aligned address below and shifted
// back into place, each thread borrowing from the next. The last thread of a row only lends.
#pragma once

#include "launch.cuh"
#include "memory.cuh"
#include "registers.cuh"

namespace cornerturn {

// What a tile kernel may assume about the starts of rows.
enum class Fit {
  Aligned,  // Source rows start on chunks, and destination rows on sectors.
  Skewed,   // Source rows start on chunks.
  Shifted,  // Nothing.
};

// Rows are contiguous in both buffers, and the source's are at least a chunk apart.
template <int ELEMENT_BYTES, int TILE_ROWS, int LOADED_COLS, int BLOCK_THREADS, Fit FIT>
class Tile {
  static constexpr bool SKEWED = FIT != Fit::Aligned;
  static constexpr bool SHIFTED = FIT == Fit::Shifted;

  static constexpr int CHUNK_COLS = CHUNK_BYTES / ELEMENT_BYTES;
  static constexpr int LOADED_BYTES = LOADED_COLS * ELEMENT_BYTES;
  static constexpr int WINDOW_BYTES = TILE_ROWS * ELEMENT_BYTES;
  static constexpr int HALO_BYTES = SKEWED ? SECTOR_BYTES : 0;
  static constexpr int HALO_ROWS = HALO_BYTES / ELEMENT_BYTES;
  static constexpr int LOADED_ROWS = HALO_ROWS + TILE_ROWS;

  // A cell is what a thread transposes in registers: a chunk from each of the rows that fill a word.
  static constexpr int CELL_ROWS = ELEMENT_BYTES < 4 ? 4 / ELEMENT_BYTES : 1;
  static constexpr int ELEMENT_WORDS = ELEMENT_BYTES > 4 ? ELEMENT_BYTES / 4 : 1;
  static constexpr int CELLS_ACROSS = LOADED_BYTES / CHUNK_BYTES;
  static constexpr int PASS_ROWS = BLOCK_THREADS / CELLS_ACROSS * CELL_ROWS;
  static constexpr int PASSES = (LOADED_ROWS + PASS_ROWS - 1) / PASS_ROWS;

  // A warp stores to the same word of CELLS_ACROSS shared rows, for one or more cells down. This
  // pitch puts them in different banks, and leaves a word spare for the funnel to read.
  static constexpr int CELLS_DOWN_A_WARP = 32 / CELLS_ACROSS;
  static constexpr int PITCH_WORDS =
      (((HALO_BYTES + WINDOW_BYTES) / 4 / CELLS_DOWN_A_WARP + 1) | 1) * CELLS_DOWN_A_WARP;

  static constexpr int WINDOW_CHUNKS = WINDOW_BYTES / CHUNK_BYTES;
  static constexpr int COLS_PER_STORE = BLOCK_THREADS / WINDOW_CHUNKS;

  // Where the shared row of a column starts. The columns that a warp stores together are adjacent.
  // Offsets add up when one column is a whole number of chunks, which makes most of them constants.
  static CT_DEVICE constexpr u32 row_offset(u32 col) {
    return (col % CHUNK_COLS * CELLS_ACROSS + col / CHUNK_COLS) * PITCH_WORDS;
  }

  static_assert(32 % CELLS_ACROSS == 0, "a row's threads shuffle within one warp");
  static_assert(LOADED_ROWS % (CELLS_DOWN_A_WARP * CELL_ROWS) == 0, "warps leave a pass whole");
  static_assert(!SHIFTED || PASS_ROWS % CHUNK_BYTES == 0, "a thread's shifts repeat in each pass");
  static_assert(WINDOW_BYTES % SECTOR_BYTES == 0 && TILE_ROWS > HALO_ROWS, "windows are sectors");
  static_assert(LOADED_COLS % COLS_PER_STORE == 0, "the stores cover the tile");
  static_assert(COLS_PER_STORE % CHUNK_COLS == 0, "row offsets add up");

 public:
  static constexpr int THREADS = BLOCK_THREADS;
  // The rows and columns from one tile to the next.
  static constexpr int ROWS = TILE_ROWS;
  static constexpr int COLS = SHIFTED ? LOADED_COLS - CHUNK_COLS : LOADED_COLS;

  struct Shared {
    u32 words[LOADED_COLS * PITCH_WORDS];

    CT_DEVICE u32* row(u32 col) { return words + row_offset(col); }
    CT_DEVICE u8* row_bytes(u32 col) { return reinterpret_cast<u8*>(row(col)); }
  };

  // Tiles are numbered down a panel, then across it, then panel by panel.
  static CT_DEVICE void run(const Launch& launch, Shared& shared) {
    u32 index = blockIdx.x;
    const u32 in_panel = launch.digits[0].take_digit(index);
    const u32 tile_col = launch.digits[1].take_digit(index);
    const u32 panel = launch.digits[2].take_digit(index);
    const u32 tile_row = panel * u32(launch.digits[0].value) + in_panel;
    transpose(launch.take_matrix(index), tile_row, tile_col, shared);
  }

  // Moves one tile. Skewed rows may need one more tile down than the matrix has rows for.
  static CT_DEVICE void transpose(const Matrix& matrix, u32 tile_row, u32 tile_col,
                                  Shared& shared) {
    const i64 top = i64(tile_row) * ROWS, left = i64(tile_col) * COLS;
    if (top - HALO_ROWS >= matrix.rows.len) return;

    Place place;
    place.src_pitch_bytes = matrix.rows.src_stride_bytes;
    place.dst_pitch_bytes = matrix.cols.dst_stride_bytes;
    place.src = matrix.src + (top - HALO_ROWS) * place.src_pitch_bytes + left * ELEMENT_BYTES;
    place.dst = matrix.dst + left * place.dst_pitch_bytes + top * ELEMENT_BYTES;
    place.rows = at_most(matrix.rows.len - top, ROWS + 1);
    place.cols = at_most(matrix.cols.len - left, LOADED_COLS);
    place.at_top = tile_row == 0;
    place.at_left = tile_col == 0;

    load_tile(place, shared);
    __syncthreads();
    store_chunks(place, shared);
    store_row_ends(place, shared);
  }

 private:
  struct Place {
    const u8* src;  // The first column of the halo's first row.
    u8* dst;        // Where the first row's window would start with no skew.
    i64 src_pitch_bytes;
    i64 dst_pitch_bytes;
    int rows;  // From the tile's top to the matrix's bottom, or ROWS + 1 if that is below the tile.
    int cols;  // From the tile's left to the matrix's right, or LOADED_COLS if that is less.
    bool at_top;
    bool at_left;

    CT_DEVICE bool at_bottom() const { return rows <= ROWS; }
    CT_DEVICE int own_cols() const { return at_most(cols, COLS); }
  };

  // A chunk may reach past the end of a row, which is harmless unless that leaves the buffer. So a
  // tile with such chunks takes the matrix's first and last rows byte by byte.
  static CT_DEVICE void load_tile(const Place& place, Shared& shared) {
    const bool overhangs = SHIFTED ? place.at_left || place.cols < LOADED_COLS
                                   : place.cols % CHUNK_COLS != 0;
    const bool first_by_bytes = overhangs && place.at_top;
    const bool last_by_bytes = overhangs && place.at_bottom();
    const int first = place.at_top ? HALO_ROWS : 0;
    const int end = HALO_ROWS + at_most(place.rows, ROWS);

    load_cells(place, first + first_by_bytes, end - last_by_bytes, shared);
    if (first_by_bytes || last_by_bytes) {
      __syncthreads();
      if (first_by_bytes) load_bytes(place, first, shared);
      if (last_by_bytes) load_bytes(place, end - 1, shared);
    }
  }

  // Fills the tile from the rows `first` to `end`, and with zeros elsewhere.
  static CT_DEVICE void load_cells(const Place& place, int first, int end, Shared& shared) {
    const int across = threadIdx.x % CELLS_ACROSS;
    const int top = threadIdx.x / CELLS_ACROSS * CELL_ROWS;

    // Every load is issued before any is used.
    Chunk cells[PASSES][CELL_ROWS] = {};
    int shifts[CELL_ROWS];
#pragma unroll
    for (int i = 0; i < CELL_ROWS; ++i) {
      const u8* from = place.src + (top + i) * place.src_pitch_bytes + across * CHUNK_BYTES;
      shifts[i] = SHIFTED ? misalignment(from, CHUNK_BYTES) : 0;
      const bool in_row = across * CHUNK_BYTES - shifts[i] < place.cols * ELEMENT_BYTES;
      from -= shifts[i];
#pragma unroll
      for (int pass = 0; pass < PASSES; ++pass) {
        const int row = pass * PASS_ROWS + top + i;
        if (in_row && row >= first && row < end) cells[pass][i] = load<Chunk>(from);
        from += PASS_ROWS * place.src_pitch_bytes;
      }
    }

    u32* to = shared.words + across * PITCH_WORDS + top / CELL_ROWS * ELEMENT_WORDS;
#pragma unroll
    for (int pass = 0; pass < PASSES; ++pass) {
      if ((pass + 1) * PASS_ROWS > LOADED_ROWS && pass * PASS_ROWS + top >= LOADED_ROWS) break;
      if constexpr (SHIFTED) {
#pragma unroll
        for (int i = 0; i < CELL_ROWS; ++i) {
          cells[pass][i] = shift_from_neighbour(cells[pass][i], shifts[i]);
        }
      }
      put_cell(cells[pass], to + pass * PASS_ROWS * ELEMENT_BYTES / 4);
    }
  }

  // `to` is the place of the cell's first element.
  static CT_DEVICE void put_cell(const Chunk (&cell)[CELL_ROWS], u32* to) {
#pragma unroll
    for (int word = 0; word < CHUNK_WORDS; ++word) {
      u32 square[CELL_ROWS];
#pragma unroll
      for (int i = 0; i < CELL_ROWS; ++i) square[i] = cell[i].words[word];
      transpose_words(square);
#pragma unroll
      for (int i = 0; i < CELL_ROWS; ++i) {
        to[row_offset(word / ELEMENT_WORDS * CELL_ROWS + i) + word % ELEMENT_WORDS] = square[i];
      }
    }
  }

  static CT_DEVICE void load_bytes(const Place& place, int row, Shared& shared) {
    static_assert(LOADED_BYTES <= THREADS, "one thread takes each byte");
    const int byte = threadIdx.x;
    if (byte < place.own_cols() * ELEMENT_BYTES) {
      shared.row_bytes(byte / ELEMENT_BYTES)[row * ELEMENT_BYTES + byte % ELEMENT_BYTES] =
          load<u8>(place.src + row * place.src_pitch_bytes + byte);
    }
  }

  // Stores the chunks of each window that lie wholly within its row.
  static CT_DEVICE void store_chunks(const Place& place, Shared& shared) {
    const int along = threadIdx.x % WINDOW_CHUNKS * CHUNK_BYTES;
    const int first_col = threadIdx.x / WINDOW_CHUNKS;
    const int start = place.at_top ? 0 : -HALO_BYTES;
    const int last = place.rows * ELEMENT_BYTES - CHUNK_BYTES;
    u8* row = place.dst + first_col * place.dst_pitch_bytes;
    const u32* shared_row = shared.row(first_col);
#pragma unroll
    for (int pass = 0; pass < LOADED_COLS / COLS_PER_STORE; ++pass) {
      const int col = first_col + pass * COLS_PER_STORE;
      const int offset = along - (SKEWED ? misalignment(row, SECTOR_BYTES) : 0);
      if (col < place.own_cols() && offset >= start && offset <= last) {
        const u32* from = shared_row + u32(HALO_BYTES + offset) / 4;
        store(row + offset, SKEWED ? funnel(from, offset) : Chunk{from[0], from[1], from[2], from[3]});
      }
      row += COLS_PER_STORE * place.dst_pitch_bytes;
      shared_row += row_offset(COLS_PER_STORE);
    }
  }

  // Stores, byte by byte, the chunks that a row's start or end cuts short.
  static CT_DEVICE void store_row_ends(const Place& place, Shared& shared) {
    const int end = place.rows * ELEMENT_BYTES;
    const bool starts = SKEWED && place.at_top;
    const bool ends = place.at_bottom() && (SKEWED || end % CHUNK_BYTES != 0);
    if (!starts && !ends) return;

    const int start = place.at_top ? 0 : -HALO_BYTES;
    const int byte = threadIdx.x % CHUNK_BYTES;
#pragma unroll 1
    for (int col = threadIdx.x / CHUNK_BYTES; col < place.own_cols(); col += THREADS / CHUNK_BYTES) {
      u8* row = place.dst + col * place.dst_pitch_bytes;
      const u8* from = shared.row_bytes(col) + HALO_BYTES;
      const int skew = misalignment(row, SECTOR_BYTES);

      const int in_first = byte - skew % CHUNK_BYTES;
      if (starts && skew % CHUNK_BYTES != 0 && in_first >= 0 && in_first < end) {
        store(row + in_first, from[in_first]);
      }
      const int in_last = end - misalignment(row + end, CHUNK_BYTES) + byte;
      const bool in_window = in_last >= -skew && in_last < WINDOW_BYTES - skew;
      if (ends && in_window && in_last >= start && in_last < end) {
        store(row + in_last, from[in_last]);
      }
    }
  }
};

}  // namespace cornerturn

// The tile kernel with a conversion. It loads and turns a tile of the source's type, as tile.cuh
// pictures. Windows, skews and the halo's height are then reckoned in the destination's type.
//
//   shared, a row for each column          destination rows
//   | halo | a0 a0 b0 b0 c0 c0 ... |  -->  [|A0 B0 C0 ...|=======]
//   | halo | a1 a1 b1 b1 c1 c1 ... |         [A1 B1|C1 ...======|===]
#pragma once

#include "converter.cuh"
#include "tile.cuh"

namespace cornerturn {

// The planner also ensures that the destination's numbers are aligned to their width.
template <class C, int FROM_BYTES, int TILE_ROWS, int TILE_COLS, int BLOCK_THREADS, Fit FIT>
struct ConvertTile {
  static constexpr int THREADS = BLOCK_THREADS;
  using Plain = Tile<8 * FROM_BYTES, TILE_ROWS, TILE_COLS, 1, THREADS, FIT, 8 * C::TO_BYTES>;
  using T = typename Plain::T;
  using View = typename T::View;
  using Params = Converting<Launch>;

  // The table has an entry for each loaded row if those are the channels, and else for each column.
  static constexpr int ENTRIES = T::LOADED_ROWS > T::COLS ? T::LOADED_ROWS : T::COLS;
  static_assert(ENTRIES <= THREADS, "a thread fills each entry");

  struct Shared {
    typename T::Shared tile;
    FactorTable<typename C::W, ENTRIES> table;
  };

  static CT_DEVICE void run(const Params& params, Shared& shared) {
    const TilePlace place = Plain::place(params.plain);
    Plain::load(place, [&](typename Plain::Move&& move) {
      tabulate(params, place, shared);
      move.finish(shared.tile, [&](const View& view) {
        store_vectors(params, view, shared);
        store_row_ends(params, view, shared);
      });
    });
  }

  static CT_DEVICE void tabulate(const Params& params, const TilePlace& place, Shared& shared) {
    if (threadIdx.x >= ENTRIES) return;
    const i64 row = i64(place.row) * T::ROWS - T::HALO_ROWS + threadIdx.x;
    const i64 col = i64(place.col) * T::COLS + threadIdx.x;
    const u64 channel = params.channels.coordinate(row, col, place.matrix_index);
    if (channel >= params.channels.len.value) return;
    shared.table[threadIdx.x] =
        Factors<typename C::W>::of(params.conversion, C::IS_COMPLEX, channel);
  }

  // Converts COUNT numbers of a column, and stores them `offset` bytes after its window's start.
  template <int COUNT>
  static CT_DEVICE void convert(const Params& params, Shared& shared, u32 col, u8* row,
                                int offset) {
    const u32 first = u32(T::HALO_ROWS * C::TO_BYTES + offset) / C::TO_BYTES;
    const u32 byte = first * FROM_BYTES;
    const u32* from = shared.tile.row(col) + byte / 4;
    constexpr bool IS_ON_DWORD = FROM_BYTES >= 4 || (!T::SKEWED && COUNT * FROM_BYTES >= 4);
    NumberBits<FROM_BYTES / C::PARTS, COUNT * C::PARTS> bits;
    fill(bits.dwords, [&](int i) {
      return IS_ON_DWORD ? from[i] : __funnelshift_r(from[i], from[i + 1], 8 * byte);
    });
    typename C::W values[COUNT * C::PARTS];
    C::read(params.conversion, bits, values);
    const bool by_row = params.channels.axis == Channels::ROWS;
    C::write(params.conversion, row + offset, values, by_row,
             [&](int i) { return shared.table[by_row ? first + i : col]; });
  }

  // Stores the vectors of each window that lie wholly within its row.
  static CT_DEVICE void store_vectors(const Params& params, const View& view, Shared& shared) {
    // The wider the source, the further apart the threads of one row read, and the fewer banks they
    // reach. So a warp then takes less of each row, and more rows.
    constexpr u32 WINDOW_VECTORS = T::DST_WINDOW_BYTES / VECTOR_BYTES;
    constexpr u32 RATIO = FROM_BYTES / C::TO_BYTES;
    constexpr u32 LANES = at_most(WINDOW_VECTORS, RATIO >= 4 ? 4 : RATIO == 2 ? 8 : 16);
    constexpr u32 WARPS_ALONG = WINDOW_VECTORS / LANES, ROUND_COLS = THREADS / WINDOW_VECTORS;
    const u32 warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    const int along = (warp % WARPS_ALONG * LANES + lane % LANES) * VECTOR_BYTES;
    int col = warp / WARPS_ALONG * (WARP / LANES) + lane / LANES;

    const int start = view.at_top ? 0 : -SECTOR_BYTES;
    const int last = view.rows * C::TO_BYTES - VECTOR_BYTES;
    u8* row = view.dst + col * view.dst_pitch_bytes;
#pragma unroll 1
    for (; col < view.cols; col += ROUND_COLS, row += ROUND_COLS * view.dst_pitch_bytes) {
      const int offset = along - view.skew(row);
      if (offset < start || offset > last) continue;
      convert<C::VECTOR_NUMBERS>(params, shared, col, row, offset);
    }
  }

  // Stores the partial vectors at the start and the end of each row, with a thread for each number.
  static CT_DEVICE void store_row_ends(const Params& params, const View& view, Shared& shared) {
    constexpr u32 NUMBERS = C::VECTOR_NUMBERS;
    const int end = view.rows * C::TO_BYTES;
    const bool starts = T::SKEWED && view.at_top;
    const bool ends = view.at_bottom() && (T::SKEWED || end % VECTOR_BYTES != 0);
    if constexpr (NUMBERS > 1) {
#pragma unroll 1
      for (int is_end = !starts; is_end <= int(ends); ++is_end) {
#pragma unroll 1
        for (int col = threadIdx.x / NUMBERS; col < view.cols; col += THREADS / NUMBERS) {
          u8* row = view.dst + col * view.dst_pitch_bytes;
          const int edge = is_end ? end : 0, within = misalignment(row + edge, VECTOR_BYTES);
          const int offset = edge - within + threadIdx.x % NUMBERS * C::TO_BYTES;
          const bool in_window = u32(offset + view.skew(row)) < T::DST_WINDOW_BYTES;
          if (within == 0 || !in_window || offset >= end || (view.at_top && offset < 0)) continue;
          convert<1>(params, shared, col, row, offset);
        }
      }
    }
  }
};

}  // namespace cornerturn

// The strip kernel for a tall packed matrix: from many short rows to a few long ones.
// packed_strip_shape.cuh shows how the short rows lie in shared memory.
//
//   source, one run          destination rows, a dword for each lane
//   abc abc abc ...   -->    | halo |  window, stored by one warp  |
//                                            | halo |  the next window ...
//
// Each lane gathers a micro-tile from shared memory and turns it, which gives it one dword of each
// of a few destination rows. A warp thus makes a window of each of those rows. If rows start within
// sectors, the first lanes are a halo, and each row's window is moved left to a sector boundary, as
// in tile.cuh.
#pragma once

#include "memory.cuh"
#include "packed_strip_shape.cuh"

namespace cornerturn {

// The planner ensures that the source's pitch is positive, and that shared memory has room for
// whole bursts. A burst is the BURST loads that a thread issues after one test of the strip's end.
template <int BITS, int BLOCK_THREADS, int LOADED_DWORDS, int SHARED_DWORDS, int BURST>
struct TallStrip : StripShape<BITS, 1, BLOCK_THREADS, SHARED_DWORDS> {
  using S = StripShape<BITS, 1, BLOCK_THREADS, SHARED_DWORDS>;
  using Groups = typename S::Groups;
  using Shared = typename S::Shared;

  // Where this block's strip is.
  struct View {
    Matrix matrix;
    Groups groups;
    i64 left_dwords;
    int window_dwords;
    int windows;
    int end_bytes;  // From the strip's left to the end of a destination row, or of the strip.

    CT_DEVICE int halo_dwords() const { return WARP - window_dwords; }
    CT_DEVICE int micro_tiles_down() const { return S::row_bytes(matrix.cols.len, matrix.packing); }
  };

  // A block's first coordinate is its strip. The next two axes of the grid only carry sizes: the
  // windows in a strip, and the dwords in a window.
  static CT_DEVICE void run(const Launch& launch, Shared& shared) {
    u32 index = blockIdx.x;
    const int windows = launch.grid[1].value, window_dwords = launch.grid[2].value;
    const i64 left_dwords = i64(launch.grid[0].take_coordinate(index)) * (windows * window_dwords);
    const Matrix matrix = launch.take_matrix(index);
    const View view = {matrix,
                       {int(matrix.rows.src_stride_bytes), matrix.packing.position_mask},
                       left_dwords,
                       window_dwords,
                       windows,
                       at_most(S::row_bytes(matrix.rows.len, matrix.packing) - 4 * left_dwords,
                               4 * windows * window_dwords + 4)};

    load_run(view, shared);
    __syncthreads();
    // A warp keeps to the same destination rows, so that it works out their alignments once. If
    // there are more warps than rows of micro-tiles, several warps share the windows of each.
    const u32 micro_tiles_down = view.micro_tiles_down();
    const SmallDivisor sharers =
        SmallDivisor::of((S::WARPS + micro_tiles_down - 1) / micro_tiles_down);
#pragma unroll 1
    for (u32 task = threadIdx.x / WARP; task < micro_tiles_down * sharers.value; task += S::WARPS) {
      const int down = sharers.divide(task);
      store_windows(view, down, task - down * sharers.value, sharers.value, shared);
    }
  }

  // Copies the strip's short rows to shared memory as aligned dwords, with zeros for what lies
  // outside the matrix.
  static CT_DEVICE void load_run(const View& view, Shared& shared) {
    const Matrix& matrix = view.matrix;
    const SmallDivisor group = SmallDivisor::of(view.groups.dwords());
    const int groups = view.windows * view.window_dwords + view.halo_dwords();
    const int count = groups * group.value, shift = misalignment(matrix.src, 4), own = threadIdx.x;
    const i64 first_bytes = (view.left_dwords - view.halo_dwords()) * (4 * group.value) - shift;
    const u8* run = matrix.src + first_bytes;
    const i64 matrix_bytes =
        (matrix.rows.len - 1) * view.groups.pitch_bytes + view.micro_tiles_down();
    const int start = -at_most(first_bytes, 0);
    const int end = at_most(matrix_bytes - first_bytes, 4 * count + 4);

    // Bounds tests cost more than the loads, so away from the matrix's ends there is one for each
    // burst.
    u32 dwords[LOADED_DWORDS] = {};
    const u8* from = run + 4 * own;
    if (start == 0 && matrix_bytes - first_bytes >= 4 * LOADED_DWORDS * S::THREADS) {
#pragma unroll
      for (int i = 0; i < LOADED_DWORDS; ++i) {
        if (i % BURST == 0 && i * S::THREADS >= count) break;
        dwords[i] = load<Dwords<1>>(from + 4 * i * S::THREADS).dwords[0];
      }
    } else {
      const int first_whole = (start + 3) / 4 - own, end_whole = (end >> 2) - own;
#pragma unroll
      for (int i = 0; i < LOADED_DWORDS; ++i) {
        const int dword = i * S::THREADS;
        if (dword >= first_whole && dword < end_whole) {
          dwords[i] = load<Dwords<1>>(from + 4 * dword).dwords[0];
        }
      }
    }
#pragma unroll
    for (int i = 0; i < LOADED_DWORDS; ++i) {
      if (i % BURST == 0 && i * S::THREADS >= count) break;
      const u32 dword = own + i * S::THREADS;
      shared.dwords[dword + group.divide(dword)] = dwords[i];
    }

    const auto load_bytes = [&](int dword) {
      u32 value = 0;
#pragma unroll
      for (int byte = 0; byte < 4; ++byte) {
        const int offset = 4 * dword + byte;
        if (offset >= start && offset < end) value |= u32(load<u8>(run + offset)) << 8 * byte;
      }
      return value;
    };
    // A dword in which the matrix starts or ends was skipped above, and is loaded byte by byte.
#pragma unroll 1
    for (int side = 0; side < 2; ++side) {
      const u32 edge = side == 0 ? start : end, dword = edge / 4;
      if (edge % 4 != 0 && dword < u32(count) && dword % S::THREADS == threadIdx.x) {
        shared.dwords[dword + group.divide(dword)] = load_bytes(dword);
      }
    }
    // If the matrix starts within a dword, so does every group, whose last bytes then lie in the
    // first dword of the next. A copy of that dword goes in the spare one between them.
    if (shift == 0) return;
#pragma unroll 1
    for (int next = own + 1; next <= groups; next += S::THREADS) {
      shared.dwords[next * (group.value + 1) - 1] = load_bytes(next * group.value);
    }
  }

  // Makes and stores every `step`th window, from `first`, of the destination rows that come from
  // byte `down` of the short rows.
  static CT_DEVICE void store_windows(const View& view, int down, int first, int step,
                                      Shared& shared) {
    const Matrix& matrix = view.matrix;
    const int lane = threadIdx.x % WARP, lane_bytes = 4 * (lane - view.halo_dwords());
    u8* rows[S::MICRO_TILE_ROWS];
    int shifts[S::MICRO_TILE_ROWS];
    bool is_stored[S::MICRO_TILE_ROWS];
#pragma unroll
    for (int i = 0; i < S::MICRO_TILE_ROWS; ++i) {
      const u32 col = (down * S::MICRO_TILE_ROWS + i) ^ matrix.packing.position_mask;
      u8* row = matrix.dst + col * matrix.cols.dst_stride_bytes + 4 * view.left_dwords;
      const int skew = misalignment(row, SECTOR_BYTES);
      shifts[i] = -skew & 3;
      rows[i] = row + (lane_bytes + shifts[i]);
      is_stored[i] = col < u32(matrix.cols.len) &&
                     u32(lane_bytes + shifts[i] + skew) < u32(4 * view.window_dwords);
    }
    const int start = view.left_dwords == 0 ? 0 : -SECTOR_BYTES;

#pragma unroll 1
    for (int window = first; window < view.windows; window += step) {
      const u32 dword = window * view.window_dwords;
      const int left = 4 * dword - 4 * view.halo_dwords();
      if (left >= view.end_bytes) return;
      u8* from[S::MICRO_TILE_COLS];
      view.groups.find_rows(shared.bytes() + misalignment(matrix.src, 4) + down, dword + lane,
                            from);
      typename S::MicroTile micro_tile;
#pragma unroll
      for (int i = 0; i < S::MICRO_TILE_ROWS; ++i) {
        const auto byte = [&](int b) { return *from[b * S::MICRO_TILE_ROWS + i]; };
        micro_tile[i] = {__byte_perm(__byte_perm(byte(0), byte(1), 0x40),
                                     __byte_perm(byte(2), byte(3), 0x40), 0x5410)};
      }
      turn_squares<BITS>(micro_tile);
      if (view.halo_dwords() > 0) {
#pragma unroll
        for (int i = 0; i < S::MICRO_TILE_ROWS; ++i) {
          micro_tile[i] = shift_from_neighbour<1>(micro_tile[i], shifts[i]);
        }
      }

      if (left >= start && left + 4 * WARP <= view.end_bytes) {
#pragma unroll
        for (int i = 0; i < S::MICRO_TILE_ROWS; ++i) {
          if (is_stored[i]) store(rows[i] + 4 * dword, micro_tile[i].dwords[0]);
        }
        continue;
      }
#pragma unroll
      for (int i = 0; i < S::MICRO_TILE_ROWS; ++i) {
        const int offset = left + 4 * lane + shifts[i];
        if (is_stored[i]) {
          store_within(rows[i] + 4 * dword, micro_tile[i].dwords[0], start - offset,
                       view.end_bytes - offset);
        }
      }
    }
  }

  // Stores those bytes of a dword that are from `start` up to `end`.
  static CT_DEVICE void store_within(u8* to, u32 dword, int start, int end) {
    if (start <= 0 && end >= 4) return store(to, dword);
#pragma unroll 1
    for (int byte = start < 0 ? 0 : start; byte < at_most(end, 4); ++byte) {
      store(to + byte, u8(dword >> 8 * byte));
    }
  }
};

}  // namespace cornerturn

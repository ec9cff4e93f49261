// The kernel for small packed matrices, and for any that suit no strip or tile. Each block moves
// one box: as many whole matrices as shared memory holds, or else a rectangle of one.
//
//   source, one run             shared: the source's image    shared: the destination's image
//   | matrix 0 | matrix 1 | ...  -->   a b | e f | ...   -->   a c | e g | ...   -->   one run
//                                      c d | g h | ...         b d | f h | ...
//
// Each letter is a square whose rows are one unit: a byte, two or four, whichever is the widest
// that all rows are aligned to. So a matrix may have any size and start anywhere, and yet device
// memory sees only aligned vectors. Squares narrower than a dword are turned several at a time,
// side by side in the same registers.
//
// The rows that a warp reads at once are often in the same bank. So each task has a swizzle, which
// it XORs into the number of every row that it reads or writes, and which the turn allows for at no
// cost. The planner picks the swizzle and the order of the tasks.
//
// A tall matrix goes in boxes of whole rows. If its destination rows start within sectors, those
// boxes overlap by a halo, as tiles do, so that no two of them write the same sector.
//
// A box of whole matrices can be stored where it was loaded, so this also works in place.
#pragma once

#include "packed_box_copy.cuh"
#include "registers.cuh"
#include "shared_bytes.cuh"

namespace cornerturn {

// The planner ensures that a box starts on a word of the rows of both buffers, and that a task's
// step is whole words if the position mask reorders the units of a word.
template <int BITS, class Unit, int BLOCK_THREADS, int LOADS, int SHARED_BYTES>
struct PackedBoxes {
  static constexpr int THREADS = BLOCK_THREADS;
  static constexpr u32 UNIT_BITS = 8 * sizeof(Unit);
  static constexpr u32 SIDE = UNIT_BITS / BITS;
  static constexpr u32 SQUARES = 32 / UNIT_BITS;
  static_assert(SHARED_BYTES <= 1 << 16, "tasks and units are divided with divide_small");

  using Params = PackedBoxLaunch;
  using Shared = SharedBytes<SHARED_BYTES>;

  // This block's box: its elements and matrices along each axis, and where its images start.
  struct View {
    u32 extents[BOX_AXES];
    u32 src;
    u32 dst;
    u32 position_mask;
  };

  // This block's box along one axis.
  struct Extent {
    u32 len;
    bool is_first = true;
    bool is_last = true;
  };

  // A block's coordinates are its box down a matrix, across it, and through the batch's first axis.
  static CT_DEVICE void run(const Params& params, Shared& shared) {
    const Launch& launch = params.launch;
    const PackedBoxShape& box = params.box;
    u32 index = blockIdx.x;
    i64 src_bytes = 0, dst_bytes = 0;
    const auto take_box = [&](BoxAxis axis) {
      const u32 coordinate = launch.grid[axis].take_coordinate(index);
      const BoxSteps& steps = box.steps[axis];
      src_bytes += coordinate * steps.src_bytes, dst_bytes += coordinate * steps.dst_bytes;
      const bool is_last = coordinate + 1 == u32(launch.grid[axis].value);
      return Extent{is_last ? steps.last_extent : steps.extent, coordinate == 0, is_last};
    };
    Extent down = {box.steps[DOWN].extent}, across = {box.steps[ACROSS].extent};
    if (u32(launch.grid[DOWN].value | launch.grid[ACROSS].value) > 1) {
      down = take_box(DOWN);
      across = take_box(ACROSS);
    }
    const u32 rows = down.len, cols = across.len, matrices = take_box(THROUGH).len;
    const Matrix matrix = launch.take_matrix(index);

    const u32 word_mask = matrix.packing.word_mask;
    const auto row_bytes = [&](u32 count) { return ((count + word_mask) & ~word_mask) * BITS / 8; };
    const BoxRows<const u8, Unit, THREADS> src = {box.src, matrix.src + src_bytes, row_bytes(cols),
                                                  rows, matrices};
    const BoxRows<u8, Unit, THREADS> dst = {box.dst, matrix.dst + dst_bytes, row_bytes(rows), cols,
                                            matrices};

    // The padding of a word wider than a unit can have units that no square writes.
    if (word_mask >= SIDE && (rows & word_mask) != 0) {
      Vector* vectors = reinterpret_cast<Vector*>(shared.bytes);
#pragma unroll 1
      for (u32 i = threadIdx.x; i < box.src.shared_start_bytes / VECTOR_BYTES; i += THREADS) {
        vectors[i] = {};
      }
    }
    src.template load_to<LOADS>(shared.bytes);
    __syncthreads();
    const View view = {{rows, cols, matrices},
                       shared.address() + src.shared_bytes(),
                       shared.address() + dst.shared_bytes(),
                       matrix.packing.position_mask};
#pragma unroll 1
    for (u32 task = threadIdx.x; task < box.tasks.count; task += THREADS) {
      turn(box, view, task, shared);
    }
    __syncthreads();
    dst.store_from(shared.bytes, box.has_halo && !down.is_first, box.has_halo && !down.is_last);
  }

  // Where a task is along one axis.
  struct Place {
    u32 square;  // Its first.
    u32 steps;   // How many it then takes along this axis.
    int room;    // From its first square to the end of the box, or 0 if the task is beyond that.
  };

  template <BoxAxis AXIS>
  static CT_DEVICE Place place(const Tasks& tasks, const View& view, u32 task) {
    constexpr u32 LEN = AXIS == THROUGH ? 1 : SIDE;
    const u32 whole = view.extents[AXIS] / LEN, periods = tasks.periods[AXIS].divide(task);
    u32 square = periods - tasks.lens[AXIS].divide(periods) * tasks.lens[AXIS].value, steps = 0;
    if (SQUARES > 1 && tasks.walked_axis == AXIS) {
      if (square == tasks.step.value) {
        square = whole;
      } else if (square < whole) {
        steps = tasks.step.divide(whole - 1 - square);
      } else {
        return {};
      }
    }
    return {square, steps, int(view.extents[AXIS] - square * LEN)};
  }

  // The bits that hold the first `count` elements of each unit of a dword. Those are some whole
  // words, and then the highest elements of the next if the order is MSB-first.
  static CT_DEVICE u32 bits_of_first(u32 count, u32 position_mask) {
    const auto lowest = [](u32 elements) { return (1u << elements * BITS) - 1; };
    const u32 mask = position_mask % SIDE, rest = count & mask, whole = count - rest;
    const u32 in_next = rest > 0 ? lowest(rest) << (whole + mask + 1 - rest) * BITS : 0;
    return (lowest(whole) | in_next) * (~0u / Unit(~0u));
  }

  // Turns the squares of one task, from the source's image into the destination's.
  static CT_DEVICE void turn(const PackedBoxShape& box, const View& view, u32 task,
                             Shared& shared) {
    const Place down = place<DOWN>(box.tasks, view, task);
    const Place across = place<ACROSS>(box.tasks, view, task);
    const Place through = place<THROUGH>(box.tasks, view, task);
    if (down.room <= 0 || across.room <= 0 || through.room <= 0) return;

    // The position mask's high bits choose the unit within a word, and its low ones the row.
    const auto offset = [&](Image image, Place between_rows, Place along_rows) {
      return through.square * image.shared_stride_bytes +
             between_rows.square * SIDE * image.shared_pitch_bytes +
             (along_rows.square ^ view.position_mask / SIDE) * u32(sizeof(Unit));
    };
    const u32 src = view.src + offset(box.src, down, across);
    const u32 dst = view.dst + offset(box.dst, across, down);
    const u32 swizzle = (task >> box.tasks.swizzle_shift) % SIDE;
    const u32 first_row = swizzle ^ view.position_mask % SIDE;
    const u32 last = down.steps + across.steps + through.steps;
    const u32 kept = down.room < int(SIDE) ? bits_of_first(down.room, view.position_mask) : ~0u;

#pragma unroll 1
    for (u32 first = 0; first <= last; first += SQUARES) {
      // Past the task's end, its last square is turned again, which spares each access a test.
      const auto square = [&](u32 j) { return first + j < last ? first + j : last; };
      u32 dwords[SIDE];
#pragma unroll
      for (u32 i = 0; i < SIDE; ++i) {
        // Below the matrix, its last row is read again, and then cleared from the result.
        const int row = first_row ^ i, last_row = down.room - 1;
        const u32 from = src + (row < last_row ? row : last_row) * box.src.shared_pitch_bytes;
        u32 units[SQUARES];
#pragma unroll
        for (u32 j = 0; j < SQUARES; ++j) {
          units[j] = shared.template read<Unit>(from + square(j) * box.src.step_bytes);
        }
        dwords[i] = join_units(units);
      }
      turn_swizzled<BITS>(dwords, swizzle);
#pragma unroll
      for (u32 i = 0; i < SIDE; ++i) {
        const int row = first_row ^ i;
        const u32 to = dst + row * box.dst.shared_pitch_bytes;
#pragma unroll
        for (u32 j = 0; j < SQUARES; ++j) {
          shared.template write_if<Unit>(row < across.room, to + square(j) * box.dst.step_bytes,
                                         (dwords[i] & kept) >> j * UNIT_BITS);
        }
      }
    }
  }
};

}  // namespace cornerturn

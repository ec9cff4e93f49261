// The shape of a packed box, which src/launch/params/packed_box.rs mirrors. packed_boxes.cuh has
// the picture.
#pragma once

#include "launch.cuh"
#include "small_divisor.cuh"

namespace cornerturn {

// The axes of a packed box: down the source's rows, across its columns, and through the batch.
enum BoxAxis { DOWN, ACROSS, THROUGH, BOX_AXES };

// How one axis is divided among boxes.
struct BoxSteps {
  i64 src_bytes;  // From one box to the next.
  i64 dst_bytes;
  u32 extent;
  u32 last_extent;
};

// The pieces in which a box's rows are copied between a buffer and their image in shared memory.
enum class Pieces : u32 {
  Run,    // All of them at once, in vectors. The image is a copy of the run, gaps and all.
  Rows,   // Each row in vectors. Only a box that has part of each destination row does this.
  Units,  // A unit at a time. The image has no gaps.
};

// How a box's rows lie in the source or the destination, and in their image. A stride is from one
// matrix to the next. What moves in vectors lies as far into one in the image as in the buffer.
struct Image {
  i64 pitch_bytes;
  i64 stride_bytes;
  u32 shared_start_bytes;
  u32 shared_pitch_bytes;
  u32 shared_stride_bytes;
  Pieces pieces;
  u32 step_bytes;  // From one square of a task to its next.
};

// How the squares of a box are shared out. A task has a coordinate along each axis, which is
// `task / period % len`, and starts at the square with those coordinates.
//
// Tasks of squares narrower than a dword then walk along one axis, `step` squares at a time. A
// square that the matrix's edge cuts short needs other tests than the rest, so along that axis it
// has a task of its own, whose coordinate is `step`:
//
//   task of each square, with a step of 3:   0 1 2 0 1 2 0 1 | 3
struct Tasks {
  SmallDivisor periods[BOX_AXES];
  SmallDivisor lens[BOX_AXES];
  SmallDivisor step;
  u32 walked_axis;
  u32 count;
  u32 swizzle_shift;  // A task's swizzle is the low bits of `task >> swizzle_shift`.
};

struct PackedBoxShape {
  // The last is along the batch's first axis, which the launch's own batch leaves out.
  BoxSteps steps[BOX_AXES];
  Image src;
  Image dst;
  Tasks tasks;
  u32 has_halo;  // Whether boxes overlap down a matrix, by a sector of each destination row.
};

// The parameter of the kernel.
struct PackedBoxLaunch {
  PackedBoxShape box;
  Launch launch;
};

static_assert(sizeof(PackedBoxShape) == 224, "packed_box.rs must change with this file");

}  // namespace cornerturn

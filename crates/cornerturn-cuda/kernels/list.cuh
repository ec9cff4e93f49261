// The parameter of a kernel that takes many arrays in one launch, and how a block finds its own.
// src/launch/params/list.rs mirrors this file.
//
//   blocks         0 1 2 | 3 | 4 5 6 7 8 | ...
//   first_blocks   0       3   4
//   entries        a       b   c
//
// The list is in the parameter itself, so a launch needs no table in the GPU's memory and no copy,
// and a graph captures all of it. A parameter has at most 4 KiB.
#pragma once

#include "types.cuh"

namespace cornerturn {

constexpr int MOST_PARAMETER_BYTES = 4096;

template <class Entry>
struct List {
  // It is even, so that no padding comes before the entries.
  static constexpr int CAPACITY = MOST_PARAMETER_BYTES / (sizeof(Entry) + 4) / 2 * 2;

  u32 first_blocks[CAPACITY];  // Those past the last entry are above any block.
  Entry entries[CAPACITY];

  // Returns the entry that has this block, and leaves the block's number within it. The search has
  // no branches, and all threads read the same words, which the constant cache broadcasts.
  CT_DEVICE Entry find(u32& block) const {
    int index = 0;
#pragma unroll
    for (int len = CAPACITY; len > 1; len -= len / 2) {
      if (first_blocks[index + len / 2] <= block) index += len / 2;
    }
    block -= first_blocks[index];
    return entries[index];
  }
};

}  // namespace cornerturn

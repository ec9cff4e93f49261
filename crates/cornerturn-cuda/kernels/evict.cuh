// For benchmarks: reads a buffer, so that L2 holds nothing else and has nothing to write back.
//
//   | thread 0 | thread 1 | thread 2 | ...     a vector each
#pragma once

#include "launch.cuh"
#include "memory.cuh"

namespace cornerturn {

template <int BLOCK_THREADS>
struct Evict {
  static constexpr int THREADS = BLOCK_THREADS;
  using Params = Launch;
  using Shared = NoShared;

  // The buffer holds zeros, so the store never happens. It keeps the load from being dropped.
  static CT_DEVICE void run(const Launch& launch, Shared&) {
    const u64 offset = (u64(blockIdx.x) * THREADS + threadIdx.x) * VECTOR_BYTES;
    const Vector vector = load<Vector>(launch.first.src + offset);
    if (vector.dwords[0] | vector.dwords[1] | vector.dwords[2] | vector.dwords[3]) {
      store(launch.first.dst + offset, vector);
    }
  }
};

}  // namespace cornerturn

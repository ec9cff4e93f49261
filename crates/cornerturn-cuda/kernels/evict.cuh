// For benchmarks: reads a buffer, so that L2 holds nothing else and has nothing to write back.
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
    const u64 offset = (u64(blockIdx.x) * THREADS + threadIdx.x) * CHUNK_BYTES;
    const Chunk chunk = load<Chunk>(launch.first.src + offset);
    if (chunk.words[0] | chunk.words[1] | chunk.words[2] | chunk.words[3]) {
      store(launch.first.dst + offset, chunk);
    }
  }
};

}  // namespace cornerturn

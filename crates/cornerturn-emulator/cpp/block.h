// Runs a kernel on the CPU, one block at a time. The driver's lock lets only one kernel run.
#pragma once

#include <cstddef>
#include <cstdint>

namespace emulator {

struct Kernel {
  const char* name;
  unsigned threads;
  size_t param_bytes;
  size_t shared_bytes;
  void (*run)(const void* param, void* shared);
};

// The kernel with this entry point, or null.
const Kernel* find_kernel(const char* name);

struct Index {
  unsigned x;
};
extern Index thread_index, block_index;

// Runs every block of a grid, and returns what one did wrong, or null. `skipped_barrier` is the
// "file:line" of a barrier to leave out, or empty.
const char* run_grid(const Kernel& kernel, const void* param, unsigned blocks,
                     const char* skipped_barrier);

// What a running thread can do: CUDA's built-ins, and the counters of kernels/memory.cuh.
constexpr unsigned ALL_THREADS = ~0u;
void barrier(const char* site, unsigned first_threads);
uint32_t shuffle_down(uint32_t value, unsigned distance);
uint32_t ballot(bool vote);
uint32_t take_ticket(uint32_t* counter);
void count_loaded(uint32_t* counter);
void await_count(const uint32_t* counter, uint32_t count);
[[noreturn]] void fault(const char* why);

// Whether the running block waits for one that has not run yet. Its stores are then dropped, and it
// runs again later.
extern bool is_deferred;
// Whether it has counted itself as done with its loads.
extern bool is_done_loading;

}  // namespace emulator

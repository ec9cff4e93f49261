// Runs one block of a kernel on the CPU. The driver's lock lets only one run at a time.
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

// Runs a block to its end, and returns what it did wrong, or null.
const char* run_block(const Kernel& kernel, const void* param, unsigned block, int skipped_barrier);

// What a running thread can do.
void barrier(int line);
uint32_t shuffle_down(uint32_t value, unsigned distance);
[[noreturn]] void fault(const char* why);

// Whether these bytes lie within one allocation.
bool is_allocated(const void* start, size_t bytes);

}  // namespace emulator

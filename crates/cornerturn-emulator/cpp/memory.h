// The emulated GPU's memory, and the accesses to it.
#pragma once

#include <cstddef>

#include "order.h"

namespace emulator {

extern const size_t memory_bytes;

// What a kernel or a copy does to some memory.
enum class Use { Read, Write };

// The allocation that the running work last read, and that which it last wrote. Kernels make
// millions of accesses, and nearly all are to these.
struct Extent {
  uintptr_t start, end;
};
inline Extent last_touched[2];

bool touch_another(uintptr_t start, uintptr_t end, Use use);

// Notes an access by the work that is running. Returns whether all the bytes are device memory.
inline bool touch(const void* address, size_t bytes, Use use) {
  const uintptr_t start = reinterpret_cast<uintptr_t>(address), end = start + bytes;
  const Extent& last = last_touched[int(use)];
  return (last.start <= start && start < end && end <= last.end) || touch_another(start, end, use);
}

// Ends that work, which was `step` and came after `before`. Returns whether it was ordered after
// every earlier use of an allocation that conflicts with its own.
bool finish_step(const Step& step, const Clock& before);

}  // namespace emulator

// The emulated GPU's memory, and the accesses to it.
#pragma once

#include <cstddef>

#include "order.h"

namespace emulator {

extern const size_t memory_bytes;

// What a kernel or a copy does to some memory.
enum class Use { Read, Write };

// Notes an access by the work that is running. Returns whether all the bytes are device memory.
bool touch(const void* start, size_t bytes, Use use);

// Ends that work, which was `step` and came after `before`. Returns whether it was ordered after
// every earlier use of an allocation that conflicts with its own.
bool finish_step(const Step& step, const Clock& before);

}  // namespace emulator

// Queueing work on an emulated stream.
#pragma once

#include "capture.h"

namespace emulator {

// Runs `work` as the stream's next step, or adds it to the graph that is capturing the stream.
Result queue(void* stream, Work work);

}  // namespace emulator

// The captures of streams into graphs that are going on, and the calls that break them.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <set>
#include <thread>
#include <vector>

#include "call.h"

namespace emulator {

// A kernel, a copy or a fill, ready to run.
using Work = std::function<Result()>;

// The indices of the nodes of a graph that something comes after.
using Nodes = std::set<size_t>;

struct Node {
  Work work;
  Nodes after;
};

using Graph = std::vector<Node>;

enum CaptureMode { GLOBAL = 0, THREAD_LOCAL = 1, RELAXED = 2 };

struct Capture {
  uint64_t id;
  int mode;
  std::thread::id thread;
  Graph graph = {};
  bool is_broken = false;
};

inline std::set<std::shared_ptr<Capture>> captures;
inline thread_local int thread_capture_mode = GLOBAL;

// For the calls that CUDA calls potentially unsafe: allocating, freeing and waiting. Breaks the
// captures that forbid such a call from this thread, and returns whether there were any.
inline bool breaks_a_capture() {
  bool any = false;
  for (const auto& capture : captures) {
    const bool forbids = capture->thread == std::this_thread::get_id()
                             ? capture->mode != RELAXED && thread_capture_mode != RELAXED
                             : capture->mode == GLOBAL && thread_capture_mode == GLOBAL;
    if (forbids) capture->is_broken = any = true;
  }
  return any;
}

}  // namespace emulator

#define ENTER_UNSAFE_FOR_CAPTURE \
  ENTER_CONTEXT;                 \
  if (emulator::breaks_a_capture()) return emulator::CAPTURE_UNSUPPORTED

// Runs the blocks of a grid, with one fiber for each thread of a block.
//
// Each warp runs as far as it can before the next starts, which is the schedule most likely to
// expose a missing barrier. Fibers are made with ucontext but switched with _longjmp, which makes
// no system call.
//
// Blocks run from last to first, which is the order most likely to expose a missing wait. A block
// that does wait for another cannot be suspended, because the fibers are reused. So it runs to its
// end with its stores dropped and its counts undone, and runs again after all the earlier blocks.
#include "block.h"

#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>

namespace emulator {

Index thread_index, block_index;
bool is_deferred, is_done_loading;

namespace {

constexpr unsigned WARP = 32, MAX_THREADS = 1024;
constexpr size_t STACK_BYTES = 33 << 10, MAX_SHARED_BYTES = 48 << 10, GUARD_BYTES = 1024;
constexpr unsigned char POISON = 0xDB;

// Why a fiber has handed control back.
enum class Stop { Shuffle, Barrier, End };

struct Fiber {
  jmp_buf resume;
  bool started;
  Stop stop;
  const char* barrier_site;
  unsigned barrier_threads;
  uint32_t offered, received, votes;  // The operand and the results of a shuffle or a ballot.
  unsigned distance;
  alignas(16) char stack[STACK_BYTES];
};

Fiber fibers[MAX_THREADS];
jmp_buf scheduler;
alignas(16) unsigned char shared_memory[GUARD_BYTES + MAX_SHARED_BYTES + GUARD_BYTES];

const Kernel* running;
const void* running_param;
const char* skipped_site;
unsigned finished_blocks;
std::vector<uint32_t*> counted;  // The counters to which the running block has added.
const char* fault_reason;

__attribute__((noinline)) void pause(Stop stop) {
  Fiber& self = fibers[thread_index.x];
  self.stop = stop;
  if (!_setjmp(self.resume)) _longjmp(scheduler, 1);
}

// A fiber outlives its block, and runs the same thread of the next one.
void fiber_main() {
  for (;;) {
    running->run(running_param, shared_memory + GUARD_BYTES);
    pause(Stop::End);
  }
}

__attribute__((noinline)) void resume(unsigned thread) {
  thread_index.x = thread;
  if (_setjmp(scheduler)) return;
  Fiber& fiber = fibers[thread_index.x];
  if (fiber.started) _longjmp(fiber.resume, 1);
  fiber.started = true;
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = fiber.stack;
  context.uc_stack.ss_size = STACK_BYTES;
  makecontext(&context, fiber_main, 0);
  setcontext(&context);
}

bool stopped_alike(const Fiber& a, const Fiber& b) {
  return a.stop == b.stop && (a.stop != Stop::Barrier || a.barrier_site == b.barrier_site);
}

// Runs a warp to its next barrier or its end.
void run_warp(unsigned first) {
  Fiber* warp = fibers + first;
  for (;;) {
    for (unsigned lane = 0; lane < WARP && !fault_reason; ++lane) resume(first + lane);
    if (fault_reason) return;
    if (!std::all_of(warp, warp + WARP, [&](Fiber& lane) { return stopped_alike(lane, *warp); })) {
      fault_reason = "part of a warp missed a shuffle or a barrier";
      return;
    }
    if (warp->stop != Stop::Shuffle) return;
    uint32_t votes = 0;
    for (unsigned lane = 0; lane < WARP; ++lane) votes |= uint32_t(warp[lane].offered != 0) << lane;
    for (unsigned lane = 0; lane < WARP; ++lane) {
      warp[lane].votes = votes;
      const unsigned from = lane + warp[lane].distance;
      warp[lane].received = warp[from < WARP ? from : lane].offered;
    }
  }
}

bool is_poison(const unsigned char* start) {
  return std::all_of(start, start + GUARD_BYTES, [](unsigned char byte) { return byte == POISON; });
}

void run_block(const Kernel& kernel, unsigned block) {
  is_deferred = is_done_loading = false;
  counted.clear();
  block_index.x = block;
  std::memset(shared_memory, POISON, kernel.shared_bytes + 2 * GUARD_BYTES);

  unsigned order[MAX_THREADS / WARP];
  const unsigned warps = kernel.threads / WARP;
  std::iota(order, order + warps, 0);
  std::minstd_rand random(block + 1);
  // The threads after these have ended, as they may if the others' barrier leaves them out.
  unsigned live_threads = kernel.threads;
  do {
    std::shuffle(order, order + warps, random);
    for (unsigned i = 0; i < warps && !fault_reason; ++i) {
      if (order[i] * WARP < live_threads) run_warp(order[i] * WARP);
    }
    const unsigned waiting = fibers[0].stop == Stop::Barrier ? fibers[0].barrier_threads : 0;
    live_threads = std::min(waiting, kernel.threads);
    for (unsigned first = 0; first < kernel.threads && !fault_reason; first += WARP) {
      const Fiber& fiber = fibers[first];
      if (first < live_threads ? !stopped_alike(fiber, fibers[0]) : fiber.stop != Stop::End) {
        fault_reason = "part of a block missed a barrier";
      }
    }
  } while (!fault_reason && live_threads > 0);

  if (!is_poison(shared_memory) || !is_poison(shared_memory + GUARD_BYTES + kernel.shared_bytes)) {
    fault_reason = "a write outside shared memory";
  }
  for (uint32_t* counter : counted) *counter -= is_deferred;
  finished_blocks += !is_deferred;
}

}  // namespace

const char* run_grid(const Kernel& kernel, const void* param, unsigned blocks,
                     const char* skipped_barrier) {
  if (kernel.shared_bytes > MAX_SHARED_BYTES) return "a kernel has too much shared memory";
  running = &kernel;
  running_param = param;
  skipped_site = skipped_barrier;
  fault_reason = nullptr;
  finished_blocks = 0;

  std::vector<unsigned> deferred;
  for (unsigned block = blocks; block-- > 0 && !fault_reason;) {
    run_block(kernel, block);
    if (is_deferred) deferred.push_back(block);
  }
  for (; !deferred.empty() && !fault_reason; deferred.pop_back()) {
    run_block(kernel, deferred.back());
    if (is_deferred) fault_reason = "a block waits for one that starts after it";
  }
  if (fault_reason) {
    for (Fiber& fiber : fibers) fiber.started = false;
  }
  return fault_reason;
}

void barrier(const char* site, unsigned first_threads) {
  if (*skipped_site && std::strcmp(std::strrchr(site, '/') + 1, skipped_site) == 0) return;
  fibers[thread_index.x].barrier_site = site;
  fibers[thread_index.x].barrier_threads = first_threads;
  pause(Stop::Barrier);
}

uint32_t ballot(bool vote) {
  shuffle_down(vote, 0);
  return fibers[thread_index.x].votes;
}

uint32_t take_ticket(uint32_t* counter) {
  if (*counter != finished_blocks) fault("tickets do not start from zero");
  ++*counter, counted.push_back(counter);
  return block_index.x;
}

void count_loaded(uint32_t* counter) {
  ++*counter, counted.push_back(counter), is_done_loading = true;
}

void await_count(const uint32_t* counter, uint32_t count) {
  if (*counter > count) fault("a counter is past its count");
  is_deferred |= *counter < count;
}

uint32_t shuffle_down(uint32_t value, unsigned distance) {
  Fiber& self = fibers[thread_index.x];
  self.offered = value;
  self.distance = distance;
  pause(Stop::Shuffle);
  return self.received;
}

void fault(const char* why) {
  fault_reason = why;
  _longjmp(scheduler, 1);
}

}  // namespace emulator

// What every function of the stand-in driver does on entry, and what it notes for the tests.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <string>

namespace emulator {

enum Result {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  NO_DEVICE = 100,
  INVALID_CONTEXT = 201,
  INVALID_PTX = 218,
  NOT_FOUND = 500,
  NOT_READY = 600,
  LAUNCH_FAILED = 719,
  CAPTURE_UNSUPPORTED = 900,
  CAPTURE_INVALIDATED = 901,
  CAPTURE_UNJOINED = 904,
  CAPTURE_ISOLATION = 905,
  CAPTURED_EVENT = 907,
};

// The value of an environment variable that describes the emulated machine.
inline long long setting(const char* name, long long fallback) {
  const char* text = std::getenv(name);
  return text ? std::atoll(text) : fallback;
}

// The mirror of `Activity` in src/lib.rs.
struct Activity {
  int64_t launches;
  void* last_stream;
  int64_t waits, allocations, early_frees, live_handles, context_depth;
};

// Tests run side by side, each on a thread of its own, so each thread has its own counts and
// faults.
inline thread_local Activity activity;
inline thread_local std::string failing_call;
inline thread_local int failing_code;

// One lock guards the whole driver, so only one kernel runs at a time.
inline std::mutex driver_lock;

}  // namespace emulator

#define FAIL_IF_ASKED(name) \
  if (emulator::failing_call == name) return emulator::failing_call.clear(), emulator::failing_code

#define ENTER                                               \
  std::lock_guard<std::mutex> guard(emulator::driver_lock); \
  FAIL_IF_ASKED(__func__)

// For the functions that need a current context.
#define ENTER_CONTEXT \
  ENTER;              \
  if (emulator::activity.context_depth == 0) return emulator::INVALID_CONTEXT

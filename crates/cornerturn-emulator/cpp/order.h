// The order that CUDA promises among pieces of work.
//
// The emulator does all work as soon as it is queued, so a missing wait never changes a result.
// Instead it keeps a vector clock for each stream and event, and memory.cpp reports any two
// conflicting accesses that the clocks do not order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>

namespace emulator {

// A sequence of steps that run one after the other, such as the work of one stream.
struct Timeline {
  uint64_t queued = 0;
  uint64_t awaited = 0;  // How many of them the host has waited for.
};

struct Step {
  std::shared_ptr<Timeline> timeline;
  uint64_t number;

  bool is_awaited() const { return number <= timeline->awaited; }
};

// A set of steps that some work is sure to come after: the first few of each timeline.
class Clock {
 public:
  // Adds the next step of a timeline, and returns it.
  Step advance(const std::shared_ptr<Timeline>& timeline) {
    return {timeline, latest[timeline] = ++timeline->queued};
  }

  void merge(const Clock& other) {
    for (const auto& [timeline, number] : other.latest) {
      if (number > timeline->awaited) latest[timeline] = std::max(latest[timeline], number);
    }
  }

  bool is_after(const Step& step) const {
    const auto found = latest.find(step.timeline);
    return step.is_awaited() || (found != latest.end() && found->second >= step.number);
  }

  bool is_awaited() const {
    return std::all_of(latest.begin(), latest.end(),
                       [](const auto& entry) { return entry.second <= entry.first->awaited; });
  }

  // Notes that the host has waited for all these steps.
  void await() {
    for (const auto& [timeline, number] : latest) {
      timeline->awaited = std::max(timeline->awaited, number);
    }
    latest.clear();
  }

 private:
  std::map<std::shared_ptr<Timeline>, uint64_t> latest;
};

// All the work of every stream.
inline Clock all_work;

}  // namespace emulator

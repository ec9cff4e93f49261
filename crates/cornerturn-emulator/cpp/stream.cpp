// Streams, events and graphs. order.h says how their order is checked.
#include "stream.h"

#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "memory.h"

namespace emulator {
namespace {

constexpr unsigned NON_BLOCKING = 1;
constexpr uintptr_t LEGACY_HANDLE = 1, PER_THREAD_HANDLE = 2;

// What a stream has queued so far, or what an event has recorded of that.
struct Progress {
  Clock clock;
  // Within a capture, `nodes` takes the place of the clock.
  std::shared_ptr<Capture> capture;
  Nodes nodes;
};

struct Stream : Progress {
  // Whether it takes turns with the legacy default stream.
  bool is_blocking = true;
  std::shared_ptr<Timeline> timeline = std::make_shared<Timeline>();
};

struct Event : Progress {
  std::chrono::steady_clock::time_point time;
};

std::set<Stream*> created_streams;
Stream legacy_stream;
thread_local Stream per_thread_stream;
Clock blocking_work;  // All the work of the blocking streams.
uint64_t last_capture_id;
thread_local int64_t live_events;

Stream& find_stream(void* handle) {
  const uintptr_t number = reinterpret_cast<uintptr_t>(handle);
  if (number <= LEGACY_HANDLE) return legacy_stream;
  if (number == PER_THREAD_HANDLE) return per_thread_stream;
  if (created_streams.count(static_cast<Stream*>(handle))) return *static_cast<Stream*>(handle);
  std::fputs("emulator: a stream was used after it was destroyed\n", stderr);
  std::abort();
}

Result break_capture(Capture& capture, Result result) { return capture.is_broken = true, result; }

// Runs work as the next step of a timeline, after `clock`, which then includes it.
Result run_step(const Work& work, const std::shared_ptr<Timeline>& timeline, Clock& clock) {
  const Result result = work();
  const Clock before = clock;
  if (finish_step(clock.advance(timeline), before)) return result;
  std::fputs("emulator: nothing orders two uses of an allocation, and one writes it\n", stderr);
  return LAUNCH_FAILED;
}

// Calls `run`, with the order that CUDA keeps between the legacy stream and the blocking ones.
template <class Run>
Result run_on(Stream& stream, Run run) {
  if (stream.is_blocking) {
    stream.clock.merge(&stream == &legacy_stream ? blocking_work : legacy_stream.clock);
  }
  const Result result = run();
  if (stream.is_blocking) blocking_work.merge(stream.clock);
  all_work.merge(stream.clock);
  return result;
}

int wait_for(Clock& clock) {
  ++activity.waits;
  clock.await();
  FAIL_IF_ASKED("any wait");
  return SUCCESS;
}

}  // namespace

Result queue(void* handle, Work work) {
  Stream& stream = find_stream(handle);
  if (!stream.capture) {
    return run_on(stream, [&] { return run_step(work, stream.timeline, stream.clock); });
  }
  if (stream.capture->is_broken) return CAPTURE_INVALIDATED;
  Graph& graph = stream.capture->graph;
  graph.push_back({work, stream.nodes});
  stream.nodes.insert(graph.size() - 1);
  return SUCCESS;
}

extern "C" {

int64_t emulator_live_events() { return live_events; }

int cuCtxSynchronize() {
  ENTER_CONTEXT;
  for (const auto& capture : captures) capture->is_broken = true;
  return captures.empty() ? wait_for(all_work) : CAPTURE_UNSUPPORTED;
}

int cuStreamCreate(Stream** stream, unsigned flags) {
  ENTER_CONTEXT;
  created_streams.insert(*stream = new Stream);
  (*stream)->is_blocking = !(flags & NON_BLOCKING);
  return ++activity.live_handles, SUCCESS;
}

int cuStreamDestroy_v2(Stream* stream) {
  ENTER_CONTEXT;
  if (created_streams.erase(stream) == 0) return INVALID_VALUE;
  return delete stream, --activity.live_handles, SUCCESS;
}

int cuStreamSynchronize(void* handle) {
  ENTER_UNSAFE_FOR_CAPTURE;
  Stream& stream = find_stream(handle);
  if (stream.capture) return break_capture(*stream.capture, CAPTURE_UNSUPPORTED);
  return wait_for(stream.clock);
}

int cuStreamWaitEvent(void* handle, Event* event, unsigned) {
  ENTER_CONTEXT;
  Stream& stream = find_stream(handle);
  if (event->capture && !captures.count(event->capture)) return INVALID_VALUE;
  // Waiting for an event of a capture is how a second stream joins that capture.
  if (!stream.capture) stream.capture = event->capture;
  if (stream.capture != event->capture) return break_capture(*stream.capture, CAPTURE_ISOLATION);
  if (!stream.capture) stream.clock.merge(event->clock);
  stream.nodes.insert(event->nodes.begin(), event->nodes.end());
  return SUCCESS;
}

int cuEventCreate(Event** event, unsigned) {
  ENTER_CONTEXT;
  return *event = new Event, ++live_events, SUCCESS;
}

int cuEventDestroy_v2(Event* event) {
  ENTER_CONTEXT;
  return delete event, --live_events, SUCCESS;
}

int cuEventRecord(Event* event, void* handle) {
  ENTER_CONTEXT;
  *event = {find_stream(handle), std::chrono::steady_clock::now()};
  return SUCCESS;
}

// The emulated GPU is as slow as it may be: nothing is done until the host waits for it.
int cuEventQuery(Event* event) {
  ENTER_UNSAFE_FOR_CAPTURE;
  if (event->capture) return break_capture(*event->capture, CAPTURED_EVENT);
  return event->clock.is_awaited() ? SUCCESS : NOT_READY;
}

int cuEventSynchronize(Event* event) {
  ENTER_UNSAFE_FOR_CAPTURE;
  if (event->capture) return break_capture(*event->capture, CAPTURED_EVENT);
  return wait_for(event->clock);
}

int cuEventElapsedTime(float* milliseconds, Event* start, Event* stop) {
  ENTER_CONTEXT;
  *milliseconds = std::chrono::duration<float, std::milli>(stop->time - start->time).count();
  return SUCCESS;
}

int cuThreadExchangeStreamCaptureMode(int* mode) {
  ENTER;
  return std::swap(*mode, thread_capture_mode), SUCCESS;
}

int cuStreamGetCaptureInfo(void* handle, int* status, uint64_t* id) {
  ENTER;
  const auto& capture = find_stream(handle).capture;
  *status = !capture ? 0 : capture->is_broken ? 2 : 1;
  if (capture) *id = capture->id;
  return SUCCESS;
}

// Only streams from cuStreamCreate can be captured here.
int cuStreamBeginCapture_v2(Stream* stream, int mode) {
  ENTER;
  if (!created_streams.count(stream) || stream->capture) return CAPTURE_UNSUPPORTED;
  stream->capture.reset(new Capture{++last_capture_id, mode, std::this_thread::get_id()});
  return captures.insert(stream->capture), SUCCESS;
}

int cuStreamEndCapture(void* handle, Graph** graph) {
  ENTER;
  const Stream origin = find_stream(handle);
  if (captures.erase(origin.capture) == 0) return INVALID_VALUE;
  for (Stream* stream : created_streams) {
    if (stream->capture == origin.capture) stream->capture.reset(), stream->nodes.clear();
  }
  if (origin.capture->is_broken) return CAPTURE_INVALIDATED;
  if (origin.nodes.size() < origin.capture->graph.size()) return CAPTURE_UNJOINED;
  return *graph = new Graph(origin.capture->graph), SUCCESS;
}

int cuGraphInstantiateWithFlags(Graph** executable, Graph* graph, uint64_t) {
  return *executable = new Graph(*graph), SUCCESS;
}

int cuGraphDestroy(Graph* graph) { return delete graph, SUCCESS; }
int cuGraphExecDestroy(Graph* executable) { return delete executable, SUCCESS; }

// Each node has a timeline of its own, so that only the graph's edges order them.
int cuGraphLaunch(Graph* executable, void* handle) {
  ENTER;
  Stream& stream = find_stream(handle);
  return run_on(stream, [&] {
    std::vector<Clock> clocks(executable->size(), stream.clock);
    for (size_t index = 0; index < clocks.size(); ++index) {
      const Node& node = (*executable)[index];
      for (size_t earlier : node.after) clocks[index].merge(clocks[earlier]);
      const Result result = run_step(node.work, std::make_shared<Timeline>(), clocks[index]);
      stream.clock.merge(clocks[index]);
      if (result != SUCCESS) return result;
    }
    return SUCCESS;
  });
}

}  // extern "C"

}  // namespace emulator

// The double's streams, events and graphs.
#include <chrono>
#include <stdexcept>
#include <utility>

#include "core/float_mode.h"
#include "double/machine.h"

using namespace foothill::cuda::testing;
using Clock = std::chrono::steady_clock;

// NOLINTBEGIN(readability-identifier-naming): cuda.h names these
struct CUevent_st {
  CUcontext context;
  std::shared_ptr<std::optional<Clock::time_point>> time;
  std::shared_ptr<Timeline> timeline{};
  size_t place = 0;
  bool polled = false;
};
struct CUgraphExec_st {
  std::vector<Work> work;
};
// NOLINTEND(readability-identifier-naming)

namespace {

size_t end_of(const Timeline& timeline) { return timeline.done + timeline.waiting.size(); }

void advance(Timeline& timeline, size_t place) {
  while (timeline.done < place) {
    const Work work = std::move(timeline.waiting.front());
    timeline.waiting.pop_front();
    ++timeline.done;
    work();
  }
}

void drain(Timeline& timeline, size_t place) {
  if (timeline.done >= place) return;
  const foothill::DefaultFloatMode float_mode;  // a GPU knows nothing of the waiting thread's
  bool failed = false;
  open_device_memory(true);
  try {
    advance(timeline, place);
  } catch (const std::runtime_error&) {
    failed = true;
  }
  open_device_memory(false);
  require(!failed, CUDA_ERROR_LAUNCH_FAILED);
}

}  // namespace

void foothill::cuda::testing::enqueue(CUstream stream, Work work) {
  require(stream->context == current(), CUDA_ERROR_INVALID_HANDLE);
  stream->capture ? stream->capture->work.push_back(std::move(work))
                  : stream->timeline->waiting.push_back(std::move(work));
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  return in_context(__func__, [&] { *stream = created(new CUstream_st{current(), std::make_shared<Timeline>(), {}}); });
}

CUresult cuStreamDestroy(CUstream stream) {
  return in_context(__func__, [&] { destroy(stream); });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return in_context(__func__, [&] {
    require(!stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    drain(*stream->timeline, end_of(*stream->timeline));
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  return in_context(__func__, [&] {
    enqueue(stream, [timeline = event->timeline, place = event->place] { advance(*timeline, place); });
  });
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  return in_context(__func__, [&] {
    *event = created(new CUevent_st{current(), std::make_shared<std::optional<Clock::time_point>>()});
  });
}

CUresult cuEventDestroy(CUevent event) {
  return in_context(__func__, [&] { destroy(event); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return in_context(__func__, [&] {
    require(event->context == stream->context, CUDA_ERROR_INVALID_HANDLE);
    enqueue(stream, [time = event->time] { *time = Clock::now(); });
    event->timeline = stream->timeline;
    event->place = end_of(*stream->timeline);
  });
}

CUresult cuEventQuery(CUevent event) {
  return in_context(__func__, [&] {
    if (std::exchange(event->polled, true) && !controls().stalled) drain(*event->timeline, event->place);
    require(event->timeline->done >= event->place, CUDA_ERROR_NOT_READY);
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return in_context(__func__, [&] { drain(*event->timeline, event->place); });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return in_context(__func__, [&] {
    require(start->context == end->context, CUDA_ERROR_INVALID_HANDLE);
    require(start->time->has_value() && end->time->has_value(), CUDA_ERROR_NOT_READY);
    *milliseconds = std::chrono::duration<float, std::milli>(**end->time - **start->time).count();
  });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  return in_context(__func__, [&] { stream->capture.emplace(); });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return in_context(__func__, [&] {
    std::optional<CUgraph_st> captured = std::exchange(stream->capture, std::nullopt);
    if (!captured) throw CUDA_ERROR_ILLEGAL_STATE;
    *graph = created(new CUgraph_st(std::move(*captured)));
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return in_context(__func__, [&] { destroy(graph); });
}

CUresult cuGraphInstantiate(CUgraphExec* instance, CUgraph graph, unsigned long long) {
  return in_context(__func__, [&] { *instance = created(new CUgraphExec_st{graph->work}); });
}

CUresult cuGraphExecDestroy(CUgraphExec instance) {
  return in_context(__func__, [&] { destroy(instance); });
}

CUresult cuGraphLaunch(CUgraphExec instance, CUstream stream) {
  return in_context(__func__, [&] {
    for (const Work& work : instance->work) enqueue(stream, work);
  });
}

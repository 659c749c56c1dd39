#include "runtime/calls/graph_handles.h"

#include <cerrno>
#include <cstring>
#include <fstream>

#include "runtime/calls/barred_calls.h"
#include "runtime/calls/captures.h"
#include "runtime/calls/stream_handles.h"
#include "runtime/calls/submit.h"
#include "runtime/calls/task_groups.h"
#include "runtime/graph/outline.h"

namespace foothill::runtime {
namespace {

void release_streams(const std::shared_ptr<Capture>& capture) {
  for (const auto& [stream, its_capture] : state().captures) {
    if (its_capture == capture) state().open_groups.erase(stream);
  }
  std::erase_if(state().captures, [&](const auto& entry) { return entry.second == capture; });
}

void drop_graph_handle(void* graph) {
  observer::destroyed(graph);
  handles().graphs.erase(graph);
}

// What keeps the capture from becoming a graph.
std::optional<Error> flaw_of(Capture& capture) {
  if (capture.spoiled_by != nullptr)
    return Error(ACL_ERROR_RT_PARAM_INVALID, fmt::format("{} was a barred call", capture.spoiled_by));
  for (const auto& [stream, its_capture] : state().captures) {
    if (its_capture.get() != &capture) continue;
    if (state().open_groups.contains(stream))
      return Error(ACL_ERROR_RT_PARAM_INVALID, fmt::format("the task group on stream {} has not been ended", stream));
    const check::Tick last{stream, capture.order.clock_of(stream)[stream]};
    if (last.time == 0 || capture.order.stream_knows(capture.origin, last)) continue;
    return Error(
        ACL_ERROR_RT_STREAM_UNJOINED,
        fmt::format("stream {} was drawn into the capture, but stream {} has not waited for an event after its work",
                    stream, capture.origin));
  }
  return std::nullopt;
}

const std::shared_ptr<const Graph>& finished_graph(void* handle) {
  const std::shared_ptr<const Graph>& graph = handles().graphs.get(handle, "modelRI");
  if (!graph) fail(ACL_ERROR_RT_PARAM_INVALID, "modelRI is still being captured; call aclmdlRICaptureEnd first");
  return graph;
}

}  // namespace

void begin_capture(void* stream, aclmdlRICaptureMode mode) {
  if (stream == nullptr) fail(ACL_ERROR_INVALID_PARAM, "stream is null, but the default stream cannot be captured");
  const Stream& origin = *target_stream(stream);
  if (capture_of(origin)) fail(ACL_ERROR_RT_PARAM_INVALID, "stream is being captured already");
  bar_in_group(origin);
  const auto capture = std::make_shared<Capture>(
      Capture{origin.id(), record_of(origin).context, mode, state().processor(origin.ordinal())});
  capture->graph = handles().graphs.insert(nullptr);
  try {
    observer::created(capture->graph, "graph");
    state().captures.emplace(origin.id(), capture);
  } catch (...) {
    drop_graph_handle(capture->graph);
    throw;
  }
}

void* end_capture(void* stream) {
  const Stream& origin = *find_stream(stream);
  const std::shared_ptr<Capture> capture = capture_of(origin);
  if (!capture) fail(ACL_ERROR_RT_PARAM_INVALID, "stream is not being captured");
  if (capture->origin != origin.id()) spoil(*capture, "a capture must end on the stream on which it began");
  if (const std::optional<Error> flaw = flaw_of(*capture)) {
    release_streams(capture);
    drop_task_groups(capture->parts);
    drop_graph_handle(capture->graph);
    fail(flaw->code(), "{}, so the capture has ended without a graph", flaw->what());
  }
  *handles().graphs.find(capture->graph) = capture->to_graph(state().settings.fuse);
  release_streams(capture);
  return capture->graph;
}

CaptureInfo capture_info(void* stream) {
  const std::shared_ptr<Capture> capture = capture_of(*find_stream(stream));
  if (!capture) return {};
  const bool spoiled = capture->spoiled_by != nullptr;
  return {spoiled ? ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED : ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE, capture->graph};
}

void replay_graph(void* graph, void* stream) {
  const std::shared_ptr<const Graph>& replayed = finished_graph(graph);
  const StreamPointer& target = target_stream(stream);
  bar_if_captured(*target, "a replay cannot be captured");
  if (target->ordinal() != replayed->ordinal)
    fail(ACL_ERROR_RT_MODEL_CONTEXT, "stream is of another device than the one on which modelRI was captured");
  const bool due = submit_replay(target, *replayed);
  // ASCEND_LAUNCH_BLOCKING does not apply to an interlude, which may be waiting for this thread.
  if (due || replayed->parts.size() == 1) pace(target, due);
}

void write_graph_outline(void* graph, const char* path) {
  const std::shared_ptr<const Graph> outlined = finished_graph(graph);
  const Unlocked unlocked;
  if (!(std::ofstream(path) << outline_of(*outlined) << '\n' << std::flush))
    fail(ACL_ERROR_WRITE_FILE, "cannot write {}: {}", path, std::strerror(errno));
}

void destroy_graph(void* graph) {
  release_after_call(finished_graph(graph));
  drop_task_groups(finished_graph(graph)->parts);
  drop_graph_handle(graph);
}

}  // namespace foothill::runtime

#include "runtime/calls/task_groups.h"

#include "runtime/calls/barred_calls.h"
#include "runtime/calls/captures.h"
#include "runtime/calls/stream_handles.h"
#include "runtime/calls/submit.h"

namespace foothill::runtime {
namespace {

std::shared_ptr<Capture> capture_for_group(const Stream& stream) {
  std::shared_ptr<Capture> capture = capture_to_extend(stream);
  if (!capture) fail(ACL_ERROR_RT_PARAM_INVALID, "stream is not being captured");
  return capture;
}

void open_group(const Stream& stream, std::shared_ptr<TaskGroup> replaced) {
  auto recording = std::make_shared<Recording>(state().processor(stream.ordinal()));
  state().open_groups.emplace(stream.id(), OpenGroup{std::move(recording), std::move(replaced)});
}

OpenGroup close_group(const Stream& stream, bool is_update) {
  const auto found = state().open_groups.find(stream.id());
  if (found == state().open_groups.end() || (found->second.replaced != nullptr) != is_update) {
    fail(ACL_ERROR_RT_PARAM_INVALID, "stream is in no {}",
         is_update ? "update; call aclmdlRICaptureTaskUpdateBegin first"
                   : "task group; call aclmdlRICaptureTaskGrpBegin first");
  }
  return std::move(state().open_groups.extract(found).mapped());
}

Interlude replay_of(const std::shared_ptr<TaskGroup>& group) {
  const auto queue = [group](const StreamPointer& stream) {
    observer::queues_group(*stream, group);
    return stream->submit({.action = GroupReplay{{group, &group->work}}, .name = current_call()});
  };
  return {.name = current_call(), .category = "replay", .queue = queue, .group = group};
}

}  // namespace

void begin_task_group(void* stream) {
  const Stream& target = *target_stream(stream);
  capture_for_group(target);
  bar_in_group(target);
  open_group(target, nullptr);
}

void* end_task_group(void* stream) {
  const StreamPointer& target = target_stream(stream);
  const std::shared_ptr<Capture> capture = capture_for_group(*target);
  const auto group = std::make_shared<TaskGroup>(close_group(*target, false).recording, state().settings.fuse);
  group->graph = capture->graph;
  group->stream = target->id();
  static uint64_t last_serial = 0;
  group->serial = ++last_serial;
  static_cast<void>(submit_interlude(target, replay_of(group)));
  return group->handle = handles().task_groups.insert(group);
}

void begin_update(void* stream, void* group) {
  const std::shared_ptr<TaskGroup>& replaced = handles().task_groups.get(group, "handle");
  const Stream& target = *target_stream(stream);
  bar_in_group(target);
  bar_if_captured(target, "an update cannot be captured");
  const std::shared_ptr<const Graph>& graph = *handles().graphs.find(replaced->graph);
  if (!graph) fail(ACL_ERROR_RT_PARAM_INVALID, "handle's graph is still being captured; call aclmdlRICaptureEnd first");
  if (target.ordinal() != graph->ordinal)
    fail(ACL_ERROR_RT_MODEL_CONTEXT, "stream is of another device than the one on which handle was captured");
  if (target.id() == replaced->stream)
    observer::not_portable("stream is the one on which handle was captured, but an update needs another");
  open_group(target, replaced);
}

void end_update(void* stream) {
  // A stream that has been stopped must be able to leave its update.
  const OpenGroup update = close_group(*find_stream(stream), true);
  const StreamPointer& target = target_stream(stream);
  const std::shared_ptr<TaskGroup>& group = update.replaced;
  const ReplaceableWork::Version next = sort_recording(update.recording, state().settings.fuse);
  group->work.expect(next);
  const HostStep replace = [group, next] { group->work.replace(next); };
  const bool due = target->submit({.action = replace, .name = current_call()});
  group->latest = update.recording;
  observer::queued_update(*target, group);
  pace(target, due);
}

void drop_task_groups(std::span<const Graph::Part> parts) {
  for (const Graph::Part& part : parts) {
    if (part.then && part.then->group && part.then->group->handle != nullptr)
      handles().task_groups.erase(part.then->group->handle);
  }
}

}  // namespace foothill::runtime

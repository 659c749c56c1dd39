#include "runtime/calls/submit.h"

#include <algorithm>

#include "runtime/calls/barred_calls.h"
#include "runtime/calls/callbacks.h"
#include "runtime/calls/captures.h"

namespace foothill::runtime {
namespace {

// Puts a fence before each task that touches memory with a second address, since waves and fusion go by addresses.
class FencingSink final : public TaskSink {
 public:
  explicit FencingSink(Batch& batch) : batch_(batch) {}

  void add(const Task& task) override {
    if (touches_alias(task)) batch_.add_fence(task.name);
    batch_.add(task);
  }
  std::byte* scratch(Area area, size_t bytes) override { return batch_.scratch(area, bytes); }

 private:
  static bool touches_alias(const Task& task) {
    for (size_t i = 0; i < task.operand_count() && !state().aliases.empty(); ++i) {
      if (task.operand(i).has_memory() && !state().aliases.of(task.range(i)).empty()) return true;
    }
    return false;
  }

  Batch& batch_;
};

// Where the stream's work goes in place of being queued, or null.
Recording* recording_for(const Stream& stream) {
  const std::shared_ptr<Capture> capture = capture_to_extend(stream);
  const auto group = state().open_groups.find(stream.id());
  if (group != state().open_groups.end()) return group->second.recording.get();
  return capture ? &capture->recording() : nullptr;
}

void note_stored(const Stream& stream, Recording& recording, check::Work work) {
  if (const std::shared_ptr<Capture> capture = capture_of(stream))
    observer::captured(*capture, capture->order.advance(stream.id()), work);
  observer::stored(recording, std::move(work));
}

}  // namespace

bool submit_observed_tasks(const StreamPointer& stream, const std::string& description,
                           const std::function<void(TaskSink&)>& add_tasks,
                           const std::function<std::vector<check::Access>()>& list_accesses) {
  const auto add_fenced = [&](Batch& batch) {
    FencingSink sink(batch);
    add_tasks(sink);
  };
  const auto work = [&] { return observer::checks() ? check::Work{list_accesses()} : check::Work{}; };
  if (Recording* recording = recording_for(*stream)) {
    recording->add_call(add_fenced, description, state().allocations);
    note_stored(*stream, *recording, work());
    return false;
  }
  const bool due = stream->submit(add_fenced, description);
  observer::queued(*stream, work());
  return due;
}

bool submit_transfer(const StreamPointer& stream, Command command) {
  command.name = current_call();
  if (Recording* recording = recording_for(*stream)) {
    check::Work work = observer::work_of_transfer(command);
    recording->add_transfer(std::move(command), state().allocations);
    note_stored(*stream, *recording, std::move(work));
    return false;
  }
  observer::queues_transfer(*stream, command);
  // A back end fills only memory of its own.
  if (const auto* fill = std::get_if<Fill>(&command.action);
      fill != nullptr && state().allocations.find(reinterpret_cast<uintptr_t>(fill->to)) == nullptr) {
    command.action = [fill = *fill] { std::fill_n(fill.to, fill.bytes, std::byte{fill.value}); };
  }
  return stream->submit(std::move(command));
}

bool submit_launch(const StreamPointer& stream, const std::shared_ptr<KernelLaunch>& launch,
                   std::vector<ByteRange> bounds) {
  bar_in_group(*stream);
  Recording* recording = recording_for(*stream);
  observer::watch(*launch, std::move(bounds), recording != nullptr);
  Command command{.action = Launch(launch), .name = current_call()};
  if (recording != nullptr) {
    recording->add_launch(std::move(command), state().allocations);
    note_stored(*stream, *recording, observer::possible_work_of(*launch));
    return false;
  }
  command.reach = state().allocations.reach();
  if (launch->kernel->polls) command.awaited = Awaited::the_program();
  const bool due = stream->submit(std::move(command));
  observer::queued_launch(stream, *launch, running_function().stream);
  return due;
}

bool submit_interlude(const StreamPointer& stream, Interlude interlude, const check::Work& work) {
  bar_in_group(*stream);
  if (const std::shared_ptr<Capture> capture = capture_to_extend(*stream)) {
    Recording& before = capture->recording();
    for (const check::Access& access : work.accesses) before.keep(access.bytes.range(), state().allocations);
    capture->add_interlude(std::move(interlude));
    note_stored(*stream, before, work);
    return false;
  }
  const bool due = interlude.queue(stream);
  if (!work.accesses.empty()) observer::queued(*stream, work);
  return due;
}

bool submit_replay(const StreamPointer& stream, const Graph& graph) {
  for (const Graph::Part& part : graph.parts) {
    if (part.then && part.then->require_possible) part.then->require_possible();
  }
  bool due = false;
  for (const Graph::Part& part : graph.parts) {
    observer::queues_replay(*stream, *part.recording);
    if (!part.recording->empty()) {
      due = stream->submit(
          {.action = Replay{part.work}, .reach = part.recording->reach(state().allocations), .name = current_call()});
    }
    if (part.then) due = part.then->queue(stream);
  }
  return due;
}

}  // namespace foothill::runtime

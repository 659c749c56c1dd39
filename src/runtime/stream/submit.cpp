#include "runtime/stream/submit.h"

#include <algorithm>

#include "runtime/graph/capture.h"
#include "runtime/graph/graph.h"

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

bool lies_in(Space space, const void* address) {
  const Allocations::Pointer* block = state().allocations.find(reinterpret_cast<uintptr_t>(address));
  return block != nullptr && (*block)->space() == space;
}

check::Work work_of_transfer(const Command& command) {
  const auto* copy = std::get_if<Copy>(&command.action);
  if (copy == nullptr) return work_of(std::get<Fill>(command.action));
  check::Work work = work_of(*copy);
  // A staged source is the runtime's own buffer, which the program cannot race with.
  if (command.buffer) work.accesses.erase(work.accesses.begin());
  if (lies_in(Space::kPinned, copy->from)) work.upload = *copy;
  return work;
}

bool submit_late(const StreamPointer& stream, const Copy& copy, check::Tick tick) {
  const auto late = std::make_shared<LateCopy>(copy);
  const bool due = stream->submit({.action = late->filling, .buffer = late, .name = current_call()});
  late->tick = tick;
  late->position = stream->submitted();
  state().late_copies.add(late);
  return due;
}

// Has the stream land the late copies that come before this point of it.
void land_earlier_copies(const StreamPointer& stream) {
  LateCopies::List copies = state().late_copies.known_to(stream->id(), checker()->order());
  if (copies.empty()) return;
  const HostStep land = [copies = std::move(copies)] {
    for (const auto& copy : copies) copy->land();
  };
  stream->submit({.action = land, .name = "landing of copies"});
}

bool meets_late_copy(const check::Work& work) {
  return std::ranges::any_of(
      work.accesses, [](const check::Access& access) { return !state().late_copies.meeting(access.bytes).empty(); });
}

}  // namespace

check::Work work_of(const Copy& copy) {
  check::Work work{{{copy.source(), check::Action::kRead, "src"}, {copy.target(), check::Action::kWrite, "dst"}}};
  if (lies_in(Space::kDevice, copy.from) && lies_in(Space::kDevice, copy.to)) work.device_copy = copy;
  return work;
}

check::Work work_of(const Fill& fill) { return {{{fill.target(), check::Action::kWrite, "devPtr"}}}; }

bool submit_observed_tasks(const StreamPointer& stream, const std::string& description,
                           const std::function<void(TaskSink&)>& add_tasks,
                           const std::function<std::vector<check::Access>()>& list_accesses) {
  const auto add_fenced = [&](Batch& batch) {
    FencingSink sink(batch);
    add_tasks(sink);
  };
  if (const std::shared_ptr<Capture> capture = capture_to_extend(*stream)) {
    capture->recording->add_call(add_fenced, description, state().allocations);
    note_recorded_call(*capture, *stream, checker() != nullptr ? check::Work{list_accesses()} : check::Work{});
    return false;
  }
  const bool due = stream->submit(add_fenced, description);
  if (checker() != nullptr) checker()->queued(stream->id(), {list_accesses()});
  return due;
}

bool submit_transfer(const StreamPointer& stream, Command command) {
  command.name = current_call();
  if (const std::shared_ptr<Capture> capture = capture_to_extend(*stream)) {
    check::Work work = checker() != nullptr ? work_of_transfer(command) : check::Work{};
    capture->recording->add_transfer(std::move(command), state().allocations);
    note_recorded_call(*capture, *stream, std::move(work));
    return false;
  }
  if (checker() != nullptr) {
    const check::Work work = work_of_transfer(command);
    const check::Tick tick = checker()->queued(stream->id(), work);
    const auto* copy = std::get_if<Copy>(&command.action);
    if (copy != nullptr && lies_in(Space::kPinned, copy->to) && !state().late_copies.is_full())
      return submit_late(stream, *copy, tick);
    if (meets_late_copy(work)) land_earlier_copies(stream);
  }
  // A back end fills only memory of its own.
  if (const auto* fill = std::get_if<Fill>(&command.action);
      fill != nullptr && state().allocations.find(reinterpret_cast<uintptr_t>(fill->to)) == nullptr) {
    command.action = [fill = *fill] { std::fill_n(fill.to, fill.bytes, std::byte{fill.value}); };
  }
  return stream->submit(std::move(command));
}

bool submit_replay(const StreamPointer& stream, const std::shared_ptr<const Graph>& graph) {
  // Outside check mode there is no such list.
  const std::vector<check::Work>& all_work = graph->recording().work();
  for (const check::Work& work : all_work) checker()->queued(stream->id(), work);
  if (std::ranges::any_of(all_work, meets_late_copy)) land_earlier_copies(stream);
  return stream->submit({.action = Replay{graph}, .name = current_call()});
}

}  // namespace foothill::runtime

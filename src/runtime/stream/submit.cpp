#include "runtime/stream/submit.h"

#include <algorithm>

namespace foothill::runtime {
namespace {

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
  return work;
}

bool submit_late(const StreamPointer& stream, const Copy& copy, check::Tick tick) {
  const auto late = std::make_shared<LateCopy>(copy);
  const bool full = stream->submit({.action = late->filling, .buffer = late, .name = current_call()});
  late->tick = tick;
  late->position = stream->submitted();
  state().late_copies.add(late);
  return full;
}

void land_copies_in_the_way(const StreamPointer& stream, const check::Work& work) {
  const auto meets_late_copy = [](const check::Access& access) {
    return !state().late_copies.meeting(access.bytes).empty();
  };
  if (std::ranges::any_of(work.accesses, meets_late_copy)) land_earlier_copies(stream);
}

}  // namespace

check::Work work_of(const Copy& copy) {
  check::Work work{{{copy.source(), check::Action::kRead, "src"}, {copy.target(), check::Action::kWrite, "dst"}}};
  if (lies_in(Space::kDevice, copy.from) && lies_in(Space::kDevice, copy.to)) work.device_copy = copy;
  return work;
}

check::Work work_of(const Fill& fill) {
  return {{{Footprint::of(fill.to, fill.bytes), check::Action::kWrite, "devPtr"}}};
}

bool submit_observed_tasks(const StreamPointer& stream, const std::string& description,
                           const std::function<void(TaskSink&)>& add_tasks,
                           const std::function<std::vector<check::Access>()>& list_accesses) {
  const bool full = stream->submit(std::cref(add_tasks), description);
  if (checker() != nullptr) checker()->queued(stream->id(), {list_accesses()});
  return full;
}

bool submit_transfer(const StreamPointer& stream, Command command) {
  command.name = current_call();
  if (checker() != nullptr) {
    const check::Work work = work_of_transfer(command);
    const check::Tick tick = checker()->queued(stream->id(), work);
    const auto* copy = std::get_if<Copy>(&command.action);
    if (copy != nullptr && lies_in(Space::kPinned, copy->to) && !state().late_copies.is_full())
      return submit_late(stream, *copy, tick);
    land_copies_in_the_way(stream, work);
  }
  // A back end fills only memory of its own.
  if (const auto* fill = std::get_if<Fill>(&command.action);
      fill != nullptr && state().allocations.find(reinterpret_cast<uintptr_t>(fill->to)) == nullptr) {
    command.action = [fill = *fill] { std::fill_n(fill.to, fill.bytes, std::byte{fill.value}); };
  }
  return stream->submit(std::move(command));
}

void land_earlier_copies(const StreamPointer& stream) {
  LateCopies::List copies = state().late_copies.known_to(stream->id(), checker()->order());
  if (copies.empty()) return;
  const HostStep land = [copies = std::move(copies)] {
    for (const auto& copy : copies) copy->land();
  };
  stream->submit({.action = land, .name = "landing of copies"});
}

}  // namespace foothill::runtime

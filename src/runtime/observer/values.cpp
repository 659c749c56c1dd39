// What the observer makes of values that streams meet on, and of task groups.
#include "runtime/graph/graph.h"
#include "runtime/observer/listeners.h"
#include "runtime/observer/observer.h"
#include "runtime/state.h"

namespace foothill::runtime::observer {
namespace {

// An update and a replay race on a group as on a byte of memory, at an address that no machine has.
check::Work access_to(const TaskGroup& group, check::Action action) {
  constexpr uintptr_t kBeforeScratch = check::kScratch.begin / 2;
  return {{{{.start = kBeforeScratch + group.serial, .width = 1}, action, "a task group"}}};
}

}  // namespace

void cell_created(const void* address) {
  if (checker != nullptr) checker->forget_values(ByteRange::of(address, sizeof(uint64_t)));
}

void queued_value_write(const Stream& stream, const Cell& cell, uint64_t value) {
  if (checker != nullptr) checker->writes_value(stream.id(), cell.address, value, cell.is_on_device);
}

void queues_value_wait(const Stream& stream, const Cell& cell, const Condition& condition) {
  if (checker != nullptr) checker->waits_for_value(stream.id(), cell.address, condition);
}

void queues_group(Stream& stream, const std::shared_ptr<TaskGroup>& group) {
  if (checker == nullptr) return;
  prepare_replay(stream, *group->latest);
  checker->in_turn(stream.id(), [group, id = stream.id()] {
    report_freed_memory(*group->checked);
    checker->follow(id, access_to(*group, check::Action::kRead));
    for (const check::Work& work : group->checked->work()) checker->follow(id, work);
  });
}

void queued_update(Stream& stream, const std::shared_ptr<TaskGroup>& group) {
  if (checker == nullptr) return;
  prepare_replay(stream, *group->latest);
  checker->in_turn(stream.id(), [group, next = group->latest, id = stream.id()] {
    checker->follow(id, access_to(*group, check::Action::kWrite));
    group->checked = next;
  });
}

}  // namespace foothill::runtime::observer

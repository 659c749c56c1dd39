#include "runtime/graph/recording.h"

#include <algorithm>

namespace foothill::runtime {

void Recording::keep(ByteRange bytes, const Allocations& live) {
  for (const Allocations::Pointer& allocation : live.meeting(bytes)) memory_.insert(allocation);
}

void Recording::add_call(const std::function<void(Batch&)>& add_tasks, const std::string& description,
                         const Allocations& live) {
  if (!description.empty()) batch_.describe_call(calls_ + 1, description);
  batch_.add_call(calls_ + 1, [&](Batch& batch) {
    const size_t before = batch.tasks().size();
    add_tasks(batch);
    for (const Task& task : batch.tasks().subspan(before)) {
      for (size_t i = 0; i < task.operand_count(); ++i) {
        if (task.operand(i).has_memory()) keep(task.range(i), live);
      }
    }
  });
  ++calls_;
}

void Recording::add_transfer(Command command, const Allocations& live) {
  if (const auto* copy = std::get_if<Copy>(&command.action)) {
    keep(copy->source().range(), live);
    keep(copy->target().range(), live);
  } else {
    keep(std::get<Fill>(command.action).target().range(), live);
  }
  add_command(std::move(command));
}

void Recording::add_launch(Command command, const Allocations& live) {
  const KernelLaunch& launch = *std::get<Launch>(command.action);
  for (const Statement& statement : launch.kernel->statements) {
    if (statement.parameter == Statement::kUnknown) continue;
    const uintptr_t address = launch.arguments[statement.parameter];
    keep({address, address + 1}, live);
  }
  add_command(std::move(command));
}

std::shared_ptr<const Reach> Recording::reach(Allocations& live) const {
  if (!batch_.has_launches()) return nullptr;
  std::shared_ptr<const Reach> reach = live.reach();
  for (const Allocations::Pointer& kept : memory_) {
    if (kept->space() != Space::kDevice || find_in(*reach, kept->range()) != nullptr) continue;
    Reach wider = *reach;
    wider.insert(std::ranges::upper_bound(wider, kept->range().begin, {}, &ByteRange::begin), kept->range());
    reach = std::make_shared<const Reach>(std::move(wider));
  }
  return reach;
}

void Recording::add_command(Command command) {
  command.position = calls_ + 1;
  batch_.add_command(std::move(command));
  ++calls_;
}

std::shared_ptr<const SortedBatch> sort_recording(const std::shared_ptr<const Recording>& recording, bool fuse) {
  return std::make_shared<SortedBatch>(std::shared_ptr<const Batch>(recording, &recording->batch()), fuse,
                                       recording->processor().backend->fusion_grain());
}

}  // namespace foothill::runtime

#include "runtime/stream/batch.h"

#include <algorithm>

#include "runtime/graph/graph.h"

namespace foothill::runtime {
namespace {

bool conflicts(const Task& task, const Footprint& bytes, bool to_write) {
  for (size_t i = 0; i < task.operand_count(); ++i) {
    const bool matters = task.operand(i).written || (to_write && task.operand(i).read);
    if (matters && task.range(i).meets(bytes.range()) && share_bytes(task.footprint(i), bytes)) return true;
  }
  return false;
}

bool conflicts(const Command& command, const Footprint& bytes, bool to_write) {
  if (const auto* copy = std::get_if<Copy>(&command.action)) {
    return share_bytes(copy->target(), bytes) || (to_write && share_bytes(copy->source(), bytes));
  }
  if (const auto* replay = std::get_if<Replay>(&command.action))
    return replay->graph->recording().batch().last_conflict(bytes, to_write) != 0;
  const auto* fill = std::get_if<Fill>(&command.action);
  return fill != nullptr && share_bytes(fill->target(), bytes);
}

}  // namespace

void Batch::add_command(Command command) {
  command.tasks_before = tasks_.size();
  const Command& added = commands_.emplace_back(std::move(command));
  has_host_steps_ = has_host_steps_ || std::holds_alternative<HostStep>(added.action);
  if (const auto* copy = std::get_if<Copy>(&added.action); copy != nullptr && added.buffer)
    held_bytes_ += copy->width * copy->rows;
}

void Batch::clear() {
  tasks_.clear();
  commands_.clear();
  descriptions_.clear();
  arena_.clear();
  for (auto& blocks : scratch_blocks_) blocks.clear();
  held_bytes_ = 0;
  has_host_steps_ = false;
}

uint64_t Batch::last_conflict(const Footprint& bytes, bool to_write) const {
  const auto in_the_way = [&](const auto& entry) { return conflicts(entry, bytes, to_write); };
  const auto task = std::find_if(tasks_.rbegin(), tasks_.rend(), in_the_way);
  const auto command = std::find_if(commands_.rbegin(), commands_.rend(), in_the_way);
  return std::max(task != tasks_.rend() ? task->call : 0, command != commands_.rend() ? command->position : 0);
}

std::byte* Batch::scratch(Area area, size_t bytes) {
  auto& blocks = scratch_blocks_[static_cast<size_t>(area)];
  if (blocks.empty() || blocks.back()->size() < bytes) {
    held_bytes_ += blocks.emplace_back(scratch_.take(area, bytes))->size();
  }
  return blocks.back()->start();
}

}  // namespace foothill::runtime

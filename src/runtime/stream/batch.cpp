#include "runtime/stream/batch.h"

#include <algorithm>
#include <utility>

#include "runtime/stream/sorted_batch.h"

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
  if (command.reach && find_in(*command.reach, bytes.range()) != nullptr) return true;
  for (const check::Access& access : command.accesses) {
    if ((to_write || access.writes()) && share_bytes(access.bytes, bytes)) return true;
  }
  if (const auto* copy = std::get_if<Copy>(&command.action)) {
    return share_bytes(copy->target(), bytes) || (to_write && share_bytes(copy->source(), bytes));
  }
  if (const auto* replay = std::get_if<Replay>(&command.action))
    return replay->work->batch().last_conflict(bytes, to_write) != 0;
  if (const auto* group = std::get_if<GroupReplay>(&command.action)) return group->work->conflicts(bytes, to_write);
  const auto* fill = std::get_if<Fill>(&command.action);
  return fill != nullptr && share_bytes(fill->target(), bytes);
}

}  // namespace

void Batch::add_command(Command command) {
  command.tasks_before = tasks_.size();
  const Command& added = commands_.emplace_back(std::move(command));
  has_host_steps_ = has_host_steps_ || may_hold_stream(added);
  if (const auto* copy = std::get_if<Copy>(&added.action)) {
    if (added.buffer) held_bytes_ += copy->width * copy->rows;
    add_cost(cost_of_moving(copy->width * copy->rows));
  } else if (const auto* fill = std::get_if<Fill>(&added.action)) {
    add_cost(cost_of_moving(fill->bytes));
  } else if (const auto* replay = std::get_if<Replay>(&added.action)) {
    add_cost(replay->work->batch().cost_);
  } else if (const auto* group = std::get_if<GroupReplay>(&added.action)) {
    add_cost(group->work->current()->batch().cost_);
  } else if (const auto* launch = std::get_if<Launch>(&added.action)) {
    add_cost((*launch)->cost());
    has_launches_ = true;
  }
  for (const check::Access& access : added.accesses) add_cost(access.bytes.width);
}

void Batch::clear() {
  tasks_.clear();
  commands_.clear();
  descriptions_.clear();
  arena_.clear();
  for (auto& blocks : scratch_blocks_) blocks.clear();
  if (std::exchange(scans_, 0) == kScansBeforeIndex) index_ = {};
  held_bytes_ = 0;
  cost_ = 0;
  has_launches_ = false;
  has_host_steps_ = false;
}

void Batch::extend_index() const {
  const auto add = [&](const Footprint& bytes, bool written, uint64_t position) {
    FootprintIndex<Index::Use>& uses = index_.uses[written ? 1 : 0];
    uses.sift(bytes, [&](const Index::Use& use) {
      position = use.bytes == bytes ? std::max(position, use.position) : position;
      return use.bytes == bytes;
    });
    uses.add(bytes, {bytes, position});
  };
  for (; index_.tasks < tasks_.size(); ++index_.tasks) {
    const Task& task = tasks_[index_.tasks];
    for (size_t i = 0; i < task.operand_count(); ++i) {
      if (task.operand(i).has_memory()) add(task.footprint(i), task.operand(i).written, task.call);
    }
  }
  for (; index_.commands < commands_.size(); ++index_.commands) {
    const Command& command = commands_[index_.commands];
    for (const check::Access& access : command.accesses) add(access.bytes, access.writes(), command.position);
    if (command.reach) index_.reaches[command.reach.get()] = command.position;
    if (const auto* copy = std::get_if<Copy>(&command.action)) {
      add(copy->source(), false, command.position);
      add(copy->target(), true, command.position);
    } else if (const auto* fill = std::get_if<Fill>(&command.action)) {
      add(fill->target(), true, command.position);
    } else if (const auto* replay = std::get_if<Replay>(&command.action)) {
      index_.replays[replay->work.get()] = command.position;
    } else if (const auto* group = std::get_if<GroupReplay>(&command.action)) {
      index_.groups[group->work.get()] = command.position;
    }
  }
}

uint64_t Batch::last_conflict(const Footprint& bytes, bool to_write) const {
  if (scans_ == kScansBeforeIndex) {
    extend_index();
    uint64_t last = 0;
    for (size_t written = to_write ? 0 : 1; written <= 1; ++written) {
      index_.uses[written].sift(bytes, [&](const Index::Use& use) {
        if (use.position > last && share_bytes(use.bytes, bytes)) last = use.position;
        return false;
      });
    }
    for (const auto& [work, position] : index_.replays) {
      if (position > last && work->batch().last_conflict(bytes, to_write) != 0) last = position;
    }
    for (const auto& [work, position] : index_.groups) {
      if (position > last && work->conflicts(bytes, to_write)) last = position;
    }
    for (const auto& [reach, position] : index_.reaches) {
      if (position > last && find_in(*reach, bytes.range()) != nullptr) last = position;
    }
    return last;
  }
  ++scans_;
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

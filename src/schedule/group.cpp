#include "schedule/group.h"

#include <algorithm>

namespace foothill::schedule {

bool Group::Touch::same_as(const Touch& other) const {
  return task->addresses[operand] == other.task->addresses[other.operand] &&
         task->operand(operand).type == other.task->operand(other.operand).type &&
         same_elements(*task, operand, *other.task, other.operand);
}

Group::Group(const Task& task, std::span<const Cells::Span> cells)
    : shape_(&task),
      instructions_(task.program->code.size()),
      closed_(!task.program->plain || task.program->has_total) {
  members_[0] = &task;
  if (closed_) return;
  for (size_t i = 0; i < task.operand_count(); ++i)
    add({&task, cells[i], static_cast<uint32_t>(i), task.operand(i).written});
  // An input that starts where an output does, but with another type or layout, is safe only while that output is the
  // program's only one. So such a task joins nothing.
  for (const Touch& out : touches()) {
    const auto aliases = [&](const Touch& in) {
      return &in != &out && task.addresses[in.operand] == task.addresses[out.operand];
    };
    closed_ = closed_ || (out.written && std::ranges::any_of(touches(), aliases));
  }
}

size_t Group::find(const Touch& touch) const {
  return std::ranges::find_if(touches(), [&](const Touch& own) { return own.same_as(touch); }) - touches().begin();
}

void Group::add(const Touch& touch) {
  const size_t at = find(touch);
  if (at == touch_count_) touches_[touch_count_++] = touch;
  touches_[at].written = touches_[at].written || touch.written;
}

bool Group::join(const Group& other) {
  // A task of one dimension can take on any shape.
  const bool shapes_fit = shape_->count == other.shape_->count &&
                          (shape_->rank == 1 || other.shape_->rank == 1 || same_shape(*shape_, *other.shape_));
  if (closed_ || other.closed_ || !shapes_fit || member_count_ + other.member_count_ > kMaxMembers ||
      instructions_ + other.instructions_ > kMaxInstructions) {
    return false;
  }
  size_t touch_count = touch_count_ + other.touch_count_;
  for (const Touch& theirs : other.touches()) {
    for (const Touch& ours : touches()) {
      if (ours.cells.end <= theirs.cells.begin || theirs.cells.end <= ours.cells.begin) continue;
      if (ours.same_as(theirs)) {
        --touch_count;
      } else if (ours.written || theirs.written) {
        return false;
      }
    }
  }
  if (touch_count > kMaxOperands) return false;

  for (const Touch& touch : other.touches()) add(touch);
  for (const Task* member : other.members()) {
    size_t at = member_count_++;
    for (; at > 0 && members_[at - 1] > member; --at) members_[at] = members_[at - 1];
    members_[at] = member;
  }
  if (other.shape_->rank > shape_->rank) shape_ = other.shape_;
  instructions_ += other.instructions_;
  return true;
}

const int64_t* Group::joined_layout(std::span<const Touch> operands, Arena& arena) const {
  if (std::ranges::all_of(members(), [](const Task* member) { return member->layout == nullptr; })) return nullptr;
  const size_t rank = shape_->rank;
  auto* layout = arena.allocate<int64_t>((operands.size() + 1) * rank);
  int64_t below = 1;
  for (size_t d = 0; d < rank; below *= layout[d], ++d) {
    layout[d] = shape_->extent(d);
    for (size_t i = 0; i < operands.size(); ++i) {
      const Task& task = *operands[i].task;
      layout[(i + 1) * rank + d] =
          task.rank == 1 ? task.stride(operands[i].operand, 0) * below : task.stride(operands[i].operand, d);
    }
  }
  return layout;
}

Task Group::to_task(JoinedPrograms* programs, Arena& arena) const {
  if (member_count_ == 1) return *members_[0];
  std::array<Part, kMaxMembers> parts;
  std::array<Touch, kMaxOperands> operands;
  size_t operand_count = 0;
  for (size_t m = 0; m < member_count_; ++m) {
    parts[m].program = members_[m]->program;
    for (size_t i = 0; i < members_[m]->operand_count(); ++i) {
      const Touch touch{members_[m], {}, static_cast<uint32_t>(i), false};
      uint8_t at = 0;
      while (at < operand_count && !operands[at].same_as(touch)) ++at;
      if (at == operand_count) operands[operand_count++] = touch;
      parts[m].operands[i] = at;
    }
  }

  Task task = *shape_;
  task.program = &programs->join(std::span(parts).first(member_count_));
  task.layout = joined_layout(std::span(operands).first(operand_count), arena);
  auto* addresses = arena.allocate<std::byte*>(operand_count);
  for (size_t i = 0; i < operand_count; ++i) addresses[i] = operands[i].task->addresses[operands[i].operand];
  task.addresses = addresses;
  auto* arguments = arena.allocate<Value>(task.program->arguments.size());
  task.arguments = arguments;
  for (const Task* member : members())
    arguments = std::copy_n(member->arguments, member->program->arguments.size(), arguments);
  return task;
}

}  // namespace foothill::schedule

// A group: tasks that can run as one pass, each element going through all of them before the next.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "ir/task.h"
#include "schedule/cells.h"
#include "schedule/joined_programs.h"

namespace foothill::schedule {

class Group {
 public:
  // `cells` are those of the task's operands. Tasks are elements of one batch.
  Group(const Task& task, std::span<const Cells::Span> cells);

  // Takes in the other's tasks and returns true, if one pass over all gives the bits of running them in batch order.
  // That holds when whatever is written is only ever seen through one and the same view.
  bool join(const Group& other);

  std::span<const Task* const> members() const { return std::span(members_).first(member_count_); }
  Task to_task(JoinedPrograms* programs, Arena& arena) const;

 private:
  // Longer programs gain little more, and take long to compile.
  static constexpr size_t kMaxMembers = 32;
  static constexpr size_t kMaxInstructions = 192;

  // One view that the members read or write.
  struct Touch {
    const Task* task;
    Cells::Span cells;
    uint32_t operand;
    bool written;

    bool same_as(const Touch& other) const;
  };

  std::span<const Touch> touches() const { return std::span(touches_).first(touch_count_); }
  size_t find(const Touch& touch) const;
  void add(const Touch& touch);
  const int64_t* joined_layout(std::span<const Touch> operands, Arena& arena) const;

  const Task* shape_;  // a member of the highest rank
  size_t instructions_;
  size_t member_count_ = 1;
  size_t touch_count_ = 0;
  bool closed_;  // it joins no other group
  std::array<const Task*, kMaxMembers> members_;
  std::array<Touch, kMaxOperands> touches_;
};

}  // namespace foothill::schedule

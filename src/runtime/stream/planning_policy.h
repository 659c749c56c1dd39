// Decides when a stream's tasks are worth planning, that is, sorting into waves and fusing. It never changes a result.
#pragma once

#include <cstdint>
#include <span>

#include "ir/task.h"

namespace foothill::runtime {

// Whether independent tasks are large enough for threads to share them. `grain` is Backend::fusion_grain().
bool worth_waves(std::span<const Task> tasks, int64_t grain);

class PlanningPolicy {
 public:
  PlanningPolicy(bool fuse, int64_t grain) : fuse_(fuse), grain_(grain) {}

  // Whether the last few batches had nothing to fuse, so that a task gains nothing by waiting for the next ones.
  bool expects_no_fusion() const { return nothing_to_fuse_ == kLongStreak; }
  // Is asked once for each run of tasks between a batch's commands. `batch_size` counts all of the batch's tasks.
  bool should_fuse(std::span<const Task> tasks, size_t batch_size);
  // What became of the tasks, after an answer of true.
  void note_plan(size_t tasks, size_t passes, size_t waves);

 private:
  static constexpr int kLongStreak = 3;

  bool fuse_;
  int64_t grain_;
  int fruitless_ = 0;  // plans in a row that left each task in a wave of its own
  int batches_to_skip_ = 0;
  int nothing_to_fuse_ = 0;    // batches in a row
  int streak_if_unfused_ = 0;  // what that count becomes if the current plan joins nothing
};

}  // namespace foothill::runtime

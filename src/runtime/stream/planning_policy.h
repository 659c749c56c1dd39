// When a stream's tasks are worth planning, that is, sorting into waves and fusing. It never changes a result.
#pragma once

#include <cstdint>
#include <span>

#include "ir/task.h"

namespace foothill::runtime {

// Whether there are several tasks, of at least `grain` elements on average. That is Backend::fusion_grain().
inline bool worth_fusing(std::span<const Task> tasks, int64_t grain) {
  int64_t shortfall = grain * std::ssize(tasks);
  for (size_t i = 0; i < tasks.size() && shortfall > 0; ++i) shortfall -= tasks[i].count;
  return tasks.size() > 1 && shortfall <= 0;
}

// The tensors of one list are worth sorting into waves, for the threads to share, well before they are worth fusing.
inline bool worth_waves(std::span<const Task> tasks, int64_t grain) { return worth_fusing(tasks, grain / 8); }

}  // namespace foothill::runtime

// Fusion: from a batch of tasks to fewer, longer ones that give the same bits.
#pragma once

#include <span>
#include <vector>

#include "ir/task.h"
#include "schedule/joined_programs.h"

namespace foothill::schedule {

// Waves run one after another. No task of a wave writes a byte that another task of it touches.
struct Waves {
  std::vector<Task> tasks;  // wave by wave
  std::vector<size_t> ends;
  std::vector<size_t> wave_of;  // for each task of the batch
  Arena arena;

  std::span<const Task> wave(size_t i) const {
    const size_t begin = i == 0 ? 0 : ends[i - 1];
    return std::span(tasks).subspan(begin, ends[i] - begin);
  }
};

// The result depends on the batch alone. It points into the batch, and into `programs` until they are trimmed.
// With no `programs`, tasks are put into waves and none are joined.
Waves fuse(std::span<const Task> batch, JoinedPrograms* programs);

}  // namespace foothill::schedule

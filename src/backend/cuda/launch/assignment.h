// Which walk suits a task, and how many blocks it takes.
#pragma once

#include "backend/cuda/compile/variant.h"
#include "ir/task.h"

namespace foothill::cuda {

struct Assignment {
  const Task* task = nullptr;
  Variant variant{};
  unsigned detail = 0;
  uint64_t first_dims = 0;  // a bit for each of the task's dimensions that the kernel sees before the others
  int64_t blocks = 0;

  // The task's dimension that the kernel sees as `dim`.
  size_t task_dim(int dim) const;
  // Along the kernel's dimension: elements, or a thread's or a block's shares of them.
  int64_t steps(int dim) const;
};

Assignment assignment_of(const Task& task);

constexpr int64_t divide_up(int64_t number, int64_t divisor) { return (number + divisor - 1) / divisor; }

}  // namespace foothill::cuda

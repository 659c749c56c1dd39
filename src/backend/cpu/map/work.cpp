#include "backend/cpu/map/work.h"

namespace foothill::cpu {
namespace {

// With only broadcast operands to pack, longer rows gain from having no ragged ends.
int64_t shortest_unpacked_row(const Task& task) {
  for (size_t i = 0; i < task.operand_count(); ++i) {
    if (!task.is_dense(i) && !is_broadcast(task, i)) return kLongRow;
  }
  return 4 * kLongRow;
}

// 0 if no input is turned.
size_t dimension_across(const Task& task) {
  for (size_t i = 0; i < task.operand_count(); ++i) {
    size_t best = 0;
    for (size_t d = 1; d < task.rank; ++d) {
      if (is_turned(task, i, d) && task.stride(i, d) < task.stride(i, best)) best = d;
    }
    if (best != 0) return best;
  }
  return 0;
}

}  // namespace

bool is_broadcast(const Task& task, size_t i) {
  for (size_t d = 0; d < task.rank; ++d) {
    if (task.stride(i, d) == 0) return true;
  }
  return false;
}

bool is_turned(const Task& task, size_t i, size_t across) {
  const int64_t stride = task.stride(i, across);
  return !task.operand(i).written && stride != 0 && stride < task.stride(i, 0) &&
         task.stride(i, 0) * size_of(task.operand(i).type) >= kCacheLine;
}

Work::Work(const Task& its_task, const Kernel& its_kernel)
    : task(&its_task),
      kernel(&its_kernel),
      pieces(ceiling(task->count, task->program->has_total ? kReductionRun : kPiece)) {
  if (task->rank == 1 && !task->program->has_total) return;
  across =
      task->program->has_total || task->extent(0) < static_cast<int64_t>(kLargestBlock) ? 0 : dimension_across(*task);
  if (across != 0) {
    route = Route::kBlocked;
    pieces = task->count / task->extent(0) / task->extent(across) * ceiling(task->extent(0), kRectangleColumns) *
             ceiling(task->extent(across), kRectangleRows);
  } else if (task->program->has_total || task->extent(0) < shortest_unpacked_row(*task)) {
    route = Route::kPacked;
  }
}

}  // namespace foothill::cpu

#include "backend/cpu/map/moved_route.h"

#include <algorithm>

namespace foothill::cpu {

bool can_be_moved(const Feeder& feeder) {
  const Task& task = feeder.task();
  const std::vector<Instruction>& code = task.program->code;
  if (task.rank == 1 || code.size() != 2 || code[0].opcode != Opcode::kLoad || code[1].opcode != Opcode::kStore)
    return false;
  const size_t output = code[1].slot;
  // Only the kernel has streaming stores.
  const bool streams = feeder.streamable() != 0 && (task.is_dense(output) || task.extent(0) >= kLongRow);
  return !streams && task.addresses[code[0].slot] != task.addresses[output];
}

void move_rectangle(const Feeder& feeder, const Feeder::Index& corner, size_t across, int64_t rows, int64_t columns) {
  const Task& task = feeder.task();
  const auto grid = [&](const Instruction& step) {
    return Grid{feeder.address(step.slot, corner), task.stride(step.slot, 0), task.stride(step.slot, across)};
  };
  const std::vector<Instruction>& code = task.program->code;
  feeder.set().copy_rows(size_of(code[0].type), grid(code[1]), grid(code[0]), rows, columns);
}

void move_rows(const Feeder& feeder, int64_t begin, int64_t end) {
  const Task& task = feeder.task();
  const int64_t width = task.extent(0);
  while (begin < end) {
    const Feeder::Index index = feeder.index_at(begin);
    const int64_t columns = std::min(end - begin, width - index[0]);
    const int64_t rows = columns == width ? std::min((end - begin) / width, task.extent(1) - index[1]) : 1;
    move_rectangle(feeder, index, 1, rows, columns);
    begin += rows * columns;
  }
}

}  // namespace foothill::cpu

#include "backend/cpu/map/moved_route.h"

#include <algorithm>

namespace foothill::cpu {

bool can_be_moved(const Feeder& feeder) {
  const Task& task = feeder.task();
  const std::vector<Instruction>& code = task.program->code;
  const Instruction& store = code.back();
  if (store.opcode != Opcode::kStore || store.uniform()) return false;
  // Only the kernel has streaming stores.
  if (feeder.streamable() != 0 && (task.is_dense(store.slot) || task.extent(0) >= kLongRow)) return false;
  if (std::all_of(code.begin(), code.end() - 1,
                  [](const Instruction& step) { return step.uniform() && !step.has_effect(); }))
    return true;
  return task.rank > 1 && code.size() == 2 && code[0].opcode == Opcode::kLoad &&
         task.addresses[code[0].slot] != task.addresses[store.slot];
}

void move_rectangle(const Feeder& feeder, const Feeder::Index& corner, size_t across, int64_t rows, int64_t columns) {
  const Task& task = feeder.task();
  const auto grid = [&](const Instruction& step) {
    return Grid{feeder.address(step.slot, corner), task.stride(step.slot, 0),
                rows > 1 ? task.stride(step.slot, across) : 0};
  };
  const Instruction& store = task.program->code.back();
  const Instruction& source = task.program->code[store.inputs[0]];
  feeder.set().copy_rows(size_of(source.type), grid(store),
                         source.uniform() ? Grid{feeder.uniform(store.inputs[0]), 0, 0} : grid(source), rows, columns);
}

void move_rows(const Feeder& feeder, int64_t begin, int64_t end) {
  const Task& task = feeder.task();
  const int64_t width = task.extent(0);
  while (begin < end) {
    const Feeder::Index index = feeder.index_at(begin);
    const int64_t columns = std::min(end - begin, width - index[0]);
    const int64_t rows =
        columns == width && task.rank > 1 ? std::min((end - begin) / width, task.extent(1) - index[1]) : 1;
    move_rectangle(feeder, index, 1, rows, columns);
    begin += rows * columns;
  }
}

}  // namespace foothill::cpu

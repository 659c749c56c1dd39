#include "backend/cpu/map/swept_route.h"

#include <algorithm>

namespace foothill::cpu {

bool can_be_swept(const Work& work) {
  const Task& task = *work.task;
  if (task.rank == 1 || work.route == Route::kBlocked || work.beyond_cache) return false;
  if (!work.kernel->direct || task.program->has_total) return false;
  const size_t output = task.program->code.back().slot;
  const int64_t width = task.extent(0);
  if (width * size_of(task.operand(output).type) < kSweepBytes || width > 4 * kPiece) return false;
  // What is computed twice must not see its own result.
  if (task.operand(output).read || task.stride(output, 0) != 1) return false;
  for (size_t i = 0; i < task.operand_count(); ++i) {
    if (i != output && (task.stride(i, 0) > 1 || task.addresses[i] == task.addresses[output])) return false;
  }
  return true;
}

void sweep_rows(Feeder& feeder, int64_t begin, int64_t end) {
  const Task& task = feeder.task();
  const int64_t width = task.extent(0);
  const int64_t size = feeder.element_size(task.program->code.back().slot);
  OperandSet repeated = 0;
  for_each_in(feeder.inputs(), [&](size_t i) { repeated |= OperandSet{task.stride(i, 0) == 0} << i; });

  for (int64_t row = ceiling(begin, width), end_row = ceiling(end, width); row < end_row;) {
    const Feeder::Index index = feeder.index_at(row * width);
    const int64_t rows =
        std::min({end_row - row, task.extent(1) - index[1], kTile * int64_t{sizeof(Value)} / kSweepBytes});
    std::array<Grid, kMaxOperands> grids;
    for_each_in(feeder.operands(),
                [&](size_t i) { grids[i] = {feeder.address(i, index), task.stride(i, 0), task.stride(i, 1)}; });
    for_each_in(repeated, [&](size_t i) {
      const Grid tile{feeder.tile(i), 1, kSweepBytes / size};
      feeder.set().copy_rows(size, tile, grids[i], rows, tile.pitch);
      grids[i] = tile;
    });
    feeder.sweep(grids, rows, width, repeated);
    row += rows;
  }
}

}  // namespace foothill::cpu

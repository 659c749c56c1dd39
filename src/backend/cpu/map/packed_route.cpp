#include "backend/cpu/map/packed_route.h"

#include <algorithm>

namespace foothill::cpu {
namespace {

bool has_one_row(const Task& task, size_t i) {
  for (size_t d = 1; d < task.rank; ++d) {
    if (task.stride(i, d) != 0) return false;
  }
  return true;
}

}  // namespace

// The fewer and the narrower the operands, the more goes into a tile.
void PackedRoute::begin() {
  const Task& task = feeder_.task();
  const int64_t tile_bytes = feeder_.enlarge_tiles();
  int64_t widest = 1;
  for (size_t i = 0; i < task.operand_count(); ++i) widest = std::max(widest, feeder_.element_size(i));
  dense_ = periodic_ = 0;
  for_each_in(feeder_.operands(), [&](size_t i) { dense_ |= OperandSet{task.is_dense(i)} << i; });
  // With long tiles, gathering from memory and streaming to it would take turns.
  const bool gathers_and_streams = (feeder_.uncached() & ~dense_) != 0 && (feeder_.streamable() & dense_) != 0;
  full_tile_ = gathers_and_streams ? kTile : std::min(kTile * int64_t{sizeof(Value)} / widest, kPiece);

  const int64_t width = task.extent(0);
  const int64_t rows = ceiling(full_tile_, width) + 1;
  for_each_in(task.count > rows * width ? feeder_.inputs() & ~feeder_.outputs() : 0, [&](size_t i) {
    const int64_t size = feeder_.element_size(i);
    if (!has_one_row(task, i) || rows * width * size > tile_bytes) return;
    periodic_ |= 1U << i;
    feeder_.set().copy_rows(size, {feeder_.tile(i), 1, width}, {task.addresses[i], task.stride(i, 0), 0}, rows, width);
  });
}

void PackedRoute::run(int64_t begin, int64_t end, RunTotal* total) {
  const Task& task = feeder_.task();
  const size_t total_slot = task.program->code.back().slot;
  if (total != nullptr) feeder_.point(total_slot, feeder_.tile(total_slot));
  for (int64_t count = 0; begin < end; begin += count) {
    const int64_t whole_tiles = std::min(full_tile_, (end - begin) / kTile * kTile);
    count = whole_tiles > 0 ? whole_tiles : end - begin;
    const OperandSet direct = whole_tiles > 0 ? dense_ : 0;
    const OperandSet packed = feeder_.operands() & ~direct & ~periodic_;
    for_each_in(direct, [&](size_t i) { feeder_.point(i, task.addresses[i] + begin * feeder_.element_size(i)); });
    for_each_in(packed, [&](size_t i) { feeder_.point(i, feeder_.tile(i)); });
    for_each_in(periodic_, [&](size_t i) {
      feeder_.point(i, feeder_.tile(i) + begin % task.extent(0) * feeder_.element_size(i));
    });
    move(feeder_.inputs() & packed, begin, count, Direction::kToTiles);
    feeder_.run_kernel(count, direct);
    move(feeder_.outputs() & packed, begin, count, Direction::kFromTiles);
    if (total != nullptr) total->add(feeder_.tile(total_slot), count);
  }
}

// The rest of a row, then whole rows, and so on.
void PackedRoute::move(OperandSet operands, int64_t begin, int64_t count, Direction direction) {
  const Task& task = feeder_.task();
  const int64_t width = task.extent(0);
  const bool gathers = direction == Direction::kToTiles;
  for (int64_t done = 0; done < count && operands != 0;) {
    const Feeder::Index index = feeder_.index_at(begin + done);
    const int64_t columns = std::min(count - done, width - index[0]);
    const bool stacked = columns == width && task.rank > 1;
    const int64_t rows = stacked ? std::min((count - done) / width, task.extent(1) - index[1]) : 1;
    for_each_in(operands, [&](size_t i) {
      const int64_t size = feeder_.element_size(i);
      const Grid view{feeder_.address(i, index), task.stride(i, 0), stacked ? task.stride(i, 1) : 0};
      const Grid tile{feeder_.tile(i) + done * size, 1, width};
      feeder_.set().copy_rows(size, gathers ? tile : view, gathers ? view : tile, rows, columns);
    });
    done += rows * columns;
  }
}

}  // namespace foothill::cpu

#include "backend/cpu/map/blocked_route.h"

#include <algorithm>

#include "backend/cpu/map/moved_route.h"

namespace foothill::cpu {
namespace {

// The padding keeps a rectangle's rows from sharing their places in the cache.
constexpr size_t kRectangleBytes = kRectangleRows * (kRectangleColumns * sizeof(Value) + kCacheLine);
constexpr size_t kRectangles = 3;

}  // namespace

void BlockedRoute::reserve() { rectangles_.reserve(kRectangles * kRectangleBytes); }

void BlockedRoute::run(int64_t piece) {
  const Task& task = feeder_.task();
  const size_t across = feeder_.work().across;
  Feeder::Index index{};
  for (size_t d = 0; d < task.rank; ++d) {
    const int64_t unit = d == 0 ? kRectangleColumns : (d == across ? kRectangleRows : 1);
    index[d] = piece % ceiling(task.extent(d), unit) * unit;
    piece /= ceiling(task.extent(d), unit);
  }
  const int64_t width = std::min(kRectangleColumns, task.extent(0) - index[0]);
  const int64_t height = std::min(kRectangleRows, task.extent(across) - index[across]);
  if (can_be_moved(feeder_)) return move_rectangle(feeder_, index, across, height, width);

  std::array<Grid, kMaxOperands> grids;
  size_t turned = 0;
  for_each_in(feeder_.operands(), [&](size_t i) {
    grids[i] = {feeder_.address(i, index), task.stride(i, 0), task.stride(i, across)};
    if (turned == kRectangles || !is_turned(task, i, across)) return;
    const int64_t size = feeder_.element_size(i);
    const Grid rectangle{rectangles_.get() + turned++ * kRectangleBytes, 1, kRectangleColumns + kCacheLine / size};
    feeder_.set().copy_rows(size, rectangle, grids[i], height, width);
    grids[i] = rectangle;
  });
  for (int64_t r = 0; r < height; ++r) {
    RowRoute::Rows rows;
    for_each_in(feeder_.operands(), [&](size_t i) {
      rows[i] = {grids[i].start + r * grids[i].pitch * feeder_.element_size(i), grids[i].step};
    });
    rows_.run_row(rows, width);
  }
}

}  // namespace foothill::cpu

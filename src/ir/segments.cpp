#include "ir/segments.h"

namespace foothill {

Segments read_segments(const Task& task) {
  using namespace contract;
  const bool of_rows = task.operand(kRowEnds).read;
  const Slot ends = of_rows ? kRowEnds : kDepthEnds;
  const int64_t extent = task.extent(of_rows ? kRow : kDepth);
  const auto number = [&](Slot slot, int64_t n) {
    const int64_t offset = n * task.stride(slot, kSegment) * size_of(DType::kInt64);
    return Value::at(task.addresses[slot] + offset, DType::kInt64).as<int64_t>();
  };
  std::vector<int64_t> bounds{task.operand(kFirstRow).read ? number(kFirstRow, 0) : 0};
  for (int64_t n = 0; n < task.extent(kSegment); ++n) bounds.push_back(number(ends, n));
  for (int64_t before = 0; const int64_t bound : bounds) {
    if (bound < before || bound > extent)
      return {std::vector<int64_t>(bounds.size()), Fault{bound < 0 || bound > extent ? bound : bound - before, extent}};
    before = bound;
  }
  return {std::move(bounds)};
}

}  // namespace foothill

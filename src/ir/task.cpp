#include "ir/task.h"

#include <algorithm>

namespace foothill {

bool Task::is_dense(size_t i) const {
  int64_t expected = 1;
  for (size_t d = 0; d < rank; expected *= extent(d), ++d) {
    if (stride(i, d) != expected) return false;
  }
  return true;
}

Footprint Task::footprint(size_t i) const {
  const int64_t size = size_of(operand(i).type);
  Footprint bytes = Footprint::of(addresses[i], static_cast<size_t>(size));
  for (size_t d = 0; d < rank; ++d) bytes.repeat(extent(d), stride(i, d) * size);
  return bytes;
}

int64_t Task::traffic() const {
  int64_t bytes = 0;
  for (size_t i = 0; i < operand_count(); ++i) {
    int64_t elements = 1;
    for (size_t d = 0; d < rank; ++d) elements *= stride(i, d) != 0 ? extent(d) : 1;
    bytes += elements * size_of(operand(i).type) * (int{operand(i).read} + int{operand(i).written});
  }
  return bytes;
}

bool same_shape(const Task& a, const Task& b) {
  if (a.rank != b.rank) return false;
  for (size_t d = 0; d < a.rank; ++d) {
    if (a.extent(d) != b.extent(d)) return false;
  }
  return true;
}

bool same_elements(const Task& a, size_t i, const Task& b, size_t j) {
  if (a.addresses[i] != b.addresses[j] || a.count != b.count || a.operand(i).single != b.operand(j).single ||
      size_of(a.operand(i).type) != size_of(b.operand(j).type)) {
    return false;
  }
  if (a.layout == nullptr && b.layout == nullptr) return true;
  if (!same_shape(a, b)) return a.is_dense(i) && b.is_dense(j);
  for (size_t d = 0; d < a.rank; ++d) {
    if (a.stride(i, d) != b.stride(j, d)) return false;
  }
  return true;
}

void lay_out(Task& task, Dims shape, std::span<const Strides> strides, size_t leader, Arena& arena) {
  std::array<size_t, kMaxRank> order{};
  size_t axes = 0;
  task.count = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    task.count *= shape[axis];
    if (shape[axis] == 1) continue;
    size_t at = axes++;
    for (; at > 0 && strides[leader][order[at - 1]] > strides[leader][axis]; --at) order[at] = order[at - 1];
    order[at] = axis;
  }

  std::array<int64_t, kMaxRank> extents{};
  size_t rank = 0;
  for (size_t k = 0; k < axes; ++k) {
    const size_t axis = order[k];
    const auto continues = [&](const Strides& s) { return s[axis] == s[order[rank - 1]] * extents[rank - 1]; };
    if (rank > 0 && std::ranges::all_of(strides, continues)) {
      extents[rank - 1] *= shape[axis];
    } else {
      order[rank] = axis;
      extents[rank++] = shape[axis];
    }
  }

  task.rank = 1;
  task.layout = nullptr;
  bool dense = rank <= 1;
  for (size_t i = 0; i < strides.size() && rank == 1; ++i) {
    dense = dense && (task.operand(i).single || strides[i][order[0]] == 1);
  }
  if (dense) return;

  auto* layout = arena.allocate<int64_t>((strides.size() + 1) * rank);
  for (size_t d = 0; d < rank; ++d) {
    layout[d] = extents[d];
    for (size_t i = 0; i < strides.size(); ++i) layout[(i + 1) * rank + d] = strides[i][order[d]];
  }
  task.rank = rank;
  task.layout = layout;
}

}  // namespace foothill

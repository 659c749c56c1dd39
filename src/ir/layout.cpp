#include "ir/layout.h"

#include <algorithm>

namespace foothill {
namespace {

bool continues(const Dimension& inner, const Dimension& outer) {
  const auto follows = [&](int64_t stride, int64_t next) {
    return next % inner.extent == 0 && next / inner.extent == stride;
  };
  return std::ranges::equal(inner.strides, outer.strides, follows);
}

bool all_dense(const Task& task, const Dimension& only) {
  for (size_t i = 0; i < task.operand_count(); ++i) {
    if (!task.operand(i).single() && only.strides[i] != 1 && only.extent != 1) return false;
  }
  return true;
}

}  // namespace

Dimensions simplified(Dimensions dimensions, std::optional<size_t> leader) {
  std::erase_if(dimensions, [](const Dimension& dimension) { return dimension.extent == 1; });
  // An insertion sort is stable, and takes no memory.
  const auto stride = [&](const Dimension& dimension) { return dimension.strides[*leader]; };
  for (auto next = dimensions.begin(); leader && next != dimensions.end(); ++next)
    std::rotate(std::ranges::upper_bound(dimensions.begin(), next, stride(*next), {}, stride), next, next + 1);

  Dimensions merged;
  for (const Dimension& dimension : dimensions) {
    if (!merged.empty() && continues(merged.back(), dimension)) {
      merged.back().extent *= dimension.extent;
    } else {
      merged.push_back(dimension);
    }
  }
  return merged;
}

void lay_out(Task& task, std::span<const Dimension> walked, size_t row_rank, std::span<const Dimension> indexed,
             Arena& arena) {
  const Dimension one_element;
  if (walked.empty()) walked = {&one_element, 1};
  task.count = 1;
  for (const Dimension& dimension : walked) task.count *= dimension.extent;
  task.rank = walked.size();
  task.row_rank = static_cast<uint8_t>(row_rank);
  task.indexed_rank = static_cast<uint8_t>(indexed.size());
  task.layout = nullptr;
  if (task.program->plain && task.rank == 1 && all_dense(task, walked[0])) return;

  auto* layout = arena.allocate<int64_t>((task.operand_count() + 1) * task.dims());
  for (size_t d = 0; d < task.dims(); ++d) {
    const Dimension& dimension = d < task.rank ? walked[d] : indexed[d - task.rank];
    layout[d] = dimension.extent;
    for (size_t i = 0; i < task.operand_count(); ++i) layout[(i + 1) * task.dims() + d] = dimension.strides[i];
  }
  task.layout = layout;
}

void lay_out(Task& task, Dims shape, std::span<const Strides> strides, size_t leader, Arena& arena) {
  Dimensions dimensions;
  for (size_t d = shape.size(); d-- > 0;) {
    Dimension& dimension = dimensions.emplace_back(Dimension{.extent = shape[d]});
    for (size_t i = 0; i < strides.size(); ++i) dimension.strides[i] = strides[i][d];
  }
  lay_out(task, simplified(std::move(dimensions), leader), 1, {}, arena);
}

}  // namespace foothill

// From the shape and strides of a Map, Rows or Scatter task to its simplest layout.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/task.h"

namespace foothill {

// One dimension of a task to be.
struct Dimension {
  int64_t extent = 1;
  std::array<int64_t, kMaxOperands> strides{};
};
// The innermost comes first.
using Dimensions = std::vector<Dimension>;

// Drops dimensions of one element, and merges neighbours where every operand allows it. With a `leader`, they are
// first put in that operand's memory order.
Dimensions simplified(Dimensions dimensions, std::optional<size_t> leader);

// Sets the task's count, ranks and layout. It already has its program.
void lay_out(Task& task, std::span<const Dimension> walked, size_t row_rank, std::span<const Dimension> indexed,
             Arena& arena);

// The strides of one operand, outermost dimension first.
using Strides = std::array<int64_t, kMaxRank>;
// Both steps for a plain Map, in the memory order of operand `leader`.
void lay_out(Task& task, Dims shape, std::span<const Strides> strides, size_t leader, Arena& arena);

}  // namespace foothill

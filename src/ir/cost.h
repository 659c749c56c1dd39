// How long work takes, in a unit that serves for every kind: one element of a Map. It is good to a factor of about ten.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ir/segments.h"

namespace foothill {

// For each query of an Attention. The lengths are data, and a page table has room for far more keys than most have.
inline int64_t likely_keys(const Task& task) {
  using namespace attention;
  constexpr int64_t kUsualContext = 4096;
  if (task.operand(kPageTable).read) return std::min(task.extent(kKeyRow), kUsualContext);
  return (task.extent(kKeyRow) - 1) / (task.operand(kSequences).read ? task.extent(kSequence) : 1) + 1;
}

inline int64_t cost_of(const Task& task) {
  constexpr int64_t kMultipliesPerUnit = 32;
  constexpr int64_t kUnitsPerSortedKey = 16;
  switch (task.program->kind) {
    case Kind::kContract:
      return task.extent_of(0, task.dims()) / (has_segments(*task.program) ? task.extent(contract::kSegment) : 1) /
             kMultipliesPerUnit;
    case Kind::kSort: return task.count * kUnitsPerSortedKey;
    case Kind::kAttention:
      return task.extent_of(attention::kQueryRow, task.rank) * likely_keys(task) *
             (1 + (task.extent(attention::kDepth) + task.extent(attention::kValueDepth)) / kMultipliesPerUnit);
    default: return task.count;
  }
}

inline int64_t cost_of_moving(size_t bytes) { return static_cast<int64_t>(bytes / sizeof(float)); }

}  // namespace foothill

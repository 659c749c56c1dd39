// How long work takes, in a unit that serves for every kind: one element of a Map. It is good to a factor of about ten.
#pragma once

#include <cstdint>

#include "ir/task.h"

namespace foothill {

inline int64_t cost_of(const Task& task) {
  constexpr int64_t kMultipliesPerUnit = 32;
  constexpr int64_t kUnitsPerSortedKey = 16;
  switch (task.program->kind) {
    case Kind::kContract: return task.count / kMultipliesPerUnit;
    case Kind::kSort: return task.count * kUnitsPerSortedKey;
    case Kind::kAttention:
      return task.extent_of(attention::kKeyRow, task.rank) *
             (1 + (task.extent(attention::kDepth) + task.extent(attention::kValueDepth)) / kMultipliesPerUnit);
    default: return task.count;
  }
}

inline int64_t cost_of_moving(size_t bytes) { return static_cast<int64_t>(bytes / sizeof(float)); }

}  // namespace foothill

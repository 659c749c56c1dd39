#pragma once

#include <cstdint>

namespace foothill::cpu {

// A matrix of FLOATs with dense rows.
struct FloatRows {
  float* start = nullptr;
  int64_t pitch = 0;

  float* row(int64_t r) const { return start + r * pitch; }
  FloatRows from(int64_t r, int64_t column) const { return {row(r) + column, pitch}; }
};

// No target's vectors hold more FLOATs than this.
inline constexpr int64_t kMostLanes = 16;

}  // namespace foothill::cpu

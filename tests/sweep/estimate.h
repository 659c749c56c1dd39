// Four billion calls of the C library take minutes. But a smooth function is all but a parabola over a run of
// neighbouring FLOATs, so five calls estimate the whole run, and only results that look bad need a call of their own.
#pragma once

#include <array>
#include <span>

#include "sweep/functions.h"

namespace foothill::test {

// Runs start at multiples of this in the order of bit patterns, so the values of each are evenly spaced.
inline constexpr size_t kRunLength = 256;
using Run = std::span<const float, kRunLength>;

// The most that an estimate is off, in ULP of a FLOAT.
inline constexpr double kEstimateUlps = 0x1p-9;

class Estimator {
 public:
  explicit Estimator(const Function& function) : function_(function) {}

  // Estimates the function on `inputs`. Returns true if it is constant there, and then leaves the values alone.
  bool estimate(Run inputs);

  // NaN where there is no estimate.
  const std::array<double, kRunLength>& values() const { return values_; }

 private:
  void rotate(double first, double spacing);

  const Function& function_;
  std::array<double, kRunLength> values_{};
  double table_spacing_ = 0;
  std::array<double, kRunLength> sines_{};
  std::array<double, kRunLength> cosines_{};
};

}  // namespace foothill::test

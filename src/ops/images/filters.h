// The cubic convolution kernel (Keys, 1981), at distances of 0 or more. `a` is its slope at distance 1.
#pragma once

#include "lower/values/math.h"

namespace foothill::ops {

using namespace lower;

inline Val cubic_weight(const Val& t, double a) {
  return select(t < 1, ((a + 2) * t - (a + 3)) * t * t + 1, select(t < 2, (((t - 5) * t + 8) * t - 4) * a, 0));
}

inline Val cubic_slope(const Val& t, double a) {
  return select(t < 1, (3 * (a + 2) * t - 2 * (a + 3)) * t, select(t < 2, ((3 * t - 10) * t + 8) * a, 0));
}

}  // namespace foothill::ops

// Resampling along one axis: each result is a weighted sum of a few elements, its taps.
#pragma once

#include <vector>

#include "lower/values/val.h"

namespace foothill::ops {

using namespace lower;

// Both arrays are [results, taps]. Without weights there is one tap, whose element is copied.
struct Taps {
  Val index;
  std::optional<Val> weight{};
};

// One set of taps for each of the last axes.
Val resampled(Val x, const std::vector<Taps>& taps);
// Its gradient, for an input of this shape.
Val resampled_back(Val grad, const std::vector<Taps>& taps, const Shape& shape);

}  // namespace foothill::ops

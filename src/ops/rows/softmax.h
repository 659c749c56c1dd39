// The softmax of a value, for the operators that have one inside.
#pragma once

#include "lower/values/math.h"
#include "lower/values/rows.h"

namespace foothill::ops {

using namespace lower;

inline Val softmax_of(const Val& x, const Axes& axes) {
  const Val powers = exp(x - largest(x, axes));
  return powers * (1 / sum(powers, axes));
}

}  // namespace foothill::ops

// What the normalisations share: taking out the mean and the deviation along some axes, and the gradient of that.
#pragma once

#include "lower/values/math.h"
#include "lower/values/rows.h"

namespace foothill::ops {

using namespace lower;

struct Standardized {
  Val mean;
  Val variance;
  Val rstd;
  Val value;
};

inline Standardized standardized(const Val& x, const Axes& axes, const Val& eps) {
  const Val centre = mean(x, axes);
  const Val deviation = x - centre;
  const Val variance = mean(deviation * deviation, axes);
  const Val rstd = 1 / sqrt(variance + eps);
  return {centre, variance, rstd, deviation * rstd};
}

// From the gradient of `value` to that of x.
inline Val standardized_gradient(const Val& grad, const Val& value, const Val& rstd, const Axes& axes) {
  return (grad - mean(grad, axes) - value * mean(grad * value, axes)) * rstd;
}

}  // namespace foothill::ops

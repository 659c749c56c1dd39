#pragma once

#include <functional>

#include "ops/arguments.h"

namespace foothill::ops {

// The norm of order p, in DOUBLE. combine(primitive, terms) reduces the terms that make up one norm.
Val p_norm(const Val& x, const ScalarIn& p, const std::function<Val(Primitive, const Val&)>& combine);
Val p_norm(const Val& x, const ScalarIn& p, const Axes& axes);

// The gradient of the distances between two sets of rows, for the first set. The arrays broadcast to [..., first row,
// second row, column]. An order below 0 stands for infinity.
Val distances_gradient(const Val& grad, const Val& difference, const Val& distances, double order);

}  // namespace foothill::ops

#pragma once

#include <functional>

#include "ops/arguments.h"

namespace foothill::ops {

// The norm of order p, in DOUBLE. combine(primitive, terms) reduces the terms that make up one norm.
Val p_norm(const Val& x, const ScalarIn& p, const std::function<Val(Primitive, const Val&)>& combine);
Val p_norm(const Val& x, const ScalarIn& p, const Axes& axes);

}  // namespace foothill::ops

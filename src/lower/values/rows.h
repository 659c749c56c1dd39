// Reductions and scans. The result keeps a size of 1 for each reduced axis. One that is used along the rows it came
// from is computed in the same task as its user.
#pragma once

#include "lower/values/val.h"

namespace foothill::lower {

// What a reduction of no terms gives.
Val identity(Primitive primitive, DType type);

// By Add, Mul, Min or Max, in x's type.
Val reduce(Primitive primitive, const Val& x, const Axes& axes);
inline Val sum(const Val& x, const Axes& axes) { return reduce(Primitive::kAdd, x, axes); }
inline Val largest(const Val& x, const Axes& axes) { return reduce(Primitive::kMax, x, axes); }
inline Val smallest(const Val& x, const Axes& axes) { return reduce(Primitive::kMin, x, axes); }
Val mean(const Val& x, const Axes& axes);

// Of all elements, in the order of their memory, by a plain Map. The result has rank 0.
Val total(Primitive primitive, const Val& x);

// Inclusive.
Val scan(Primitive primitive, const Val& x, int axis);

}  // namespace foothill::lower

// Short compositions that several families use.
#pragma once

#include "lower/values/val.h"

namespace foothill::ops {

using namespace lower;

// In its compute type, or in FLOAT if it is no floating or complex number.
inline Val inexact(const Val& x) { return is_integral(x.type()) ? x.to(DType::kFloat) : x.widened(); }

inline Axes all_axes(const Val& x) { return axes_between(0, x.rank()); }
// A reduction's result, with or without its sizes of 1.
inline Val kept_if(bool keep, const Val& reduced, const Axes& axes) { return keep ? reduced : reduced.squeeze(axes); }
// With sizes of 1 after its own, up to this rank.
inline Val trailed(const Val& x, size_t rank) { return x.reshape(joined(x.shape(), Shape(rank - x.rank(), 1))); }
inline Val transposed(const Val& x) { return x.move_axis(-1, -2); }

inline Val zero(DType type) { return constant(0, compute_type(type)).to(type); }
// Scratch memory that starts as 0.
Val zeros(const Shape& shape, DType type);
// The numbers as an INT64 vector. Each costs a task.
Val vector_of(Dims numbers);
// The gradient of a broadcast from `shape`.
Val sum_to(const Val& x, const Shape& shape);

// The least of the INT64 `places` at which x is the `extreme` of its row. NaN is the most extreme.
Val first_place_of(const Val& extreme, const Val& x, const Val& places, const Axes& axes);

// For each value, how many of the keys in its row come before it. The keys rise along their last axis. With `right`,
// equal ones count too.
Val sorted_rank(const Val& keys, const Val& values, bool right);

}  // namespace foothill::ops

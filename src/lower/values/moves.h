// Indexing, joining and padding.
#pragma once

#include <span>

#include "lower/values/val.h"

namespace foothill::lower {

struct Index {
  int axis;
  Val values;
};
// The elements of x at these indices, which broadcast with each other and with the axes that have none. An index
// outside its axis is a fault when the work runs. If x can be stored to, so can the result.
Val pick(const Val& x, const std::vector<Index>& indices);
// Likewise, the slices that `index` names. Its shape replaces the axis.
Val take(const Val& x, int axis, const Val& index);
Val flip(const Val& x, const Axes& axes);

// The parts have one type, and one shape but for the axis.
Val concatenate(std::vector<Val> parts, int axis);

struct Padding {
  int64_t before = 0;
  int64_t after = 0;
};
// One padding for each of the last axes. A negative one crops. `fill` has x's type.
Val pad(const Val& x, std::span<const Padding> paddings, const Val& fill);

}  // namespace foothill::lower

// Indexing, joining and padding.
#pragma once

#include <span>

#include "lower/val.h"

namespace foothill::lower {

// The slices of x that `index` names; its shape replaces the axis. An index outside the axis is a fault when the work
// runs. If x can be stored to, so can the result.
Val take(const Val& x, int axis, const Val& index);

// The parts have one type, and one shape but for the axis.
Val concatenate(std::vector<Val> parts, int axis);

struct Padding {
  int64_t before = 0;
  int64_t after = 0;
};
// One padding for each of the last axes. A negative one crops. `fill` has x's type.
Val pad(const Val& x, std::span<const Padding> paddings, const Val& fill);

}  // namespace foothill::lower

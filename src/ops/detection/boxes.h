// Upright boxes, and the ways in which tensors hold them.
#pragma once

#include <array>

#include "ops/composite/composite.h"

namespace foothill::ops {

// A box along one axis.
struct Span {
  Val low;
  Val high;

  static Span around(const Val& centre, const Val& size) { return {centre - size / 2, centre + size / 2}; }
  Val centre() const { return (low + high) / 2; }
  Val size() const { return high - low; }
};

// Along x, and along y.
using Box = std::array<Span, 2>;

// The axis runs through x1, y1, x2 and y2, and is dropped. The result is in the compute type.
inline Box box_of_corners(const Val& numbers, int axis) {
  const Val wide = numbers.widened();
  return {{{wide.at(axis, 0), wide.at(axis, 2)}, {wide.at(axis, 1), wide.at(axis, 3)}}};
}

// Likewise, through the centre's x and y, the width and the height.
inline Box box_of_centre(const Val& numbers, int axis) {
  const Val wide = numbers.widened();
  return {Span::around(wide.at(axis, 0), wide.at(axis, 2)), Span::around(wide.at(axis, 1), wide.at(axis, 3))};
}

inline Val area_of(const Box& box) { return box[0].size() * box[1].size(); }
// Its size is negative if the two lie apart.
inline Span common_part(const Span& a, const Span& b) { return {max(a.low, b.low), min(a.high, b.high)}; }
inline Val common_area(const Box& a, const Box& b) {
  return max(common_part(a[0], b[0]).size(), 0) * max(common_part(a[1], b[1]).size(), 0);
}

// The parts have one shape. They run along a new axis, and convert to `type`.
inline Val stacked_as(DType type, std::vector<Val> parts, int axis) {
  for (Val& part : parts) part = part.to(type).unsqueeze(axis);
  return concatenate(std::move(parts), axis);
}

// It is [boxes, numbers].
inline void require_box_rows(const In& boxes, int64_t numbers) {
  require_rank(boxes, 2);
  require_shape(boxes, {boxes.size(0), numbers});
}

}  // namespace foothill::ops

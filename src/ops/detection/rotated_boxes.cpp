#include "ops/detection/rotated_boxes.h"

#include <numbers>

namespace foothill::ops {
namespace {

struct Corner {
  Val x;
  Val y;
};

// The integral of clamp(y, -height, height) along an edge, over the part of it where |x| is at most `width`. Around a
// polygon these add up to the area that it shares with that rectangle. No corners of the intersection are found or
// sorted, so edges that coincide are no special case.
Val area_under_edge(const Corner& from, const Corner& to, const Val& width, const Val& height) {
  const Val first = clamp(from.x, -width, width);
  const Val last = clamp(to.x, -width, width);
  const auto y_at = [&](const Val& x) { return from.y + (x - from.x) / (to.x - from.x) * (to.y - from.y); };
  const Val first_y = y_at(first);
  const Val last_y = y_at(last);
  const Val lowest = min(first_y, last_y);
  const Val highest = max(first_y, last_y);
  const Val bottom = clamp(lowest, -height, height);
  const Val top = clamp(highest, -height, height);
  const Val rise = top - bottom;
  const Val mean = bottom + select(rise, rise * (highest - top + rise / 2) / (highest - lowest), 0);
  return select(last - first, (last - first) * mean, 0);
}

}  // namespace

Val radians_of(const Val& degrees) { return degrees * (std::numbers::pi / 180); }

RotatedBoxes::RotatedBoxes(const Box& upright, const Val& degrees)
    : table_(stacked_as(kFloat,
                        {upright[0].centre(), upright[1].centre(), upright[0].size() / 2, upright[1].size() / 2,
                         cos(radians_of(degrees)), sin(radians_of(degrees))},
                        0)) {}

Val RotatedBoxes::area() const { return 4 * row(kHalfWidth) * row(kHalfHeight); }

Val RotatedBoxes::common_area(const RotatedBoxes& other) const {
  // All is seen from this box, which is then upright and around the origin.
  const auto seen = [&](const Val& x, const Val& y) {
    return Corner{x * row(kCosine) + y * row(kSine), y * row(kCosine) - x * row(kSine)};
  };
  const Corner centre = seen(other.row(kX) - row(kX), other.row(kY) - row(kY));
  const Corner turn = seen(other.row(kCosine), other.row(kSine));
  const Val width = abs(row(kHalfWidth));
  const Val height = abs(row(kHalfHeight));
  const Val other_width = abs(other.row(kHalfWidth));
  const Val other_height = abs(other.row(kHalfHeight));
  const auto corner = [&](const Val& x, const Val& y) {
    return Corner{centre.x + (x * turn.x - y * turn.y), centre.y + (x * turn.y + y * turn.x)};
  };
  const std::array corners{corner(-other_width, other_height), corner(other_width, other_height),
                           corner(other_width, -other_height), corner(-other_width, -other_height)};
  Val common = area_under_edge(corners[3], corners[0], width, height);
  for (size_t k = 1; k < corners.size(); ++k)
    common = common + area_under_edge(corners[k - 1], corners[k], width, height);

  // For boxes that lie apart the edges cancel only up to rounding. Such boxes have a gap along one of their axes.
  const auto reach = [&](const Val& along, const Val& across) { return along * abs(turn.x) + across * abs(turn.y); };
  const Val are_apart = (abs(centre.x) >= width + reach(other_width, other_height)) +
                        (abs(centre.y) >= height + reach(other_height, other_width)) +
                        (abs(centre.x * turn.x + centre.y * turn.y) >= other_width + reach(width, height)) +
                        (abs(centre.y * turn.x - centre.x * turn.y) >= other_height + reach(height, width));
  return select(are_apart, 0, max(common, 0));
}

}  // namespace foothill::ops

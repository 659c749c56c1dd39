// Boxes that are turned about their centres.
#pragma once

#include "ops/detection/boxes.h"

namespace foothill::ops {

Val radians_of(const Val& degrees);

// A positive angle turns the x axis toward the y axis.
class RotatedBoxes {
 public:
  RotatedBoxes(const Box& upright, const Val& degrees);
  // From what table() gave, or from a view or a selection of that along its other axes.
  explicit RotatedBoxes(Val table) : table_(std::move(table)) {}

  // [numbers of a box, ...], in memory.
  const Val& table() const { return table_; }
  // Negative if just one of the sides is.
  Val area() const;
  Val common_area(const RotatedBoxes& other) const;

 private:
  enum Row : uint8_t { kX, kY, kHalfWidth, kHalfHeight, kCosine, kSine };
  Val row(Row which) const { return table_.at(0, which); }

  Val table_;
};

}  // namespace foothill::ops

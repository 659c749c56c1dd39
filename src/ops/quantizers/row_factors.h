// The scales and offsets of a tensor's rows, which run along its last axis and may fall into consecutive groups.
#pragma once

#include "ops/composite/composite.h"

namespace foothill::ops {

class RowFactors {
 public:
  enum class Bounds : uint8_t { kEnds, kCounts };
  // What becomes of a row after the last group.
  enum class Rest : uint8_t { kFault, kJoinsLast };

  // `bounds` has an entry for each group. Without it, all rows are one group.
  RowFactors(const In& x, OptionalIn bounds, Bounds kind, Rest rest);

  // In a shape that broadcasts to the rows. For each group, `factors` has `width` values or one.
  Val of(const In& factors, int64_t width) const;

 private:
  int64_t groups_ = 1;
  std::optional<Val> group_of_row_;
};

// INT32 sums as the FLOAT numbers that they stand for. An INT32 bias comes before the scales, and another after them.
Val dequantized_sums(const In& sums, const RowFactors& factors, OptionalIn weight_scale, OptionalIn row_scale,
                     OptionalIn bias);

}  // namespace foothill::ops

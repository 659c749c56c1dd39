#include "ops/quantizers/row_factors.h"

namespace foothill::ops {

RowFactors::RowFactors(const In& x, OptionalIn bounds, Bounds kind, Rest rest) {
  if (!bounds) return;
  require_rank(*bounds, 1);
  require_not_empty(*bounds);
  groups_ = bounds->count();
  const Val ends = kind == Bounds::kEnds ? bounds->to(kInt64) : scan(Primitive::kAdd, bounds->to(kInt64), 0);
  const Val group = sorted_rank(ends, positions_in(shape_of(Dims(x.shape()).first(x.rank() - 1))), true);
  group_of_row_ = rest == Rest::kFault ? group : min(group, groups_ - 1);
}

Val RowFactors::of(const In& factors, int64_t width) const {
  const Shape& shape = factors.shape();
  const bool is_whole = shape == Shape{groups_, width} || (groups_ == 1 && shape == Shape{width});
  if (!is_whole && shape != Shape{groups_} && shape != Shape{groups_, 1}) {
    refuse("{0} has shape {1}, but for {2} group(s) of rows it must have the shape [{2}, {3}] or [{2}]", factors.name(),
           to_text(shape), groups_, width);
  }
  const Val table = factors.reshape({groups_, is_whole ? width : 1});
  return group_of_row_ ? take(table, 0, *group_of_row_) : table.at(0, 0);
}

Val dequantized_sums(const In& sums, const RowFactors& factors, OptionalIn weight_scale, OptionalIn row_scale,
                     OptionalIn bias) {
  const int64_t width = sums.size(-1);
  const bool bias_is_first = bias && bias->type() == kInt32;
  Val real = (bias_is_first ? sums + factors.of(*bias, width) : Val(sums)).to(kFloat);
  if (weight_scale) real = real * factors.of(*weight_scale, width).widened();
  if (row_scale) {
    const Shape rows = sums.shape_with(-1, 1);
    if (without_ones(row_scale->shape()) != without_ones(rows)) require_shape(*row_scale, rows);
    real = real * row_scale->reshape(rows);
  }
  return bias && !bias_is_first ? real + factors.of(*bias, width).widened() : real;
}

}  // namespace foothill::ops

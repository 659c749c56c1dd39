// With TND, softmax statistics have the shape [token, head], but unless a caller asks for that order they hold each
// sequence in turn as [head, query].
#pragma once

#include "ops/composite/composite.h"

namespace foothill::ops {

// Each statistic is written this many times.
inline constexpr int64_t kStatisticCopies = 8;

class StatisticOrder {
 public:
  // `totals` are INT64 running totals of the lengths. The tokens after the last make one more sequence.
  StatisticOrder(const Val& totals, int64_t tokens, int64_t heads) : shape_{tokens, heads} {
    const Val end = argument(Value::of(tokens), kInt64).reshape({1});
    const Val edges = in_memory(concatenate({constant(0, kInt64).reshape({1}), totals, end}, 0));
    const Val sequence = sorted_rank(totals, positions(tokens), true);
    first_ = in_memory(take(edges, 0, sequence)).unsqueeze(1);
    count_ = in_memory(take(edges, 0, sequence + 1).unsqueeze(1) - first_);
  }

  // Each takes an array of [token, head] in the other order.
  Val by_token(const Val& x) const {
    return take(x.flat(), 0, first_ * (shape_[1] - 1) + positions(shape_[1]) * count_ + positions_along(x, 0));
  }
  Val by_sequence(const Val& x) const {
    const Val place = positions_in(shape_) - first_ * shape_[1];
    return take(x.flat(), 0, (first_ + place - place / count_ * count_) * shape_[1] + place / count_);
  }

 private:
  Shape shape_;
  // Of each token's sequence.
  Val first_{nullptr, {}};
  Val count_{nullptr, {}};
};

}  // namespace foothill::ops

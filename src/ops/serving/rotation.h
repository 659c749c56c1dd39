// Rotary positions as a step of a larger operator.
#pragma once

#include "ops/training/pairs.h"

namespace foothill::ops {

// In FLOAT. The last size of x is even, and the factors have it too and broadcast to the others.
inline Val rotated(const Val& x, const Val& cos, const Val& sin, RotaryMode mode) {
  const RotaryMode read = mode == kInterleaveHalf ? kInterleave : mode;
  const RotaryMode written = mode == kInterleaveHalf ? kHalf : mode;
  return produced(x.shape(), kFloat, [=](const Val& target) {
    store_turned(pairs_of(target, written), pairs_of(x, read), pairs_of(cos, written), pairs_of(sin, written));
  });
}

// The factors are alike, have the rank and the even last size of `shape`, and broadcast to it.
inline void require_rotary_factors(const In& cos, const In& sin, const Shape& shape) {
  require_rank(cos, shape.size());
  require_shape(cos, cos.shape_with(-1, shape.back()));
  require_multiple(cos, static_cast<int>(cos.rank()) - 1, 2);
  require_broadcast_to(cos, shape);
  require_same_shape(sin, cos);
}

}  // namespace foothill::ops

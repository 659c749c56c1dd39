// The ways in which gated activations and rotary positions pair the elements of a tensor.
#pragma once

#include "ops/composite/composite.h"

namespace foothill::ops {

// The first and the second element of each pair.
using Pairs = std::pair<Val, Val>;

inline void require_multiple(const In& x, int axis, int64_t unit) {
  if (x.size(axis) % unit != 0)
    refuse("{} has shape {}, but the size of dimension {} must be a multiple of {}", x.name(), to_text(x.shape()), axis,
           unit);
}

inline Pairs halves(const In& x, Int64 dim) {
  require_rank(x, 1, kMaxRank);
  const int axis = axis_of(dim, x);
  require_multiple(x, axis, 2);
  const int64_t half = x.size(axis) / 2;
  return {x.slice(axis, 0, half).widened(), x.slice(axis, half, half).widened()};
}

enum RotaryMode : uint8_t { kHalf, kInterleave, kQuarter, kInterleaveHalf };

// Those that turn together.
inline Pairs pairs_of(const Val& x, int64_t mode) {
  const int64_t half = x.size(-1) / 2;
  if (mode == kInterleave) return {x.slice(-1, 0, half, 2), x.slice(-1, 1, half, 2)};
  const Val sides = mode == kQuarter ? x.split(-1, 2, half).split(-1, 2, half / 2) : x.split(-1, 2, half);
  return {sides.at(-2, 0), sides.at(-2, 1)};
}

// Computed in FLOAT. Each element of a pair may have factors of its own.
inline void store_turned(const Pairs& target, const Pairs& x, const Pairs& cos, const Pairs& sin) {
  const Val a = x.first.widened();
  const Val b = x.second.widened();
  store(target.first, a * cos.first.widened() - b * sin.first.widened());
  store(target.second, b * cos.second.widened() + a * sin.second.widened());
}

}  // namespace foothill::ops

#include "ops/images/taps.h"

#include "ops/composite/composite.h"

namespace foothill::ops {
namespace {

// A tap without weight is a mere filler, so even an infinite element under it adds nothing.
Val weighted(const Val& x, const Val& weight, int tap_axis) {
  const Val factor = trailed(in_memory(weight.to(x.type())), 1 - tap_axis);
  return select(factor, x * factor, 0);
}

}  // namespace

Val resampled(Val x, const std::vector<Taps>& taps) {
  for (int axis = -1; axis >= -std::ssize(taps); --axis) {
    const auto& [index, weight] = taps.end()[axis];
    x = take(x, axis, in_memory(index));
    x = (weight ? sum(weighted(x.widened(), *weight, axis), {axis}) : x).squeeze({axis});
  }
  return x;
}

Val resampled_back(Val grad, const std::vector<Taps>& taps, const Shape& shape) {
  for (int axis = -static_cast<int>(taps.size()); axis < 0; ++axis) {
    const auto& [index, weight] = taps.end()[axis];
    const Val terms = grad.widened().unsqueeze(axis);
    grad = zeros(grad.shape_with(axis, shape.end()[axis]), terms.type());
    accumulate(take(grad, axis, in_memory(index)), weight ? weighted(terms, *weight, axis) : terms);
  }
  return grad;
}

}  // namespace foothill::ops

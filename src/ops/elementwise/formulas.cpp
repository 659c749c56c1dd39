#include "ops/elementwise/formulas.h"

#include <cfloat>
#include <cmath>
#include <numbers>

namespace foothill::ops {
namespace {

// -inf times a factor that has gone to 0 would be NaN, where the limit is -0.
Val finite_below(Val x) { return max(x, -FLT_MAX); }

// x / (1 + e^t). Where e^t would overflow though the quotient is still a FLOAT, e^64 is taken out of it.
Val gated(Val x, Val t) {
  const Val far = t > 80;
  return finite_below(x) / (1 + exp(t - far * 64)) * select(far, std::exp(-64.0), 1);
}

}  // namespace

Val silu(Val x) { return gated(x, -x); }

// 0.5 (1 + tanh u) is 1 / (1 + e^-2u), which does not cancel in the left tail.
Val gelu_tanh(Val x) {
  const double scale = -2 * std::sqrt(2 / std::numbers::pi);
  return gated(x, x * (scale + scale * 0.044715 * (x * x)));
}

Val gelu_erf(Val x) { return 0.5 * finite_below(x) * erfc(x * (-1 / std::numbers::sqrt2)); }

// The activation is x * sigmoid(t).
Val gelu_tanh_backward(Val grad, Val x) {
  const double scale = 2 * std::sqrt(2 / std::numbers::pi);
  // Further out the slope is 0 or 1 to the last bit, and the cube could overflow.
  const Val near = clamp(x, -30, 30);
  const Val t = near * (scale + scale * 0.044715 * (near * near));
  const Val slope = scale + 3 * scale * 0.044715 * (near * near);
  return grad * sigmoid(t) * (1 + near * slope * sigmoid(-t));
}

Val gelu_erf_backward(Val grad, Val x) {
  const Val near = clamp(x, -40, 40);
  const Val density = exp(-0.5 * (near * near)) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
  return grad * (0.5 * erfc(near * (-1 / std::numbers::sqrt2)) + near * density);
}

const Formulas& formulas() {
  static const auto& shared = *new Formulas;
  return shared;
}

}  // namespace foothill::ops

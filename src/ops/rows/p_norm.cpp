#include "ops/rows/p_norm.h"

#include <cmath>

#include "ops/composite/composite.h"
#include "ops/elementwise/formulas.h"

namespace foothill::ops {

// The sums are in DOUBLE, which keeps 100M elements well within 1e-6.
Val p_norm(const Val& x, const ScalarIn& p, const std::function<Val(Primitive, const Val&)>& combine) {
  const double order = p.inspect().real();
  if (std::isnan(order)) refuse("{} is NaN, but it must be the order of a norm", p.name());
  const auto sum_of = [&](const Val& terms) { return combine(Primitive::kAdd, terms.to(kDouble)); };
  const Val v = is_complex(x.type()) ? abs(x).to(kDouble) : x.widened();
  if (order == 0 || x.count() == 0) return sum_of(not_equal(v, 0));
  if (order == 1) return sum_of(abs(v));
  if (order == 2) return sqrt(sum_of(v.to(kDouble) * v.to(kDouble)));

  const Val magnitude = abs(v).to(kDouble);
  Val scale = combine(order > 0 ? Primitive::kMax : Primitive::kMin, magnitude);
  if (std::isinf(order)) return scale;
  // Dividing by the element that dominates keeps every power in range. One of 0, infinity or NaN is the norm itself.
  const Val powers = sum_of(pow(magnitude / scale, p.to(kDouble)));
  return select(equal(scale / scale, 1), scale * pow(powers, 1 / p.to(kDouble)), scale);
}

Val p_norm(const Val& x, const ScalarIn& p, const Axes& axes) {
  return p_norm(x, p, [&](Primitive primitive, const Val& terms) { return reduce(primitive, terms, axes); });
}

Val distances_gradient(const Val& grad, const Val& difference, const Val& distances, double order) {
  const DType type = difference.type();
  // The largest difference equals the distance only after the same rounding.
  const Val share = order < 0 || std::isinf(order)
                        ? equal(abs(difference).to(distances.type()).to(type), distances.to(type))
                        : pow(abs(difference) / distances.to(type), argument(order, type) - 1);
  const Val slope = order == 0 ? difference * 0 : select(difference, sign(difference) * share, 0);
  return sum(grad.to(type) * slope, {-2}).squeeze({-2});
}

}  // namespace foothill::ops

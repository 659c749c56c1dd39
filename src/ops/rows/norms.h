// What the norms of each sample share with the fused operators that have one inside.
#pragma once

#include "ops/composite/composite.h"
#include "ops/rows/standardization.h"

namespace foothill::ops {

struct RmsNormalized {
  Val rstd;
  Val value;
};

// In FLOAT.
inline RmsNormalized rms_normalized(const Val& x, const Axes& axes, const Val& gamma, const ScalarIn& epsilon) {
  const Val wide = x.widened();
  const Val rstd = 1 / sqrt(mean(wide * wide, axes) + epsilon.to(kFloat));
  return {rstd, wide * rstd * gamma.widened()};
}

void add_rms_norm(In x1, In x2, In gamma, Double epsilon, Out y, Out rstd_out, Out x_out);

// Both have the shape `declared`, and meet the value as `shape`.
inline Val scaled_and_shifted(Val value, const std::optional<In>& scale, const std::optional<In>& shift,
                              const Shape& declared, const Shape& shape) {
  const auto factor = [&](const In& x) {
    require_shape(x, declared);
    return x.reshape(shape).widened();
  };
  if (scale) value = value * factor(*scale);
  return shift ? value + factor(*shift) : value;
}

// A saved statistic, so that it broadcasts to x. The axes are x's last.
inline Val for_each_row(const In& statistic, const Val& x, const Axes& axes) {
  const Shape shape = joined(Dims(x.shape()).first(x.rank() - axes.size()), Shape(axes.size(), 1));
  require_count(statistic, count_of(shape));
  return statistic.reshape(shape).widened();
}

// The gradients of value * weight + bias, where the value is x standardised along the axes, and `parameters` is the
// shape in which the weight and the bias meet it.
struct NormGradients {
  Val input;
  Val weight;
  Val bias;

  NormGradients(const Val& grad, const Val& value, const Val& rstd, const Axes& axes, const Val& weighted_grad,
                const Shape& parameters)
      : input(standardized_gradient(weighted_grad, value, rstd, axes)),
        weight(sum_to(grad * value, parameters)),
        bias(sum_to(grad, parameters)) {}

  void store_wanted(const In& x, const Shape& declared, const OutputMask& mask, OptionalOut input_out,
                    OptionalOut weight_out, OptionalOut bias_out) const {
    if (const Out* out = mask.wanted(0, 3, input_out))
      store(out->expect(x.shape(), x.type()).reshape(input.shape()), input);
    if (const Out* out = mask.wanted(1, 3, weight_out)) out->assign(weight.reshape(declared));
    if (const Out* out = mask.wanted(2, 3, bias_out)) out->assign(bias.reshape(declared));
  }
};

}  // namespace foothill::ops

// Norms of the sum of a layer's result and its residual, and other variants of LayerNorm and RmsNorm.
#include "ops/fused/families.h"
#include "ops/rows/norms.h"

namespace foothill::ops {
namespace {

// In FLOAT, and not rounded to the type of its terms.
Val sum_of_alike(const In& x1, const In& x2) {
  require_same_shape(x2, x1);
  return x1.widened() + x2.widened();
}

void add_layer_norm(In x1, In x2, In gamma, In beta, OptionalIn bias, Double epsilon, bool gives_sum, Out y,
                    Out mean_out, Out rstd_out, Out x_out) {
  const Shape& tail = gamma.shape();
  const Axes axes = require_tail_shape(gamma.name(), tail, x1);
  const Val x = scaled_and_shifted(sum_of_alike(x1, x2), {}, bias, tail, tail);
  const DType type = x1.type() == x2.type() ? x1.type() : kFloat;
  const auto [centre, variance, rstd, value] = standardized(x, axes, epsilon.to(kFloat));
  y = scaled_and_shifted(value, gamma, beta, tail, tail).to(type);
  if (gives_sum) x_out = x.to(type);
  const Shape shape = joined(Dims(x.shape()).first(x.rank() - axes.size()), Shape{1});
  mean_out = centre.reshape(shape);
  rstd_out = rstd.reshape(shape);
}

// Of a LayerNorm of x, which is FLOAT.
NormGradients layer_norm_gradients(const In& grad, const Val& x, const In& gamma, const In& centre, const In& rstd) {
  require_shape(grad, x.shape());
  const Axes axes = require_tail_shape(gamma.name(), gamma.shape(), grad);
  const Val scale = for_each_row(rstd, x, axes);
  const Val value = (x - for_each_row(centre, x, axes)) * scale;
  return {grad.widened(), value, scale, axes, grad.widened() * gamma.widened(), gamma.shape()};
}

void add_layer_norm_backward(In grad, In x1, In x2, In rstd, In centre, In gamma, OptionalIn sum_grad, Out x_grad,
                             Out gamma_grad, Out beta_grad) {
  const NormGradients gradients = layer_norm_gradients(grad, sum_of_alike(x1, x2), gamma, centre, rstd);
  if (sum_grad) require_same_shape(*sum_grad, x1);
  x_grad = (sum_grad ? gradients.input + sum_grad->widened() : gradients.input).to(x1.type());
  gamma_grad = gradients.weight;
  beta_grad = gradients.bias;
}

Val deep_sum(const In& x, const In& gx, Double alpha) {
  require_same_type(gx, x);
  require_same_shape(gx, x);
  return alpha.to(kFloat) * x.widened() + gx.widened();
}

void deep_norm(In x, In gx, In beta, In gamma, Double alpha, Double epsilon, Out mean_out, Out rstd_out, Out y) {
  const Axes axes = require_tail_shape(gamma.name(), gamma.shape(), x);
  const auto [centre, variance, rstd, value] = standardized(deep_sum(x, gx, alpha), axes, epsilon.to(kFloat));
  y = scaled_and_shifted(value, gamma, beta, gamma.shape(), gamma.shape()).to(x.type());
  mean_out = centre;
  rstd_out = rstd;
}

void deep_norm_backward(In grad, In x, In gx, In gamma, In centre, In rstd, Double alpha, Out x_grad, Out gx_grad,
                        Out beta_grad, Out gamma_grad) {
  const NormGradients gradients = layer_norm_gradients(grad, deep_sum(x, gx, alpha), gamma, centre, rstd);
  x_grad = (alpha.to(kFloat) * gradients.input).to(x.type());
  gx_grad = gradients.input.to(x.type());
  beta_grad = gradients.bias;
  gamma_grad = gradients.weight;
}

void gemma_rms_norm(In x, In gamma, Double epsilon, Out y, Out rstd_out) {
  const Axes axes = require_tail_shape(gamma.name(), gamma.shape(), x);
  const auto [rstd, value] = rms_normalized(x, axes, gamma.widened() + 1, epsilon);
  y = value.to(x.type());
  rstd_out = rstd;
}

void add_rms_norm_cast(In x1, In x2, In gamma, Double epsilon, Out wide_y, Out y, Out rstd_out, Out x_out) {
  require_same_type(x2, x1);
  const Val x = sum_of_alike(x1, x2).to(x1.type());
  const auto [rstd, value] = rms_normalized(x, require_tail_shape(gamma.name(), gamma.shape(), x1), gamma, epsilon);
  wide_y = value;
  y = value.to(x.type());
  rstd_out = rstd;
  x_out = x;
}

void inplace_add_rms_norm(InOut x1, InOut x2, In gamma, Double epsilon, Out rstd_out) {
  add_rms_norm(x1, x2, gamma, epsilon, x1, rstd_out, x2);
}

}  // namespace

std::vector<Operator> residual_norms() {
  const auto wide = [](const char* name) { return Parameter(name, {kFloat}); };
  const auto alike = [](CardRule rule) { return rule.with("gamma", rule.types); };
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "AddLayerNorm",
       .parameters = {"x1", "x2", "gamma", "beta", "bias", "epsilon", "additionalOutput", "yOut", wide("meanOut"), wide("rstdOut"), "xOut"},
       .body = composite("xOut = x1 + x2 + bias; yOut, meanOut and rstdOut are the LayerNorm of that sum", add_layer_norm),
       .computes = kFloats, .accepts = {tested(kFloat16And32)},
       .note = "`gamma`, `beta` and `bias` have the last sizes of `x1`, for all of which the statistics have a single 1. "
               "If `x1` and `x2` differ in type, the results are FLOAT. `xOut` is written only with `additionalOutput`.",
       .guessed = "`bias`, which the plug-in never sends"},
      {.name = "AddLayerNormGrad",
       .parameters = {"dy", "x1", "x2", wide("rstd"), wide("mean"), "gamma", "dsum", "dxOut", wide("dgammaOut"), wide("dbetaOut")},
       .body = composite("dxOut, dgammaOut, dbetaOut = the gradients of AddLayerNorm", add_layer_norm_backward),
       .computes = kFloats, .accepts = {like("AddLayerNorm")},
       .note = "`dsum` is the gradient of that operator's `xOut`. `dxOut` serves both terms, and has the type of `x1`."},
      {.name = "DeepNorm", .parameters = {"x", "gx", "beta", "gamma", "alpha", "epsilon", wide("meanOut"), wide("rstdOut"), "yOut"},
       .body = composite("yOut, meanOut and rstdOut are the LayerNorm of alpha * x + gx", deep_norm), .computes = kFloats,
       .accepts = {tested({kFloat})},
       .note = "`gamma` and `beta` have the last sizes of `x`, and the statistics have 1 for each of those."},
      {.name = "DeepNormGrad",
       .parameters = {"dy", "x", "gx", "gamma", wide("mean"), wide("rstd"), "alpha", "dxOut", "dgxOut", wide("dbetaOut"), wide("dgammaOut")},
       .body = composite("dxOut, dgxOut, dbetaOut, dgammaOut = the gradients of DeepNorm", deep_norm_backward),
       .computes = kFloats, .accepts = {tested({kFloat})}},
      {.name = "GemmaRmsNorm", .parameters = {"x", "gamma", "epsilon", "yOut", wide("rstdOut")},
       .body = composite("as RmsNorm, with 1 + gamma for gamma", gemma_rms_norm), .computes = kFloats,
       .accepts = {alike(tested({kFloat16})), alike(tested({kFloat}))}},
      {.name = "AddRmsNormCast", .parameters = {"x1", "x2", "gamma", "epsilon", wide("y1Out"), "y2Out", wide("rstdOut"), "xOut"},
       .body = composite("y2Out, rstdOut and xOut are those of AddRmsNorm; y1Out = y2Out before it is rounded", add_rms_norm_cast),
       .computes = kHalves, .accepts = {presumed(kHalves)}},
      {.name = "InplaceAddRmsNorm", .parameters = {"x1Ref", "x2Ref", "gamma", "epsilon", wide("rstdOut")},
       .body = composite("as AddRmsNorm, with x1Ref for yOut and x2Ref for xOut", inplace_add_rms_norm), .computes = kFloats,
       .accepts = {alike(tested({kFloat16})), alike(tested({kFloat})), like("AddRmsNorm")},
       .limits = "By the plug-in's documents for AddRmsNorm, nothing is empty."},
  });
  // clang-format on
}

}  // namespace foothill::ops

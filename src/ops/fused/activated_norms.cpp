// GroupNorm with an activation after it, as diffusion models have it.
#include "ops/card/limits.h"
#include "ops/composite/option_checks.h"
#include "ops/elementwise/formulas.h"
#include "ops/fused/families.h"
#include "ops/rows/norms.h"

namespace foothill::ops {
namespace {

// A tensor [N, C, ...] as [N, groups, C / groups, ...].
class ChannelGroups {
 public:
  ChannelGroups(const In& x, Int64 groups) : x_(x), groups_(groups) {
    require_rank(x, 2, kMaxRank);
    require_divisor(groups, "the number of channels", x.size(1));
  }

  Val of(const Val& tensor) const { return tensor.split(1, groups_, x_.size(1) / groups_); }
  Axes axes() const { return axes_between(2, x_.rank() + 1); }
  // The shape in which a number for each channel meets the groups.
  Shape per_channel() const { return joined(Shape{groups_, x_.size(1) / groups_}, Shape(x_.rank() - 2, 1)); }
  Val affine(const Val& value, OptionalIn gamma, OptionalIn beta) const {
    return scaled_and_shifted(value, gamma, beta, {x_.size(1)}, per_channel());
  }
  void store_to(const Out& out, const Val& value) const { store(of(out.expect(x_.shape(), x_.type())), value); }

 private:
  In x_;
  int64_t groups_;
};

void store_activated_norm(const In& x, OptionalIn gamma, OptionalIn beta, Int64 group_count, Double eps,
                          const std::function<Val(const Val&)>& activation, const Out& out, const Out& mean_out,
                          const Out& rstd_out) {
  const ChannelGroups groups(x, group_count);
  const auto [centre, variance, rstd, value] = standardized(groups.of(x).widened(), groups.axes(), eps.to(kFloat));
  groups.store_to(out, activation(groups.affine(value, gamma, beta)));
  mean_out.assign(centre.squeeze(groups.axes()));
  rstd_out.assign(rstd.squeeze(groups.axes()));
}

void group_norm_silu(In self, OptionalIn gamma, OptionalIn beta, Int64 groups, Double eps, Out out, Out mean_out,
                     Out rstd_out) {
  kPlugInLimits.note_if_empty(self);
  store_activated_norm(self, gamma, beta, groups, eps, silu, out, mean_out, rstd_out);
}

void group_norm_swish(In x, In gamma, In beta, Int64 groups, Text format, Double eps, bool activates, Double scale,
                      Out out, Out mean_out, Out rstd_out) {
  choice_of(format, {"NCHW"});
  const auto swish = [&](const Val& y) { return activates ? y * sigmoid(scale.to(kFloat) * y) : y; };
  store_activated_norm(x, gamma, beta, groups, eps, swish, out, mean_out, rstd_out);
}

void group_norm_swish_backward(In grad, In centre, In rstd, In x, In gamma, In beta, Int64 group_count, Text format,
                               Double scale, bool gives_gamma, bool gives_beta, Out x_grad, Out gamma_grad,
                               Out beta_grad) {
  choice_of(format, {"NCHW"});
  const ChannelGroups groups(x, group_count);
  require_same_shape(grad, x);
  kPlugInLimits.note_if_above("the number of channels in a group", x.size(1) / group_count, 4000);
  const Val input = groups.of(x).widened();
  const Val spread = for_each_row(rstd, input, groups.axes());
  const Val value = (input - for_each_row(centre, input, groups.axes())) * spread;
  const Val g = silu_gradient(groups.of(grad).widened(), scale.to(kFloat) * groups.affine(value, gamma, beta));
  const NormGradients gradients(g, value, spread, groups.axes(), groups.affine(g, gamma, {}), groups.per_channel());
  groups.store_to(x_grad, gradients.input);
  if (gives_gamma) gamma_grad.assign(gradients.weight.flat());
  if (gives_beta) beta_grad.assign(gradients.bias.flat());
}

}  // namespace

std::vector<Operator> activated_norms() {
  const auto alike = [](CardRule rule) { return rule.with("gamma", rule.types).with("beta", rule.types); };
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "GroupNormSilu", .parameters = {"self", "gamma", "beta", "group", "eps", "out", "meanOut", "rstdOut"},
       .body = composite("out = silu(GroupNorm(self))", group_norm_silu), .computes = kFloats,
       .accepts = {tested({kFloat}), documented(kFloats), documented(kFloat16And32).on({Chip::kInference})},
       .note = "The statistics are [N, group], and `gamma` and `beta` are [C].",
       .limits = "By the plug-in's documents, nothing is empty.", .missing_on = {Chip::kTraining, Chip::kEdge}},
      {.name = "GroupNormSwish",
       .parameters = {"x", "gamma", "beta", "numGroups", "dataFormat", "eps", "activateSwish", "swishScale", "yOut", "meanOut", "rstdOut"},
       .body = composite("y = GroupNorm(x); yOut = y * sigmoid(swishScale * y)", group_norm_swish), .computes = kFloats,
       .accepts = {alike(tested({kFloat})), alike(documented({kFloat16})), alike(documented({kBFloat16}))},
       .note = "The statistics are [N, numGroups], and `gamma` and `beta` are [C]. `dataFormat` is `NCHW`.",
       .guessed = "without `activateSwish`, `yOut` is y", .missing_on = chips_before_a2()},
      {.name = "GroupNormSwishGrad",
       .parameters = {"dy", "mean", "rstd", "x", "gamma", "beta", "numGroups", "dataFormat", "swishScale", "dgammaIsRequired",
                      "dbetaIsRequired", "dxOut", "dgammaOut", "dbetaOut"},
       .body = composite("dxOut, dgammaOut, dbetaOut = the gradients of GroupNormSwish", group_norm_swish_backward),
       .computes = kFloats, .accepts = {tested({kFloat}), like("GroupNormSwish")},
       .limits = "By the plug-in's documents, a group has at most 4,000 channels.", .missing_on = chips_before_a2()},
  });
  // clang-format on
}

}  // namespace foothill::ops

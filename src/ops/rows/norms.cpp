// Normalisations of each sample by itself, and their gradients.
#include "ops/rows/norms.h"

#include "ops/card/limits.h"
#include "ops/composite/composite.h"
#include "ops/rows/families.h"

namespace foothill::ops {
namespace {

void store_rms_norm(const Val& x, const Axes& axes, const Val& gamma, Double epsilon, const Out& y,
                    const Out& rstd_out) {
  const auto [rstd, value] = rms_normalized(x, axes, gamma, epsilon);
  y = value.to(x.type());
  rstd_out = rstd;
}

void rms_norm(In x, In gamma, Double epsilon, Out y, Out rstd_out) {
  const Axes axes = require_tail_shape(gamma.name(), gamma.shape(), x);
  if (x.soc().chip == Chip::kInference && x.size(-1) < 32 / size_of(x.type()))
    kPlugInLimits.note(shape_text(x), "its rows have at least 32 bytes on Atlas inference");
  store_rms_norm(x, axes, gamma, epsilon, y, rstd_out);
}

void layer_norm(In input, Ints normalized_shape, const std::optional<In>& weight, const std::optional<In>& bias,
                Double eps, Out out, const std::optional<Out>& mean_out, const std::optional<Out>& rstd_out) {
  const Shape tail = shape_of(normalized_shape.values);
  const auto [centre, variance, rstd, value] =
      standardized(input.widened(), require_tail_shape(normalized_shape.name, tail, input), eps.to(kFloat));
  out = scaled_and_shifted(value, weight, bias, tail, tail).to(input.type());
  for (const auto& [target, statistic] : {std::pair(mean_out, centre), std::pair(rstd_out, rstd)}) {
    // PyTorch's plug-in gives the statistics of an empty batch the shape [0].
    if (target && (statistic.count() > 0 || target->shape() != Shape{0})) *target = statistic.to(target->type());
  }
}

Val in_channel_groups(const In& x, Int64 batch, Int64 channels, Int64 area, Int64 groups) {
  require_rank(x, 2, kMaxRank);
  const int64_t own_area = count_of(Dims(x.shape()).subspan(2));
  if (batch != x.size(0) || channels != x.size(1) || area != own_area) {
    refuse("N, C and HxW are {}, {} and {}, but {} has shape {}, so they must be {}, {} and {}", batch.value,
           channels.value, area.value, x.name(), to_text(x.shape()), x.size(0), x.size(1), own_area);
  }
  require_divisor(groups, "C", channels);
  return x.split(1, groups, channels / groups);
}

void group_norm(In self, OptionalIn gamma, OptionalIn beta, Int64 batch, Int64 channels, Int64 area, Int64 groups,
                Double eps, Out out, Out mean_out, Out rstd_out) {
  const Val x = in_channel_groups(self, batch, channels, area, groups);
  for (const std::optional<In>& factor : {gamma, beta}) {
    if (factor) require_same_type(*factor, self);
  }

  const auto [centre, variance, rstd, value] = standardized(x.widened(), axes_between(2, x.rank()), eps.to(kFloat));
  const Shape per_channel = joined(Shape{groups, channels / groups}, Shape(self.rank() - 2, 1));
  store(out.expect(self.shape(), self.type()).reshape(x.shape()),
        scaled_and_shifted(value, gamma, beta, {channels}, per_channel));

  // ggml misaligns the statistics and lets them overlap, so each is copied as bytes, in a step of its own.
  const Shape shape{batch, groups};
  const auto kept = [&](const Val& statistic) { return stored_copy(statistic.reshape(shape).to(self.type())); };
  for (const auto& [target, copy] : {std::pair(mean_out, kept(centre)), std::pair(rstd_out, kept(rstd))}) {
    end_step();
    store(target.expect(shape, self.type()).parts(kUInt8), copy.parts(kUInt8));
  }
}

void rms_norm_backward(In grad, In x, In rstd, In gamma, Out x_grad, Out gamma_grad) {
  const Axes axes = require_tail_shape(gamma.name(), gamma.shape(), x);
  require_same_shape(grad, x);
  const Val scale = for_each_row(rstd, x, axes);
  const Val value = x.widened() * scale;
  const Val g = grad.widened() * gamma.widened();
  x_grad = ((g - value * mean(g * value, axes)) * scale).to(x.type());
  gamma_grad.assign(sum_to(grad.widened() * value, gamma.shape()));
}

void layer_norm_backward(In grad, In input, Ints normalized_shape, In centre, In rstd, OptionalIn weight,
                         OptionalIn /*bias*/, OutputMask mask, OptionalOut input_grad, OptionalOut weight_grad,
                         OptionalOut bias_grad) {
  const Shape tail = shape_of(normalized_shape.values);
  const Axes axes = require_tail_shape(normalized_shape.name, tail, input);
  require_same_shape(grad, input);
  const Val scale = for_each_row(rstd, input, axes);
  const Val value = (input.widened() - for_each_row(centre, input, axes)) * scale;
  NormGradients(grad.widened(), value, scale, axes, scaled_and_shifted(grad.widened(), weight, {}, tail, tail), tail)
      .store_wanted(input, tail, mask, input_grad, weight_grad, bias_grad);
}

void group_norm_backward(In grad, In input, In centre, In rstd, OptionalIn gamma, Int64 batch, Int64 channels,
                         Int64 area, Int64 groups, OutputMask mask, OptionalOut input_grad, OptionalOut gamma_grad,
                         OptionalOut beta_grad) {
  const Val x = in_channel_groups(input, batch, channels, area, groups).widened();
  require_same_shape(grad, input);
  const Val g = grad.reshape(x.shape()).widened();
  const Axes axes = axes_between(2, x.rank());
  const Shape per_channel = joined(Dims(x.shape()).subspan(1, 2), Shape(input.rank() - 2, 1));
  const Val scale = for_each_row(rstd, x, axes);
  NormGradients(g, (x - for_each_row(centre, x, axes)) * scale, scale, axes,
                scaled_and_shifted(g, gamma, {}, {channels}, per_channel), per_channel)
      .store_wanted(input, {channels}, mask, input_grad, gamma_grad, beta_grad);
}

Parameter lenient(const char* name) {
  Parameter parameter(name);
  parameter.lenient = true;
  return parameter;
}

}  // namespace

// The sum is stored first, so it is rounded before it is normalised, and y may take its place.
void add_rms_norm(In x1, In x2, In gamma, Double epsilon, Out y, Out rstd_out, Out x_out) {
  require_same_type(x2, x1);
  require_same_shape(x2, x1);
  const Axes axes = require_tail_shape(gamma.name(), gamma.shape(), x1);
  kPlugInLimits.note_if_empty(x1);
  const Val unspoiled_gamma = stored_copy(gamma);
  x_out = (x1.widened() + x2.widened()).to(x1.type());
  end_step();
  store_rms_norm(x_out.in_shape(x1.shape()), axes, unspoiled_gamma, epsilon, y, rstd_out);
}

std::vector<Operator> norms() {
  const Parameter rstd{"rstdOut", {kFloat}};
  const auto alike = [](CardRule rule) { return rule.with("gamma", rule.types); };
  constexpr ChipSet kOlder{Chip::kTraining, Chip::kInference};
  // clang-format off
  return with_guesses({
      {.name = "RmsNorm", .header = "rms_norm", .parameters = {"x", "gamma", "epsilon", "yOut", rstd},
       .body = composite("rstdOut = 1 / sqrt(mean(x * x) + epsilon); yOut = x * rstdOut * gamma", rms_norm),
       .computes = kFloats,
       .accepts = {tested({kFloat16, kFloat}).with("gamma", {kFloat}), documented({kFloat16}).with("gamma", {kFloat16, kFloat}),
                   documented({kBFloat16}).with("gamma", {kBFloat16, kFloat}),
                   alike(documented({kFloat16})).on(kOlder), alike(documented({kFloat})).on(kOlder)},
       .note = "`gamma` has the last sizes of `x`. The mean is over those, and `rstdOut` has 1 for each.",
       .limits = "By the manual, the rank is 1 to 8. That outranks the plug-in's documents, which start at 2.\n"
                 "By the plug-in's documents, a row has at least 32 bytes on Atlas inference."},
      {.name = "AddRmsNorm", .header = "add_rms_norm",
       .parameters = {"x1", "x2", "gamma", "epsilon", "yOut", rstd, "xOut"},
       .body = composite("xOut = x1 + x2; yOut and rstdOut are the RmsNorm of xOut", add_rms_norm), .computes = kFloats,
       .accepts = {alike(tested({kFloat16})), alike(tested({kFloat})), alike(documented({kBFloat16}))},
       .note = "The sum is rounded to its type first.",
       .limits = "By the plug-in's documents, nothing is empty."},
      {.name = "LayerNorm", .header = "layer_norm",
       .parameters = {"input", "normalizedShape", "weight", "bias", "eps", "out", "meanOut", "rstdOut"},
       .body = composite("rstdOut = 1 / sqrt(variance(input) + eps); out = (input - meanOut) * rstdOut * weight + bias", layer_norm),
       .computes = kFloats, .accepts = {tested(kFloat16And32), documented(kFloats)},
       .note = "`normalizedShape` has the last sizes of `input`, and is the shape of `weight` and `bias`. The statistics "
               "have 1 for each of those. Those of an empty batch may have the shape [0]."},
      {.name = "GroupNorm", .header = "group_norm",
       .parameters = {"self", "gamma", "beta", "N", "C", "HxW", "group", "eps", "out", lenient("meanOut"), lenient("rstdOut")},
       .body = composite("rstdOut = 1 / sqrt(variance(self) + eps); out = (self - meanOut) * rstdOut * gamma + beta", group_norm),
       .computes = kFloats, .accepts = {tested(kFloat16And32), manual()},
       .note = "The statistics are [N, group], and `gamma` and `beta` are [C]. The tensors have one type. The variance "
               "divides by the number of elements, as clients expect, and not by one less, as the manual has it."},
  }, {
      {.name = "FastLayerNorm", .parameters = {"input", "normalizedShape", "weight", "bias", "eps", "out", "meanOut", "rstdOut"},
       .body = composite("as LayerNorm", layer_norm), .computes = kFloats,
       .accepts = {tested(kFloat16And32), like("LayerNorm")}},
      {.name = "RmsNormGrad", .parameters = {"dy", "x", {"rstd", {kFloat}}, "gamma", "dxOut", "dgammaOut"},
       .body = composite("dxOut, dgammaOut = the gradients of RmsNorm", rms_norm_backward), .computes = kFloats,
       .accepts = {tested({kFloat}), like("RmsNorm")}},
      {.name = "LayerNormBackward",
       .parameters = {"gradOut", "input", "normalizedShape", "mean", "rstd", "weight", "bias", "outputMask", "gradInputOut",
                      "gradWeightOut", "gradBiasOut"},
       .body = composite("gradInputOut, gradWeightOut, gradBiasOut = the gradients of LayerNorm", layer_norm_backward), .computes = kFloats,
       .accepts = {tested(kFloat16And32), sent({kBFloat16}, "transformers"), like("LayerNorm")}},
      {.name = "GroupNormBackward",
       .parameters = {"gradOut", "input", "mean", "rstd", "gamma", "N", "C", "HxW", "group", "outputMask", "gradInput",
                      "gradGammaOut", "gradBetaOut"},
       .body = composite("gradInput, gradGammaOut, gradBetaOut = the gradients of GroupNorm", group_norm_backward), .computes = kFloats,
       .accepts = {tested(kFloat16And32), like("GroupNorm")}},
  });
  // clang-format on
}

}  // namespace foothill::ops

// Normalisations and softmax.
#include "ops/composite/composite.h"

namespace foothill::ops {
namespace {

void store_rms_norm(const Val& x, const Axes& axes, const Val& gamma, Double epsilon, const Out& y,
                    const Out& rstd_out) {
  const Val v = x.widened();
  const Val rstd = 1 / sqrt(mean(v * v, axes) + epsilon.to(kFloat));
  y = (v * rstd * gamma.widened()).to(x.type());
  rstd_out = rstd;
}

void rms_norm(In x, In gamma, Double epsilon, Out y, Out rstd_out) {
  store_rms_norm(x, require_tail_shape(gamma.name(), gamma.shape(), x), gamma, epsilon, y, rstd_out);
}

// The sum is stored first, so it is rounded before it is normalised, and y may take its place.
void add_rms_norm(In x1, In x2, In gamma, Double epsilon, Out y, Out rstd_out, Out x_out) {
  require_same_type(x2, x1);
  require_same_shape(x2, x1);
  require_same_shape(x_out, x1);
  const Axes axes = require_tail_shape(gamma.name(), gamma.shape(), x1);
  note_if_empty(x1);
  for (const In& x : {x1, x2}) note_if_strided(x);
  const Val unspoiled_gamma = stored_copy(gamma);
  x_out = (x1.widened() + x2.widened()).to(x1.type());
  end_step();
  store_rms_norm(x_out, axes, unspoiled_gamma, epsilon, y, rstd_out);
}

struct Standardized {
  Val mean;
  Val rstd;
  Val value;
};

Standardized standardized(const Val& x, const Axes& axes, const Double& eps) {
  const Val v = x.widened();
  const Val centre = mean(v, axes);
  const Val deviation = v - centre;
  const Val rstd = 1 / sqrt(mean(deviation * deviation, axes) + eps.to(kFloat));
  return {centre, rstd, deviation * rstd};
}

// Both have the shape `declared`, and meet the value as `shape`.
Val scaled_and_shifted(Val value, const std::optional<In>& scale, const std::optional<In>& shift, const Shape& declared,
                       const Shape& shape) {
  const auto factor = [&](const In& x) {
    require_shape(x, declared);
    return x.reshape(shape).widened();
  };
  if (scale) value = value * factor(*scale);
  return shift ? value + factor(*shift) : value;
}

void layer_norm(In input, Ints normalized_shape, const std::optional<In>& weight, const std::optional<In>& bias,
                Double eps, Out out, const std::optional<Out>& mean_out, const std::optional<Out>& rstd_out) {
  const Shape tail = shape_of(normalized_shape.values);
  const auto [centre, rstd, value] = standardized(input, require_tail_shape(normalized_shape.name, tail, input), eps);
  out = scaled_and_shifted(value, weight, bias, tail, tail).to(input.type());
  if (mean_out) *mean_out = centre.to(mean_out->type());
  if (rstd_out) *rstd_out = rstd.to(rstd_out->type());
}

void group_norm(In self, const std::optional<In>& gamma, const std::optional<In>& beta, Int64 batch, Int64 channels,
                Int64 area, Int64 groups, Double eps, Out out, Out mean_out, Out rstd_out) {
  require_rank(self, 2, kMaxRank);
  const int64_t own_area = count_of(Dims(self.shape()).subspan(2));
  if (batch != self.size(0) || channels != self.size(1) || area != own_area) {
    refuse("N, C and HxW are {}, {} and {}, but self has shape {}, so they must be {}, {} and {}", batch.value,
           channels.value, area.value, to_text(self.shape()), self.size(0), self.size(1), own_area);
  }
  if (channels % require_between(groups, 1) != 0)
    refuse("group is {}, but it must divide C, {}", groups.value, channels.value);
  for (const std::optional<In>& factor : {gamma, beta}) {
    if (factor) require_same_type(*factor, self);
  }

  const Val x = self.split(1, groups, channels / groups);
  const auto [centre, rstd, value] = standardized(x, axes_between(2, x.rank()), eps);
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

void softmax(In self, Int64 dim, Out out) {
  const Axes axes = axes_of(dim, self);
  const Val x = self.widened();
  const Val powers = exp(x - largest(x, axes));
  out = (powers * (1 / sum(powers, axes))).to(out.type());
}

void softmax_cross_entropy(In features, In labels, Out loss, Out backprop) {
  require_rank(features, 2);
  require_same_type(labels, features);
  require_same_shape(labels, features);
  const Val x = features.widened();
  const Val shifted = x - largest(x, {1});
  const Val powers = exp(shifted);
  const Val whole = sum(powers, {1});
  backprop = (powers / whole - labels.widened()).to(features.type());
  loss = sum(labels.widened() * (log(whole) - shifted), {1}).squeeze({1}).to(features.type());
}

Parameter lenient(const char* name) {
  Parameter parameter(name);
  parameter.lenient = true;
  return parameter;
}

}  // namespace

std::vector<Operator> norms() {
  const Parameter rstd{"rstdOut", {kFloat}};
  // clang-format off
  return {
      {.name = "RmsNorm", .header = "rms_norm", .parameters = {"x", "gamma", "epsilon", "yOut", rstd},
       .body = composite("rstdOut = 1 / sqrt(mean(x * x) + epsilon); yOut = x * rstdOut * gamma", rms_norm),
       .types = kFloats, .note = "`gamma` has the last sizes of `x`. The mean is over those, and `rstdOut` has 1 for each."},
      {.name = "AddRmsNorm", .header = "add_rms_norm",
       .parameters = {"x1", "x2", "gamma", "epsilon", "yOut", rstd, "xOut"},
       .body = composite("xOut = x1 + x2; yOut and rstdOut are the RmsNorm of xOut", add_rms_norm), .types = kFloats,
       .note = "The sum is rounded to its type first."},
      {.name = "LayerNorm", .header = "layer_norm",
       .parameters = {"input", "normalizedShape", "weight", "bias", "eps", "out", "meanOut", "rstdOut"},
       .body = composite("rstdOut = 1 / sqrt(variance(input) + eps); out = (input - meanOut) * rstdOut * weight + bias", layer_norm),
       .types = kFloats,
       .note = "`normalizedShape` has the last sizes of `input`, and is the shape of `weight` and `bias`. The statistics "
               "have 1 for each of those.",
       .guessed = "types"},
      {.name = "GroupNorm", .header = "group_norm",
       .parameters = {"self", "gamma", "beta", "N", "C", "HxW", "group", "eps", "out", lenient("meanOut"), lenient("rstdOut")},
       .body = composite("rstdOut = 1 / sqrt(variance(self) + eps); out = (self - meanOut) * rstdOut * gamma + beta", group_norm),
       .types = kFloats,
       .note = "The statistics are [N, group], and `gamma` and `beta` are [C]. The tensors have one type. The variance "
               "divides by the number of elements, as clients expect, and not by one less, as the manual has it."},
      {.name = "Softmax", .header = "softmax", .parameters = {"self", "dim", "out"},
       .body = composite("out = exp(self) / sum(exp(self))", softmax), .types = kFloatsAndDouble,
       .guessed = "a row of nothing but -infinity gives NaN"},
      {.name = "SoftmaxCrossEntropyWithLogits", .header = "softmax_cross_entropy_with_logits",
       .parameters = {"features", "labels", "loss", "backprop"},
       .body = composite("loss = -sum(labels * log(softmax(features))); backprop = softmax(features) - labels", softmax_cross_entropy),
       .types = kFloats, .note = "`loss` is [R] and the others are [R, C]. The tensors have one type."},
  };
  // clang-format on
}

}  // namespace foothill::ops

// Activations with a second input or output, which keeps them from being plain formulas.
#include "ops/composite/composite.h"
#include "ops/elementwise/formulas.h"
#include "ops/training/families.h"

namespace foothill::ops {
namespace {

// One for all elements, or one for each channel.
Val slopes_for(const In& self, const In& weight) {
  require_same_type(weight, self);
  if (weight.count() == 1) return weight.reshape({}).widened();
  require_count(weight, self.rank() > 1 ? self.size(1) : 1);
  return trailed(weight.flat(), self.rank() - 1).widened();
}

void prelu(In self, In weight, Out out) {
  const Val x = self.widened();
  out = select(x > 0, x, slopes_for(self, weight) * x).to(self.type());
}

void prelu_backward(In grad, In self, In weight, Out input_grad, Out weight_grad) {
  require_same_shape(grad, self);
  const Val x = self.widened();
  const Val g = grad.to(x.type());
  const Val slopes = slopes_for(self, weight);
  input_grad = select(x > 0, g, slopes * g).to(self.type());
  weight_grad = sum_to(select(x > 0, 0, x * g), slopes.shape()).reshape(weight.shape()).to(self.type());
}

void log_sigmoid(In self, Out out) { out = (-soft_relu(-self.widened())).to(self.type()); }

// The buffer is for what an implementation wants to keep, and this one keeps nothing.
void log_sigmoid_forward(In self, Out out, In /*buffer*/) { log_sigmoid(self, out); }

void log_sigmoid_backward(In grad, In self, OptionalIn /*buffer*/, Out out) {
  require_same_shape(grad, self);
  out = (grad.widened() * sigmoid(-self.to(compute_type(grad.type())))).to(grad.type());
}

void store_quantized(const In& self, const Val& scale, const Val& zero_point, Int64 least, Int64 most, const Out& out,
                     const Out& mask) {
  require_between(most, least, INT64_MAX);
  const Val level = round(self.widened() * (1 / scale)) + zero_point;
  out = ((clamp(level, least.value, most.value) - zero_point) * scale).to(self.type());
  mask = ((level >= least.value) * (level <= most.value)).to(kBool);
}

void fake_quantize_per_tensor(In self, In scale, In zero_point, Float enabled, Int64 least, Int64 most, Out out,
                              Out mask) {
  for (const In& x : {scale, zero_point}) require_count(x, 1);
  if (enabled.inspect().real() >= 1)
    return store_quantized(self, scale.reshape({}).to(kFloat), zero_point.reshape({}).to(kFloat), least, most, out,
                           mask);
  out = self;
  mask = constant(1, kInt32).to(kBool).broadcast(self.shape());
}

void fake_quantize_per_channel(In self, In scale, In zero_point, Int64 dim, Int64 least, Int64 most, Out out,
                               Out mask) {
  require_rank(self, 1, kMaxRank);
  const int axis = axis_of(dim, self);
  const auto along = [&](const In& x) {
    require_shape(x, {self.size(axis)});
    return trailed(x, self.rank() - axis).to(kFloat);
  };
  store_quantized(self, along(scale), along(zero_point), least, most, out, mask);
}

}  // namespace

std::vector<Operator> slopes() {
  const Parameter zero_point{"zeroPoint", kFloats | kIndexTypes};
  const Parameter mask{"mask", {kBool}};
  constexpr const char* kQuantized =
      "q = round(self / scale) + zeroPoint; out = (clamp(q, quantMin, quantMax) - zeroPoint) * scale; mask = q is in "
      "that range";
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "Prelu", .parameters = {"self", "weight", "out"},
       .body = composite("out = self > 0 ? self : weight * self", prelu), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), documented(kFloat16And32)},
       .note = "`weight` has one element, or one for each index of dimension 1."},
      {.name = "PreluBackward", .parameters = {"gradOutput", "self", "weight", "gradInput", "gradWeight"},
       .body = composite("gradInput, gradWeight = the gradients of Prelu", prelu_backward), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), like("Prelu")}},
      {.name = "LogSigmoid", .header = guessed("logsigmoid"), .parameters = {"self", "out"},
       .body = composite("out = log(sigmoid(self))", log_sigmoid), .computes = kFloatsAndDouble,
       .accepts = {like("LogSigmoidForward")}},
      {.name = "LogSigmoidForward", .header = guessed("logsigmoid"), .parameters = {"self", "out", "buffer"},
       .body = composite("as LogSigmoid", log_sigmoid_forward), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), documented(kFloat16And32)}, .note = "`buffer` is not touched."},
      {.name = "LogSigmoidBackward", .header = guessed("logsigmoid_backward"), .parameters = {"gradOutput", "self", "buffer", "gradInput"},
       .body = composite("gradInput = gradOutput * sigmoid(-self)", log_sigmoid_backward), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), like("LogSigmoidForward")}},
      {.name = "FakeQuantPerTensorAffineCachemask",
       .parameters = {"self", "scale", zero_point, "fakeQuantEnabled", "quantMin", "quantMax", "out", mask},
       .body = composite(kQuantized, fake_quantize_per_tensor), .computes = kFloats, .note = "With `fakeQuantEnabled` below 1, `out` is `self`."},
      {.name = "FakeQuantPerChannelAffineCachemask",
       .parameters = {"self", "scale", zero_point, "axis", "quantMin", "quantMax", "out", mask},
       .body = composite(kQuantized, fake_quantize_per_channel), .computes = kFloats},
  });
  // clang-format on
}

}  // namespace foothill::ops

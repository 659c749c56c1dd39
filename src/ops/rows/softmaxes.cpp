// Softmax, its logarithm and their gradients.
#include <cmath>

#include "ops/card/limits.h"
#include "ops/composite/composite.h"
#include "ops/rows/families.h"
#include "ops/rows/softmax.h"

namespace foothill::ops {
namespace {

void softmax(In self, Int64 dim, Out out) { out = softmax_of(self.widened(), axes_of(dim, self)).to(out.type()); }

void log_softmax(In self, Int64 dim, Out out) {
  const Axes axes = axes_of(dim, self);
  const Val shifted = self.widened() - largest(self.widened(), axes);
  out.assign(shifted - log(sum(exp(shifted), axes)));
}

void softmax_backward(In grad, In result, Int64 dim, Out out) {
  require_same_shape(result, grad);
  const Val g = grad.widened();
  const Val y = result.to(g.type());
  out.assign(y * (g - sum(g * y, axes_of(dim, grad))));
}

void log_softmax_backward(In grad, In result, Int64 dim, Out out) {
  require_same_shape(result, grad);
  const Val g = grad.widened();
  out.assign(g - exp(result.to(g.type())) * sum(g, axes_of(dim, grad)));
}

void scaled_masked_softmax(In x, In mask, Double scale, bool hides_later_keys, Out out) {
  require_rank(x, 2, kMaxRank);
  require_broadcast_to(mask, x.shape());
  if (hides_later_keys) refuse("fixedTriuMask is true, but Foothill does not have that option");
  const auto is_whole_tiles = [](int64_t size) { return size >= 32 && size <= 4096 && size % 32 == 0; };
  if (!is_whole_tiles(x.size(-2)) || !is_whole_tiles(x.size(-1)))
    kPlugInLimits.note(shape_text(x), "its last two sizes are multiples of 32, from 32 to 4096");
  if (mask.type() != kBool) kPlugInLimits.note(fmt::format("mask is {}", name_of(mask.type())), "it is BOOL");
  out = softmax_of(where(mask, -HUGE_VAL, x.widened() * scale.to(kFloat)), {-1}).to(x.type());
}

void softmax_cross_entropy_with_logits(In features, In labels, Out loss, Out backprop) {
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

}  // namespace

std::vector<Operator> softmaxes() {
  // clang-format off
  return with_guesses({
      {.name = "Softmax", .header = "softmax", .parameters = {"self", "dim", "out"},
       .body = composite("out = exp(self) / sum(exp(self))", softmax), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), manual()}, .guessed = "a row of nothing but -infinity gives NaN"},
      {.name = "SoftmaxCrossEntropyWithLogits", .header = "softmax_cross_entropy_with_logits",
       .parameters = {"features", "labels", "loss", "backprop"},
       .body = composite("loss = -sum(labels * log(softmax(features))); backprop = softmax(features) - labels", softmax_cross_entropy_with_logits),
       .computes = kFloats, .accepts = {manual()},
       .note = "`loss` is [R] and the others are [R, C]. The tensors have one type."},
  }, {
      {.name = "LogSoftmax", .header = guessed("logsoftmax"), .parameters = {"self", "dim", "out"},
       .body = composite("out = self - log(sum(exp(self)))", log_softmax), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), documented(kFloats)}},
      {.name = "SoftmaxBackward", .parameters = {"gradOutput", "output", "dim", "out"},
       .body = composite("out = output * (gradOutput - sum(gradOutput * output))", softmax_backward), .computes = kFloatsAndDouble,
       .accepts = {tested({kFloat}), sent(kHalves, "transformers"), like("Softmax")}},
      {.name = "LogSoftmaxBackward", .header = guessed("logsoftmax_backward"), .parameters = {"gradOutput", "output", "dim", "out"},
       .body = composite("out = gradOutput - exp(output) * sum(gradOutput)", log_softmax_backward), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), sent({kBFloat16}, "transformers"), like("LogSoftmax")}},
      {.name = "ScaledMaskedSoftmax", .parameters = {"x", mask_tensor("mask"), "scale", "fixedTriuMask", "y"},
       .body = composite("y = softmax(mask ? -infinity : scale * x), along the last dimension", scaled_masked_softmax), .computes = kFloats,
       .accepts = {documented(kFloats)}, .note = "`fixedTriuMask` is refused.",
       .limits = "By the plug-in's documents, the last two sizes are multiples of 32 from 32 to 4,096, and `mask` is "
                 "BOOL."},
  });
  // clang-format on
}

}  // namespace foothill::ops

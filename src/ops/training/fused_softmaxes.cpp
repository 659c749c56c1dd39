// A softmax of attention scores together with what comes before and after it, and the gradients.
#include "ops/composite/composite.h"
#include "ops/training/families.h"

namespace foothill::ops {
namespace {

// The mask has a byte for each element, and may be longer.
Val dropped_by_bytes(const Val& x, const In& mask, const Float& keep) {
  if (mask.count() < x.count())
    refuse("{} has shape {}, but it must have a byte for each of {} elements", mask.name(), to_text(mask.shape()),
           x.count());
  return where(mask.flat().slice(0, 0, x.count()).reshape(x.shape()), x / keep.to(kFloat), 0);
}

Val softmax_gradient(const Val& grad, const Val& result, const Axes& axes) {
  return result * (grad - sum(grad * result, axes));
}

void add_softmax_dropout(In x1, In x2, In mask, Float alpha, Float keep, Ints dims, Out shares_out, Out out) {
  require_same_type(x2, x1);
  require_same_shape(x2, x1);
  const Axes axes = axes_of(dims, x1);
  const Val scores = x1.widened() + alpha.to(kFloat) * x2.widened();
  const Val powers = exp(scores - largest(scores, axes));
  const Val shares = powers / sum(powers, axes);
  shares_out = shares.to(x1.type());
  out = dropped_by_bytes(shares, mask, keep).to(x1.type());
}

void add_softmax_dropout_backward(In grad, In mask, In shares, Float alpha, Float keep, Ints dims, Out out) {
  require_same_shape(shares, grad);
  const Val g = dropped_by_bytes(grad.widened(), mask, keep);
  out = (alpha.to(kFloat) * softmax_gradient(g, shares.widened(), axes_of(dims, grad))).to(shares.type());
}

void scaled_masked_softmax_backward(In grad, In shares, In mask, Float scale, bool /*hides_later_keys*/, Out out) {
  require_rank(grad, 2, kMaxRank);
  require_same_shape(shares, grad);
  require_broadcast_to(mask, grad.shape());
  out = where(mask, 0, scale.to(kFloat) * softmax_gradient(grad.widened(), shares.widened(), {-1})).to(grad.type());
}

}  // namespace

std::vector<Operator> fused_softmaxes() {
  const Parameter mask("mask", {kUInt8});
  // clang-format off
  return legacy_only({
      {.name = "AxpyWithSoftmaxAndDropOutDoMask", .parameters = {"x1", "x2", mask, "alpha", "input_keep_prob", attribute("axis", "[-1]"), "y1", "y2"},
       .body = composite("y1 = softmax(x1 + alpha * x2); y2 = mask ? y1 / input_keep_prob : 0", add_softmax_dropout),
       .computes = kFloats, .accepts = {tested(kFloat16And32)}},
      {.name = "DropoutWithMulsAndSoftmaxGrad", .parameters = {"y_grad", mask, "softmax_output", "alpha", "input_keep_prob", attribute("axes", "[-1]"), "x_grad"},
       .body = composite("x_grad = the gradient of AxpyWithSoftmaxAndDropOutDoMask's x2", add_softmax_dropout_backward),
       .computes = kFloats, .accepts = {tested(kFloat16And32)}},
      {.name = "ScaledMaskedSoftmaxGrad",
       .parameters = {"y_grad", "y", mask_tensor("mask"), attribute("scale", "1"), attribute("fixed_triu_mask", "false", "false"), "x_grad"},
       .body = composite("x_grad = mask ? 0 : scale * y * (y_grad - sum(y_grad * y))", scaled_masked_softmax_backward),
       .computes = kFloats, .accepts = {documented(kFloats)}},
  });
  // clang-format on
}

}  // namespace foothill::ops

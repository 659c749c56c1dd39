// Losses that compare each element with its target.
#include "ops/elementwise/formulas.h"
#include "ops/training/families.h"
#include "ops/training/reduction.h"

namespace foothill::ops {
namespace {

// A prediction and its target, in one shape and in the type that the loss is computed in.
struct Compared {
  Val x;
  Val t;

  Compared(const In& self, const In& target, const Shape& shape = {})
      : x(self.to(*promote(inexact(self).type(), inexact(target).type()))
              .broadcast(require_broadcast({self, target}, shape))),
        t(target.to(x.type()).broadcast(x.shape())) {}

  Val factor(OptionalIn weight) const {
    if (!weight) return x.number(1);
    require_broadcast_to(*weight, x.shape());
    return weight->to(x.type());
  }
  // The gradient of each element's own loss.
  Val upstream(const In& grad, Int64 reduction) const {
    return checked_reduction(reduction) == kMeanLoss ? factor(grad) / x.count() : factor(grad);
  }
};

using Pointwise = Val (*)(const Val& x, const Val& t);

Val mse_loss(const Val& x, const Val& t) { return (x - t) * (x - t); }
Val mse_loss_slope(const Val& x, const Val& t) { return 2 * (x - t); }
Val l1_loss_slope(const Val& x, const Val& t) { return sign(x - t); }
Val soft_margin_loss(const Val& x, const Val& t) { return soft_relu(-x * t); }
Val soft_margin_loss_slope(const Val& x, const Val& t) { return -t * sigmoid(-x * t); }

template <Pointwise kLoss>
void plain_loss(In self, In target, Int64 reduction, Out out) {
  const auto [x, t] = Compared(self, target);
  out.assign(reduced_loss(kLoss(x, t), reduction));
}

template <Pointwise kSlope>
void plain_loss_backward(In grad, In self, In target, Int64 reduction, Out out) {
  const Compared pair(self, target, grad.shape());
  out.assign(pair.upstream(grad, reduction) * kSlope(pair.x, pair.t));
}

void l1_loss(In self, In target, Int64 reduction, Out out) {
  const auto [x, t] = Compared(self, target);
  if (self.type() != kInt64 || target.type() != kInt64) return out.assign(reduced_loss(abs(x - t), reduction));
  out.assign(reduced_loss(abs(self - target).to(compute_type(out.type())), reduction));
}

void smooth_l1_loss(In self, In target, Int64 reduction, Float beta, Out out) {
  const auto [x, t] = Compared(self, target);
  const Val error = abs(x - t);
  const Val bend = beta.to(x.type());
  out.assign(reduced_loss(select(error < bend, 0.5 * error * error / bend, error - 0.5 * bend), reduction));
}

void smooth_l1_loss_backward(In grad, In self, In target, Int64 reduction, Float beta, Out out) {
  const Compared pair(self, target, grad.shape());
  const Val error = pair.x - pair.t;
  const Val bend = beta.to(error.type());
  out.assign(pair.upstream(grad, reduction) * select(abs(error) >= bend, sign(error), error / bend));
}

// The bounds on the logarithms and on the divisor are PyTorch's.
void binary_cross_entropy(In self, In target, OptionalIn weight, Int64 reduction, Out out) {
  const Compared pair(self, target);
  const Val losses = (pair.t - 1) * max(log1p(-pair.x), -100) - pair.t * max(log(pair.x), -100);
  out.assign(reduced_loss(losses * pair.factor(weight), reduction));
}

void binary_cross_entropy_backward(In grad, In self, In target, OptionalIn weight, Int64 reduction, Out out) {
  const Compared pair(self, target);
  out.assign(pair.upstream(grad, reduction) * pair.factor(weight) * (pair.x - pair.t) /
             max((1 - pair.x) * pair.x, 1e-12));
}

void binary_cross_entropy_with_logits(In self, In target, OptionalIn weight, OptionalIn positive_weight,
                                      Int64 reduction, Out out) {
  const Compared pair(self, target);
  const Val losses = (1 - pair.t) * soft_relu(pair.x) + pair.factor(positive_weight) * pair.t * soft_relu(-pair.x);
  out.assign(reduced_loss(losses * pair.factor(weight), reduction));
}

void binary_cross_entropy_with_logits_backward(In grad, In self, In target, OptionalIn weight,
                                               OptionalIn positive_weight, Int64 reduction, Out out) {
  const Compared pair(self, target);
  const Val slope = (1 - pair.t) * sigmoid(pair.x) - pair.factor(positive_weight) * pair.t * sigmoid(-pair.x);
  out.assign(pair.upstream(grad, reduction) * pair.factor(weight) * slope);
}

void kl_div(In self, In target, Int64 reduction, bool is_logarithm, Out out) {
  const auto [x, t] = Compared(self, target);
  out.assign(reduced_loss(is_logarithm ? exp(t) * (t - x) : select(t, t * log(t), 0) - t * x, reduction));
}

void kl_div_backward(In grad, In self, In target, Int64 reduction, bool is_logarithm, Out out) {
  const Compared pair(self, target);
  out.assign(sum_to(pair.upstream(grad, reduction) * -(is_logarithm ? exp(pair.t) : pair.t), self.shape()));
}

void kl_div_target_backward(In grad, In self, In target, Int64 reduction, bool is_logarithm, Out out) {
  const Compared pair(self, target);
  const Val slope = is_logarithm ? exp(pair.t) * (pair.t - pair.x + 1) : select(pair.t, log(pair.t) + 1 - pair.x, 0);
  out.assign(sum_to(pair.upstream(grad, reduction) * slope, target.shape()));
}

// `options` are the parameters after `target`.
Operator loss(const char* name, const Body& body, std::vector<CardRule> accepts,
              std::vector<Parameter> options = {"reduction"}) {
  options.insert(options.begin(), {"self", "target"});
  options.emplace_back("out");
  return {.name = name,
          .parameters = std::move(options),
          .body = body,
          .computes = kFloatsAndDouble,
          .accepts = std::move(accepts),
          .note = "`reduction` is 0 for each element, 1 for the mean and 2 for the sum."};
}

template <class Function>
Operator loss_gradient(const char* name, Function function, const std::vector<CardRule>& accepts,
                       std::vector<Parameter> options = {"reduction"}) {
  options.insert(options.begin(), {"gradOutput", "self", "target"});
  options.emplace_back("out");
  return {.name = name,
          .parameters = std::move(options),
          .body = composite("out = the gradient of that loss", function),
          .computes = kFloatsAndDouble,
          .accepts = accepts};
}

}  // namespace

std::vector<Operator> pointwise_losses() {
  const std::vector<Parameter> smooth{"reduction", "beta"};
  const std::vector<Parameter> weighted{"weight", "reduction"};
  const std::vector<Parameter> twice_weighted{"weight", "posWeight", "reduction"};
  const std::vector<Parameter> logarithmic{"reduction", "logTarget"};
  // clang-format off
  return known_from(Source::kPlugIn, {
      loss("MseLoss", composite("out = (self - target)^2", plain_loss<mse_loss>),
           {tested(kFloat16And32), documented(kFloat16And32)}),
      {.name = "L1Loss", .parameters = {"self", "target", "reduction", "out"},
       .body = composite("out = abs(self - target)", l1_loss), .computes = kFloatsAndDouble | kInt64,
       .accepts = {tested(kFloat16And32), documented(kFloats | kInt64)},
       .note = "`reduction` is 0 for each element, 1 for the mean and 2 for the sum. If all the tensors are INT64 it is exact, and "
               "the mean is truncated."},
      loss("SoftMarginLoss", composite("out = log(1 + exp(-self * target))", plain_loss<soft_margin_loss>),
           {tested(kFloat16And32), documented(kFloats)}),
      loss("SmoothL1Loss", composite("out = d < beta ? d^2 / (2 * beta) : d - beta / 2, where d = abs(self - target)", smooth_l1_loss),
           {tested(kFloat16And32), documented(kFloats)}, smooth),
      loss("BinaryCrossEntropy", composite("out = -weight * (target * log(self) + (1 - target) * log(1 - self))", binary_cross_entropy),
           {tested(kFloat16And32), documented(kFloats)}, weighted),
      loss("BinaryCrossEntropyWithLogits",
           composite("as BinaryCrossEntropy of sigmoid(self), with its first term times posWeight", binary_cross_entropy_with_logits),
           {tested(kFloat16And32), documented(kFloats)}, twice_weighted),
      loss("KlDiv", composite("out = target * (log(target) - self)", kl_div),
           {tested(kFloat16And32), documented(kFloats)}, logarithmic),
      loss_gradient("MseLossBackward", plain_loss_backward<mse_loss_slope>, {tested({kFloat}), like("MseLoss")}),
      {.name = "L1LossBackward", .parameters = {"gradOutput", "self", {"target", kFloatsAndDouble | kInt64}, "reduction", "out"},
       .body = composite("out = the gradient of that loss", plain_loss_backward<l1_loss_slope>), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), like("L1Loss")}},
      loss_gradient("SoftMarginLossBackward", plain_loss_backward<soft_margin_loss_slope>,
                    {tested(kFloat16And32), like("SoftMarginLoss")}),
      loss_gradient("SmoothL1LossBackward", smooth_l1_loss_backward, {tested(kFloat16And32), like("SmoothL1Loss")},
                    smooth),
      loss_gradient("BinaryCrossEntropyBackward", binary_cross_entropy_backward,
                    {tested(kFloat16And32), like("BinaryCrossEntropy")}, weighted),
      loss_gradient("BinaryCrossEntropyWithLogitsBackward", binary_cross_entropy_with_logits_backward,
                    {tested(kFloat16And32), like("BinaryCrossEntropyWithLogits")}, twice_weighted),
      loss_gradient("KlDivBackward", kl_div_backward, {tested(kFloat16And32), like("KlDiv")}, logarithmic),
      loss_gradient("KlDivTargetBackward", kl_div_target_backward, {like("KlDiv")}, logarithmic),
  });
  // clang-format on
}

}  // namespace foothill::ops

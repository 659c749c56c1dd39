// Losses whose targets name classes.
#include "ops/training/families.h"
#include "ops/training/reduction.h"

namespace foothill::ops {
namespace {

// Arrays have the shape of the scores, with 1 along the axis of the classes.
struct Labels {
  int axis;
  Shape shape;  // of the targets
  Val counts;   // 0 where the target is ignored
  Val classes;
  Val weights;
};

Labels labels_of(const In& self, const In& target, const In& weight, Int64 ignored, bool of_images) {
  require_rank(self, of_images ? 4 : 1, of_images ? 4 : 2);
  const int axis = self.rank() > 1 ? 1 : 0;
  require_terms(self, {axis});
  require_shape(weight, {self.size(axis)});
  const Shape shape = self.at(axis, 0).shape();
  self.rank() > 1 ? require_shape(target, shape) : require_count(target, 1);
  const Val given = target.to(kInt64).reshape(self.shape_with(axis, 1));
  const Val counts = not_equal(given, ignored.value);
  const Val classes = stored_copy(given * counts);
  return {axis, shape, counts, classes, where(counts, take(weight, 0, classes).to(compute_type(self.type())), 0)};
}

template <bool kOfImages>
void nll_loss(In self, In target, In weight, Int64 reduction, Int64 ignored, Out out, Out total_weight) {
  const Labels labels = labels_of(self, target, weight, ignored, kOfImages);
  const Val losses = where(labels.counts, -labels.weights * pick(self, {{labels.axis, labels.classes}}).widened(), 0);
  const Val whole = sum(labels.weights, all_axes(losses)).reshape({});
  const Val result = checked_reduction(reduction) == kEachLoss ? losses.reshape(labels.shape)
                                                               : sum(losses, all_axes(losses)).reshape({});
  out = (reduction == kMeanLoss ? result / whole : result).to(self.type());
  total_weight.assign(whole);
}

template <bool kOfImages>
void nll_loss_backward(In grad, In self, In target, In weight, Int64 reduction, Int64 ignored, In total_weight,
                       Out out) {
  const Labels labels = labels_of(self, target, weight, ignored, kOfImages);
  const bool for_each = checked_reduction(reduction) == kEachLoss;
  require_count(grad, for_each ? labels.classes.count() : 1);
  require_count(total_weight, 1);
  Val upstream = grad.to(labels.weights.type()).reshape(for_each ? labels.classes.shape() : Shape());
  if (reduction == kMeanLoss) upstream = upstream / total_weight.to(upstream.type()).reshape({});
  const Val result = out.expect(self.shape(), self.type());
  store(result, zero(self.type()));
  store(pick(result, {{labels.axis, labels.classes}}), where(labels.counts, -labels.weights * upstream, 0));
}

void multilabel_margin_loss(In self, In target, Int64 reduction, Out out, Out is_target) {
  require_rank(self, 0, 2);
  require_same_shape(target, self);
  require_terms(self, axes_of(Int64{"dim", -1}, self));
  const Val x = at_least_vector(self).widened();
  const Val given = at_least_vector(target).to(kInt64);
  // A row's classes end at its first negative one.
  const Val counts = stored_copy(scan(Primitive::kMin, given >= 0, -1));
  const Val classes = stored_copy(given * counts);
  const Val named = zeros(x.shape(), x.type());
  accumulate(pick(named, {{-1, classes}}), counts.to(x.type()), Primitive::kMax);
  const Val margins = max(1 - pick(x, {{-1, classes}}).unsqueeze(-1) + x.unsqueeze(-2), 0);
  const Val counted = counts.to(x.type()).unsqueeze(-1) * (1 - named.unsqueeze(-2));
  const Val losses = sum(select(counted, margins, 0), {-2, -1}).squeeze({-2, -1}) / x.size(-1);
  out = reduced_loss(losses, reduction).to(self.type());
  // PyTorch's plug-in gives that of an empty batch the shape [0].
  if (self.count() > 0 || is_target.shape() != Shape{0}) is_target = named.reshape(self.shape()).to(is_target.type());
}

}  // namespace

std::vector<Operator> class_losses() {
  const Parameter target{"target", kIndexTypes | kUInt8};
  const std::vector<Parameter> forward{"self", target, "weight", "reduction", "ignoreIndex", "out", "totalWeightOut"};
  const std::vector<Parameter> backward{"gradOutput", "self",        target,        "weight",
                                        "reduction",  "ignoreIndex", "totalWeight", "out"};
  constexpr const char* kLoss = "out = -weight[target] * self[target]; totalWeightOut = sum(weight[target])";
  constexpr const char* kGradient = "out = the gradient of that loss";
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "NLLLoss", .parameters = forward, .body = composite(kLoss, nll_loss<false>), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), documented(kFloat16And32), sent({kBFloat16}, "transformers")},
       .note = "Targets that equal `ignoreIndex` do not count, and the mean divides by `totalWeightOut`."},
      {.name = "NLLLoss2d", .parameters = forward, .body = composite(kLoss, nll_loss<true>), .computes = kFloatsAndDouble,
       .accepts = {tested({kFloat}), documented(kFloat16And32)}},
      {.name = "NLLLossBackward", .parameters = backward, .body = composite(kGradient, nll_loss_backward<false>),
       .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), sent({kBFloat16}, "transformers"), like("NLLLoss")}},
      {.name = "NLLLoss2dBackward", .parameters = backward, .body = composite(kGradient, nll_loss_backward<true>),
       .computes = kFloatsAndDouble, .accepts = {tested({kFloat}), like("NLLLoss2d")}},
      {.name = "MultilabelMarginLoss", .parameters = {"self", index_tensor("target"), "reduction", "out", "isTarget"},
       .body = composite("out = sum(max(0, 1 - self[a target] + self[another class])) / classes", multilabel_margin_loss),
       .computes = kFloatsAndDouble, .accepts = {tested(kFloat16And32), documented(kFloat16And32)}},
  });
  // clang-format on
}

}  // namespace foothill::ops

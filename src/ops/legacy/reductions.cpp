// Legacy reductions, scans, softmaxes and losses.
#include <cmath>

#include "ops/legacy/operands.h"
#include "ops/rows/p_norm.h"
#include "ops/training/ctc_loss.h"

namespace foothill::ops {
namespace {

void reduce_product(const Adapted& call) {
  const In x = call.in("x");
  require_same_type(call.out(), x);
  give(call.out(), reduce(Primitive::kMul, x.widened(), named_or_all(call.ints("axes"), x)));
}

// PyTorch's plug-in sends the ends of INT32 for the infinities.
bool is_infinite_order(double p) { return std::abs(p) >= 0x1p31; }

void lp_norm_reduce(const Adapted& call) {
  const In x = call.in("x");
  const Axes axes = named_or_all(call.ints("axes"), x);
  const double p = call.real("p");
  const Val sizes = abs(real_values(x));
  if (is_infinite_order(p)) return give(call.out(), p > 0 ? largest(sizes, axes) : smallest(sizes, axes));
  const Val terms = p == 0   ? not_equal(sizes, 0)
                    : p == 1 ? sizes
                    : p == 2 ? sizes * sizes
                             : pow(sizes, argument(p, sizes.type()));
  give(call.out(), sum(terms, axes));
}

void lp_norm_update(const Adapted& call) {
  const Val x = real_values(call.in("x"));
  const double p = call.real("p");
  if (is_infinite_order(p) || p == 0 || p == 1) return give(call.out(), x);
  give(call.out(), p == 2 ? sqrt(x) : pow(x, argument(1 / p, x.type())));
}

void renorm_factors(const Adapted& call) {
  const In x = call.in("x");
  require_rank(x, 1, kMaxRank);
  const int kept = axis_of(call.integer("dim"), x);
  const Val slices = real_values(x).move_axis(kept, 0).reshape({x.size(kept), count_of(x.shape_with(kept, 1))});
  const Val norms =
      call.result("LinalgVectorNorm", {slices, call["p"], 1, false, slices.type()}, {x.size(kept)}, slices.type());
  const Val most = call.scalar("maxnorm").to(norms.type());
  give(call.out(), select(norms > most, most / (norms + 1e-7), 1));
}

void legacy_cdist(const Adapted& call) {
  const auto [a, b] = real_operands(call, "x1", "x2");
  const Val differences = at_least_vector(a - b);
  const Given order = call.real("p") < 0 ? Given(double{INFINITY}) : call["p"];
  give(call.out(), call.result("LinalgVectorNorm", {differences, order, -1, true, a.type()},
                               differences.shape_with(-1, 1), a.type()));
}

void cdist_grad(const Adapted& call) {
  const In x1 = call.in("x1");
  require_rank(x1, 3, kMaxRank);
  for (const char* name : {"grad", "x2", "cdist"}) {
    real_values(call.in(name));
    require_same_shape(call.in(name), x1);
  }
  const auto [a, b] = real_operands(call, "x1", "x2");
  call.out().assign(distances_gradient(call.in("grad"), a - b, call.in("cdist"), call.real("p")));
}

Val variance_about_mean(const Adapted& call) {
  const auto [x, centre] = real_operands(call, "x", "mean");
  require_broadcast_to(call.in("mean"), x.shape());
  const Axes axes = named_or_all(call.ints("dim"), call.in("x"));
  int64_t terms = 1;
  for (const int axis : axes) terms *= x.size(axis);
  if (call.flag("unbiased")) terms -= require_between(call.integer("correction"), -kLargestOption);
  return sum((x - centre) * (x - centre), axes) / std::max<int64_t>(terms, 0);
}

void std_with_mean(const Adapted& call) {
  const Val variance = variance_about_mean(call);
  give(call.out(),
       call.flag("invert") ? 1 / sqrt(variance + call.scalar("epsilon").to(variance.type())) : sqrt(variance));
}

void std_update(const Adapted& call) {
  const Val variance = variance_about_mean(call);
  give(call.out(), call.flag("if_std") ? sqrt(variance) : variance);
}

void mean_with_count(const Adapted& call) {
  const auto [x, count, whole] = real_operands(call, "x", "count", "count_sum");
  for (const char* name : {"count", "count_sum"}) require_broadcast_to(call.in(name), x.shape());
  give(call.out(), sum(x * count / whole, named_or_all(call.ints("axes"), call.in("x"))));
}

void bias_add_grad(const Adapted& call) {
  const In x = call.in("x");
  require_rank(x, 2, kMaxRank);
  give(call.out(), sum(real_values(x).move_axis(1, 0), axes_between(1, x.rank())));
}

// Of none, sum and batchmean: aclnn's reduction, and what is left to divide by.
std::pair<int, int64_t> kl_reduction(const Adapted& call) {
  const int64_t choice = call.integer("reduction");
  return {choice == 0 ? 0 : 2, choice == 2 ? at_least_vector(call.in("x")).size(0) : 1};
}

void legacy_kl_div(const Adapted& call) {
  const auto [x, target] = real_operands(call, "x", "target");
  const auto [reduction, batch] = kl_reduction(call);
  const Shape shape = reduction == 0 ? (x + target).shape() : Shape();
  give(call.out(), call.result("KlDiv", {x, target, reduction, call["log_target"]}, shape, x.type()) / batch);
}

void legacy_kl_div_grad(const Adapted& call) {
  const auto [x, target] = real_operands(call, "x", "target");
  const auto [reduction, batch] = kl_reduction(call);
  call.run("KlDivBackward",
           {real_values(call.in("dy"), x.type()) / batch, x, target, reduction, call["log_target"], call["y"]});
}

// The plug-in adds a multiple of the number of classes to `blank`, which tells a card the longest target.
void legacy_ctc_loss(const Adapted& call) {
  const In log_probs = call.in("log_probs");
  require_rank(log_probs, 3);
  require_not_empty(log_probs);
  const int64_t blank = require_between(call.integer("blank"), 0) % log_probs.size(2);
  call.run("CtcLoss", {log_probs, call["targets"], call["input_lengths"], call["target_lengths"], blank,
                       call["zero_infinity"], call["loss"], call["log_alpha"]});
}

void legacy_ctc_loss_grad(const Adapted& call) {
  for (const char* name : {"dy", "log_probs", "loss", "log_alpha"}) real_values(call.in(name));
  for (const In& x : {call.in("targets"), call.in("input_lengths"), call.in("target_lengths")}) {
    if (!kIndexTypes.has(x.type()))
      refuse("{} is {}, but it must be one of {}", x.name(), name_of(x.type()), to_text(kIndexTypes));
  }
  ctc_loss_backward_by_tensors(call.in("dy"), call.in("log_probs"), call.in("targets"), call.in("input_lengths"),
                               call.in("target_lengths"), call.in("loss"), call.in("log_alpha"), call.integer("blank"),
                               call.flag("zero_infinity"), call.out());
}

}  // namespace

std::vector<Operator> reduction_adapters() {
  // clang-format off
  return adapters({
      {"ReduceSum", "x, ints axes -> y; bool keep_dims", "ReduceSum(x, axes, keep_dims, y.type, y)"},
      {"ReduceMean", "x, ints axes -> y; bool keep_dims", "Mean(x, axes, keep_dims, y.type, y)"},
      {"ReduceMeanD", "x -> y; ints axes, bool keep_dims", "Mean(x, axes, keep_dims, y.type, y)"},
      {"ReduceMax", "x, ints axes -> y; bool keep_dims", "Amax(x, axes, keep_dims, y)"},
      {"ReduceMin", "x, ints axes -> y; bool keep_dims", "Amin(x, axes, keep_dims, y)"},
      {"ReduceAll", "x, ints axes -> y; bool keep_dims", "All(x, axes, keep_dims, y)"},
      {"ReduceAny", "x, ints axes -> y; bool keep_dims", "Any(x, axes, keep_dims, y)"},
      {"ReduceLogSumExp", "x, ints axes -> y; bool keep_dims", "LogSumExp(x, axes, keep_dims, y)"},
      {"ReduceProd", "x, ints axes -> y; tuning keep_dims", "the product along the axes", reduce_product},
      {"ReduceStdWithMean", "x, mean -> y; ints dim, bool unbiased, int correction = 1, bool invert = false, float epsilon = 0, tuning keepdim",
       "the deviation about mean, or 1 / sqrt(variance + epsilon)", std_with_mean},
      {"ReduceStdV2Update", "x, mean -> y; ints dim, bool unbiased, int correction, bool if_std, tuning keepdim", "the variance or the deviation about mean", std_update},
      {"ReduceMeanWithCount", "x, count, count_sum -> y; ints axes, tuning keep_dims", "sum(x * count / count_sum)", mean_with_count},
      {"BiasAddGrad", "x -> y; text data_format: NCHW", "the sum of each channel", bias_add_grad},
      {"LpNormReduceV2", "x -> y; float p, ints axes, float epsilon: 0, tuning keepdim", "a p-norm, before its root is taken", lp_norm_reduce},
      {"LpNormUpdateV2", "x -> y; float p, float epsilon: 0", "that root", lp_norm_update},
      {"Renorm", "x -> y; float p, int dim, float maxnorm", "the factor by which Renorm scales each slice", renorm_factors},
      {"Cdist", "x1, x2 -> y; float p", "LinalgVectorNorm of x1 - x2 along the last axis, where p -1 is infinity", legacy_cdist},
      {"CdistGrad", "grad, x1, x2, cdist -> y; float p", "CdistBackward, of inputs that are spread over all pairs and columns", cdist_grad},
      {"Pdist", "x -> y; float p", "Pdist(x, p, y)"},
      {"TensorEqual", "x1, x2 -> y", "Equal(x1, x2, y)"},
      {"ArgMaxV2", "x, int dimension -> y; bool keep_dims", "ArgMax(x, dimension, keep_dims, y)"},
      {"ArgMin", "x, int dimension -> y; bool keep_dims", "ArgMin(x, dimension, keep_dims, y)"},
      {"ArgMaxWithValue", "x -> indices, y; int dimension, bool keep_dims", "MaxDim(x, dimension, keep_dims, y, indices)"},
      {"ArgMinWithValue", "x -> indices, y; int dimension, bool keep_dims", "MinDim(x, dimension, keep_dims, y, indices)"},

      {"Cumsum", "x, int axis -> y", "Cumsum(x, axis, y.type, y)"},
      {"Cumprod", "x, scalar axis -> y; bool exclusive: false, bool reverse: false", "Cumprod(x, axis, y.type, y)"},
      {"Cummax", "x -> y, indices; int dim", "Cummax(x, dim, y, indices)"},
      {"Cummin", "x -> y, indices; int axis", "Cummin(x, axis, y, indices)"},

      {"SoftmaxV2", "x -> y; ints axes", "Softmax(x, axes, y)"},
      {"LogSoftmaxV2", "x -> y; ints axes", "LogSoftmax(x, axes, y)"},
      {"SoftmaxGrad", "softmax, dy -> y; ints axes", "SoftmaxBackward(dy, softmax, axes, y)"},
      {"LogSoftmaxGrad", "dy, log_softmax -> y; ints axis", "LogSoftmaxBackward(dy, log_softmax, axis, y)"},

      {"SoftmaxCrossEntropyWithLogits", "features, labels -> loss, backprop", "SoftmaxCrossEntropyWithLogits(features, labels, loss, backprop)"},
      {"NLLLoss", "x, target, weight -> y, total_weight; text reduction: none|mean|sum, int ignore_index",
       "NLLLoss(x, target, weight, reduction, ignore_index, y, total_weight)"},
      {"NLLLossGrad", "x, dy, target, weight, total_weight -> y; text reduction: none|mean|sum, int ignore_index = -100",
       "NLLLossBackward(dy, x, target, weight, reduction, ignore_index, total_weight, y)"},
      {"MseLoss", "x, target -> y; text reduction: none|mean|sum", "MseLoss(x, target, reduction, y)"},
      {"MseLossGrad", "x, target, dy -> y; text reduction: none|mean|sum", "MseLossBackward(dy, x, target, reduction, y)"},
      {"LpLoss", "x, target -> y; int p: 1, text reduction: none|mean|sum", "L1Loss(x, target, reduction, y)"},
      {"L1LossGrad", "dy, x, target -> y; text reduction: none|mean|sum", "L1LossBackward(dy, x, target, reduction, y)"},
      {"SmoothL1LossV2", "x, target -> y; float sigma, text reduction: none|mean|sum", "SmoothL1Loss(x, target, reduction, sigma, y)"},
      {"SmoothL1LossGradV2", "x, target, dy -> y; float sigma, text reduction: none|mean|sum", "SmoothL1LossBackward(dy, x, target, reduction, sigma, y)"},
      {"SoftMarginLoss", "x, target -> y; text reduction: none|mean|sum", "SoftMarginLoss(x, target, reduction, y)"},
      {"SoftMarginLossGrad", "x, target, dy -> y; text reduction: none|mean|sum", "SoftMarginLossBackward(dy, x, target, reduction, y)"},
      {"BinaryCrossEntropy", "x, target, weight? -> y; text reduction: none|mean|sum", "BinaryCrossEntropy(x, target, weight, reduction, y)"},
      {"BinaryCrossEntropyGrad", "x, target, dy, weight? -> y; text reduction: none|mean|sum", "BinaryCrossEntropyBackward(dy, x, target, weight, reduction, y)"},
      {"SigmoidCrossEntropyWithLogitsV2", "x, target, weight?, pos_weight? -> y; text reduction: none|mean|sum",
       "BinaryCrossEntropyWithLogits(x, target, weight, pos_weight, reduction, y)"},
      {"SigmoidCrossEntropyWithLogitsGradV2", "x, target, dy, weight?, pos_weight? -> y; text reduction: none|mean|sum",
       "BinaryCrossEntropyWithLogitsBackward(dy, x, target, weight, pos_weight, reduction, y)"},
      {"KLDiv", "x, target -> y; text reduction: none|sum|batchmean, bool log_target", "KlDiv", legacy_kl_div},
      {"KlDivLossGrad", "dy, x, target -> y; text reduction: none|sum|batchmean, bool log_target", "KlDivBackward", legacy_kl_div_grad},
      {"CTCLossV2", "log_probs, targets, ints input_lengths, ints target_lengths -> loss, log_alpha; int blank, bool zero_infinity", "CtcLoss", legacy_ctc_loss},
      {"CTCLossV2Grad", "dy, log_probs, targets, input_lengths, target_lengths, loss, log_alpha -> y; int blank, bool zero_infinity",
       "CtcLossBackward, with the lengths on the device", legacy_ctc_loss_grad},
      {"MultilabelMarginLoss", "x, target -> y, is_target; text reduction: none|mean|sum", "MultilabelMarginLoss(x, target, reduction, y, is_target)"},
  });
  // clang-format on
}

}  // namespace foothill::ops

// Cross-entropy in one call, and in three for a vocabulary that is split among ranks.
#include "lower/values/kinds.h"
#include "ops/card/limits.h"
#include "ops/composite/composite.h"
#include "ops/composite/option_checks.h"
#include "ops/fused/families.h"

namespace foothill::ops {
namespace {

enum class Over : uint8_t { kEach, kMean, kSum };

// Each is a column, but for the weights of the classes.
struct ClassTargets {
  Over reduction;
  Val counts;  // 0 where the target is ignored
  Val classes;
  Val class_weights;
  Val weights;
};

// A 1 for each class. Taking one checks an index.
Val ones_for(int64_t classes) { return stored_copy(constant(1, kFloat)).broadcast({classes}); }

ClassTargets class_targets(const In& x, const In& target, OptionalIn weight, Text reduction, Int64 ignored,
                           Double z_scale) {
  require_rank(x, 2);
  require_terms(x, {1});
  require_shape(target, {x.size(0)});
  if (weight) require_shape(*weight, {x.size(1)});
  if (is_nonzero(z_scale)) refuse("{} is not 0, but Foothill does not have the z-loss", z_scale.name());
  kPlugInLimits.note_if_empty(x);
  kPlugInLimits.note_if_above("the number of targets", x.size(0), 200'000);
  const Val counts = not_equal(target.unsqueeze(1), ignored.value);
  const Val classes = stored_copy(target.unsqueeze(1) * counts);
  const Val class_weights = weight ? Val(*weight) : ones_for(x.size(1));
  return {static_cast<Over>(choice_of(reduction, {"none", "mean", "sum"})), counts, classes, class_weights,
          stored_copy(where(counts, take(class_weights, 0, classes), 0))};
}

void cross_entropy_loss(In x, In target, OptionalIn weight, Text reduction, Int64 ignored, Double smoothing,
                        Double z_scale, bool gives_z_loss, Out loss, Out log_prob_out, Out /*z_loss*/, Out /*lse*/) {
  if (gives_z_loss) refuse("returnZloss is true, but Foothill does not have the z-loss");
  const ClassTargets targets = class_targets(x, target, weight, reduction, ignored, z_scale);
  const Val top = largest(x.widened(), {1});
  const Val log_total = log(sum(exp(x.widened() - top), {1}));
  log_prob_out = (x.widened() - top - log_total).to(x.type());
  // The loss comes from values that are not rounded.
  const Val kept_top = stored_copy(top);
  const Val kept_log_total = stored_copy(log_total);
  const auto surprise = [&](const Val& logits) { return kept_log_total - (logits.widened() - kept_top); };

  Val losses = targets.weights * surprise(pick(x, {{1, targets.classes}}));
  if (is_nonzero(smoothing)) {
    const Val share = smoothing.to(kFloat);
    losses = (1 - share) * losses + share * mean(targets.class_weights * surprise(x), {1});
  }
  losses = where(targets.counts, losses, 0);
  if (targets.reduction != Over::kEach) losses = sum(losses, {0});
  if (targets.reduction == Over::kMean) losses = losses / sum(targets.weights, {0});
  loss = losses.flat().to(x.type());
}

void cross_entropy_loss_backward(In grad, In log_prob, In target, OptionalIn weight, OptionalIn /*z_grad*/,
                                 OptionalIn /*lse*/, Text reduction, Int64 ignored, Double smoothing, Double z_scale,
                                 Out out) {
  const ClassTargets targets = class_targets(log_prob, target, weight, reduction, ignored, z_scale);
  const bool smooths = is_nonzero(smoothing);
  if (smooths) kPlugInLimits.note("labelSmoothing is not 0", "it has no gradient");
  if (targets.reduction == Over::kMean && (weight || ignored >= 0))
    kPlugInLimits.note("there are weights or an ignored class", "their mean has no gradient");
  require_count(grad, targets.reduction == Over::kEach ? target.count() : 1);
  Val upstream = grad.reshape({grad.count(), 1}).widened();
  if (targets.reduction == Over::kMean) upstream = upstream / sum(targets.weights, {0});

  const Val probability = exp(log_prob.widened());
  Val slope = targets.weights * (probability - equal(positions(log_prob.size(1)), targets.classes).to(kFloat));
  if (smooths) {
    const Val share = smoothing.to(kFloat);
    const Val of_all = probability * sum(targets.class_weights, {0}) - targets.class_weights;
    slope = (1 - share) * slope + share * of_all / log_prob.size(1);
  }
  out = where(targets.counts, upstream * slope, 0).to(grad.type());
}

void require_no_smoothing(Double smoothing) {
  if (is_nonzero(smoothing)) refuse("{} is not 0, but this operator has no smoothing", smoothing.name());
}

void require_projection(const In& input, const In& weight) {
  require_rank(input, 2);
  require_rank(weight, 2);
  require_same_type(weight, input);
  require_shape(weight, {weight.size(0), input.size(1)});
}

// The logits of a large vocabulary are what these operators exist not to hold, so they are made a band at a time.
// Calls visit(start, count) for bands of `lines`, each of which has `length` logits.
void for_each_band(int64_t lines, int64_t length, const std::function<void(int64_t, int64_t)>& visit) {
  constexpr int64_t kLogitsInBand = 1 << 22, kFewestLines = 256, kMostBands = 64;
  const int64_t band = std::max({kLogitsInBand / std::max<int64_t>(length, 1), kFewestLines, lines / kMostBands + 1});
  for (int64_t start = 0; start < lines; start += band) visit(start, std::min(band, lines - start));
}

// Eight flags go to a byte, the first in its highest bit.
int64_t bytes_for_flags(int64_t count) { return count / 8 + int64_t{count % 8 != 0}; }

void linear_online_max_sum(In input, In weight, In target, Int64 first, Int64 last, Out max_out, Out sum_out,
                           Out predicted_out, Out mask_out, Out classes_out, OptionalOut logits_out) {
  require_projection(input, weight);
  require_terms(weight, {0});
  const int64_t tokens = input.size(0);
  require_shape(target, {tokens});
  require_between(last, require_between(first, 0));
  kPlugInLimits.note_if_above("vocabEndIndex - vocabStartIndex", last - first, weight.size(0) - 1);
  kPlugInLimits.note_if_above("the last size of input", input.size(1), 65534);

  const Val given = target.to(kInt64);
  const Val is_here = (given >= first.value) * (given <= last.value);
  const Val classes = stored_copy((given - first.value) * is_here);
  classes_out = classes.to(target.type());
  const int64_t bytes = bytes_for_flags(tokens);
  const Padding to_whole_bytes{0, (8 - tokens % 8) % 8};
  const Val flags = pad(1 - is_here, {&to_whole_bytes, 1}, constant(1, kInt64)).reshape({bytes, 8});
  mask_out = sum(flags << (7 - positions(8)), {1}).flat().to(kUInt8);

  const auto column = [&](const Out& out) { return out.expect({tokens}, kFloat).unsqueeze(1); };
  const Val maxima = column(max_out), sums = column(sum_out), predictions = column(predicted_out);
  std::optional<Val> all_logits;
  if (logits_out) all_logits = logits_out->expect({tokens, weight.size(0)}, input.type());
  for_each_band(tokens, weight.size(0), [&](int64_t start, int64_t count) {
    const auto band = [&](const Val& x) { return x.slice(0, start, count); };
    const Val logits = stored_copy(matmul(band(input), transposed(weight), input.type()));
    if (all_logits) store(band(*all_logits), logits);
    const Val top = largest(logits.widened(), {1});
    store(band(sums), sum(exp(logits.widened() - top), {1}));
    const Val kept_top = stored_copy(top);
    store(band(maxima), kept_top);
    const Val picked = pick(logits, {{1, band(classes).unsqueeze(1)}}).widened();
    store(band(predictions), where(band(is_here).unsqueeze(1), picked - kept_top, 0));
  });
}

Val softmax_from(const Val& logits, const In& top, const In& total) {
  return exp(logits.widened() - top.unsqueeze(1)) / total.unsqueeze(1);
}

void cross_entropy_with_max_sum(In top, In total, In predicted, Double smoothing, OptionalIn input, OptionalIn weight,
                                OptionalIn logits, Out loss, OptionalOut softmax) {
  require_no_smoothing(smoothing);
  require_absent(input, "a product in this operator");
  require_absent(weight, "a product in this operator");
  require_rank(top, 1);
  require_same_shape(total, top);
  require_same_shape(predicted, top);
  loss = log(total) - predicted;
  if (!softmax) return;
  if (!logits) fail(ACLNN_ERR_PARAM_NULLPTR, "vocabParallelLogits is null, but {} needs it", softmax->name());
  require_rank(*logits, 2);
  require_shape(*logits, logits->shape_with(0, top.count()));
  *softmax = softmax_from(*logits, top, total);
}

void linear_cross_entropy_backward(In grad, In input, In weight, In mask, In target, Double smoothing, OptionalIn top,
                                   OptionalIn total, OptionalIn softmax, Out input_grad, Out weight_grad) {
  require_no_smoothing(smoothing);
  require_projection(input, weight);
  const int64_t tokens = input.size(0), words = weight.size(0);
  require_shape(grad, {tokens});
  require_shape(target, {tokens});
  require_rank(mask, 1);
  require_between("the length of targetMask", mask.count(), bytes_for_flags(tokens), INT64_MAX);
  if (words < 128) kPlugInLimits.note(shape_text(weight), "it has at least 128 rows");
  if (softmax) {
    require_shape(*softmax, {tokens, words});
  } else {
    if (!top || !total) fail(ACLNN_ERR_PARAM_NULLPTR, "softmax is null, so logitsMax and sumExpLogits may not be");
    require_shape(*top, {tokens});
    require_shape(*total, {tokens});
  }

  const Val token = positions_in({tokens, 1});
  const Val is_here = 1 - ((take(mask, 0, token / 8).to(kInt64) >> (7 - fmod(token, 8))) & 1);
  const Val classes = stored_copy(target.unsqueeze(1).to(kInt64) * is_here);
  const Val hits = stored_copy(is_here.to(kFloat) * take(ones_for(words), 0, classes));
  const Val weight_result = weight_grad.expect(weight.shape(), input.type());
  const Val input_result = zeros(input.shape(), kFloat);
  for_each_band(words, tokens, [&](int64_t start, int64_t count) {
    const Val rows = weight.slice(0, start, count);
    const Val probability = softmax ? softmax->slice(1, start, count)
                                    : softmax_from(matmul(input, transposed(rows), input.type()), *top, *total);
    const Val wanted = where(equal(positions(count) + start, classes), hits, 0);
    const Val slopes = stored_copy((probability - wanted) * grad.unsqueeze(1));
    store(weight_result.slice(0, start, count), matmul(transposed(slopes), input, input.type()));
    store(input_result, input_result + matmul(slopes, rows, kFloat));
  });
  input_grad = input_result.to(input.type());
}

}  // namespace

std::vector<Operator> cross_entropies() {
  const auto wide = [](const char* name) { return Parameter(name, {kFloat}); };
  const auto half = [](const char* name) { return Parameter(name, kHalves); };
  const Parameter target{"target", {kInt64}};
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "CrossEntropyLoss",
       .parameters = {"x", target, wide("weight"), "reduction", "ignoreIndex", "labelSmoothing", "lseSquareScaleForZloss",
                      "returnZloss", "lossOut", "logProbOut", "zlossOut", "lseForZlossOut"},
       .body = composite("logProbOut = log_softmax(x); lossOut = PyTorch's cross_entropy of x and target", cross_entropy_loss),
       .computes = kFloats, .accepts = {documented(kFloats)},
       .note = "`x` is [N, C]. `reduction` is `none`, or `mean` or `sum`, whose loss is [1]. The z-loss is refused, as the "
               "plug-in's page has no support for it either, and its two outputs are not written.",
       .limits = "By the plug-in's documents, N is from 1 to 200,000.",
       .guessed = "a negative `ignoreIndex` is matched like any other", .missing_on = chips_before_a2()},
      {.name = "CrossEntropyLossGrad",
       .parameters = {"gradLoss", "logProb", target, wide("weight"), "gradZloss", "lseForZloss", "reduction", "ignoreIndex",
                      "labelSmoothing", "lseSquareScaleForZloss", "xGradOut"},
       .body = composite("xGradOut = the gradient of CrossEntropyLoss", cross_entropy_loss_backward), .computes = kFloats,
       .accepts = {like("CrossEntropyLoss")}, .note = "`lseSquareScaleForZloss` is 0, so the z-loss's tensors are not read.",
       .limits = "By the plug-in's documents, N is from 1 to 200,000, there is no smoothing, and a mean has neither weights nor "
                 "an ignored class.",
       .missing_on = chips_before_a2()},
      {.name = "FusedLinearOnlineMaxSum",
       .parameters = {"input", "weight", index_tensor("target"), "vocabStartIndex", "vocabEndIndex", wide("logitsMaxOut"),
                      wide("sumExpLogitsOut"), wide("predictedLogitsOut"), {"targetMaskOut", {kUInt8}},
                      index_tensor("maskedTargetOut"), "vocabParallelLogitsOut"},
       .body = composite("logits = input @ weight.T; logitsMaxOut = max(logits); sumExpLogitsOut = sum(exp(logits - logitsMaxOut)); "
                         "maskedTargetOut = target - vocabStartIndex; predictedLogitsOut = logits[maskedTargetOut] - logitsMaxOut",
                         linear_online_max_sum),
       .computes = kHalves, .accepts = {tested(kHalves)},
       .note = "A target outside the two indices, which are both included, gives 0 in the last two, and a set bit in "
               "`targetMaskOut`. So does that mask's padding. The logits are rounded to the type of `input`.",
       .limits = "By the plug-in's documents, a row of `input` has at most 65,534 elements, and the indices span no more words "
                 "than `weight` has.",
       .guessed = "the first of eight flags is the highest bit", .missing_on = chips_before_a2()},
      {.name = "FusedCrossEntropyLossWithMaxSum",
       .parameters = {"logitsMax", "sumExpLogits", "predictedLogits", "labelSmoothing", half("input"), half("weight"),
                      {"vocabParallelLogits", kFloats}, "lossOut", "softmaxOut"},
       .body = composite("lossOut = log(sumExpLogits) - predictedLogits; "
                         "softmaxOut = exp(vocabParallelLogits - logitsMax) / sumExpLogits", cross_entropy_with_max_sum),
       .computes = {kFloat}, .accepts = {tested({kFloat})},
       .note = "`labelSmoothing` is 0, and `input` and `weight` are null.", .missing_on = chips_before_a2()},
      {.name = "FusedLinearCrossEntropyLossGrad",
       .parameters = {"grad", half("input"), half("weight"), {"targetMask", {kUInt8}}, index_tensor("maskedTarget"),
                      "labelSmoothing", "logitsMax", "sumExpLogits", "softmax", half("inputGradOut"), half("weightGradOut")},
       .body = composite("inputGradOut, weightGradOut = the gradients of FusedLinearOnlineMaxSum and FusedCrossEntropyLossWithMaxSum",
                         linear_cross_entropy_backward),
       .computes = {kFloat}, .accepts = {tested({kFloat})},
       .note = "Without `softmax` it is worked out again from `logitsMax` and `sumExpLogits`. `labelSmoothing` is 0.",
       .limits = "By the plug-in's documents, `weight` has at least 128 rows.", .missing_on = chips_before_a2()},
  });
  // clang-format on
}

}  // namespace foothill::ops

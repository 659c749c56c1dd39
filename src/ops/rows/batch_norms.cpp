// Normalisation of each channel over a batch, whole and in the pieces that a distributed job puts together.
#include "ops/composite/composite.h"
#include "ops/rows/families.h"
#include "ops/rows/standardization.h"

namespace foothill::ops {
namespace {

// A tensor whose second axis runs through the channels.
class Channels {
 public:
  explicit Channels(const In& input) : values(input.widened()), others(all_axes(input)) {
    require_rank(input, 2, kMaxRank);
    others.erase(others.begin() + 1);
  }

  // A tensor with one value for each channel, so that it broadcasts to the input.
  Val spread(const In& vector) const {
    require_shape(vector, {values.size(1)});
    return trailed(vector.to(values.type()), values.rank() - 1);
  }
  Val scaled(const Val& x, OptionalIn weight) const { return weight ? x * spread(*weight) : x; }
  Val affine(const Val& x, OptionalIn weight, OptionalIn bias) const {
    return bias ? scaled(x, weight) + spread(*bias) : scaled(x, weight);
  }
  Val like_input(const In& x) const {
    require_shape(x, values.shape());
    return x.to(values.type());
  }

  Val values;
  Axes others;
};

template <class Tensor>
const Tensor& needed(const std::optional<Tensor>& x, const char* name, const char* when) {
  if (!x) fail(ACLNN_ERR_PARAM_NULLPTR, "{} is null, but it is needed {}", name, when);
  return *x;
}

void move_towards(const std::optional<InOut>& running, const Val& observed, const ScalarIn& momentum) {
  if (!running) return;
  require_shape(*running, {observed.count()});
  const Val share = momentum.to(observed.type());
  store(running->reshape(observed.shape()),
        (1 - share) * running->to(observed.type()).reshape(observed.shape()) + share * observed);
}

void batch_norm(In input, OptionalIn weight, OptionalIn bias, const std::optional<InOut>& running_mean,
                const std::optional<InOut>& running_variance, bool training, Double momentum, Double eps, Out out,
                Out mean_out, Out rstd_out) {
  const Channels x(input);
  const auto store_all = [&](const Val& centre, const Val& rstd) {
    out = x.affine((x.values - centre) * rstd, weight, bias).to(input.type());
    // Without training, torch_npu 2.9 and 2.10 leave no room for the statistics.
    if (!training && mean_out.count() == 0 && rstd_out.count() == 0) return;
    mean_out.assign(centre.flat());
    rstd_out.assign(rstd.flat());
  };
  if (!training) {
    const Val variance = x.spread(needed(running_variance, "runningVar", "without training"));
    return store_all(x.spread(needed(running_mean, "runningMean", "without training")),
                     in_memory(1 / sqrt(variance + eps.to(variance.type()))));
  }
  const Standardized batch = standardized(x.values, x.others, eps.to(x.values.type()));
  store_all(batch.mean, batch.rstd);
  if (input.count() == 0) return;
  const int64_t terms = input.count() / input.size(1);
  move_towards(running_mean, batch.mean, momentum);
  move_towards(running_variance, batch.variance * terms / (terms - 1), momentum);
}

void batch_norm_backward(In grad, In input, OptionalIn weight, OptionalIn running_mean, OptionalIn running_variance,
                         OptionalIn saved_mean, OptionalIn saved_rstd, bool training, Double eps, OutputMask mask,
                         OptionalOut input_grad, OptionalOut weight_grad, OptionalOut bias_grad) {
  const Channels x(input);
  const Val g = x.like_input(grad);
  const char* when = training ? "with training" : "without training";
  const Val centre =
      x.spread(training ? needed(saved_mean, "saveMean", when) : needed(running_mean, "runningMean", when));
  const Val rstd = training
                       ? x.spread(needed(saved_rstd, "saveInvstd", when))
                       : in_memory(1 / sqrt(x.spread(needed(running_variance, "runningVar", when)) + eps.to(g.type())));
  const Val value = (x.values - centre) * rstd;
  if (const Out* out = mask.wanted(0, 3, input_grad))
    *out = x.scaled(training ? standardized_gradient(g, value, rstd, x.others) : g * rstd, weight).to(input.type());
  if (const Out* out = mask.wanted(1, 3, weight_grad)) out->assign(sum(g * value, x.others).flat());
  if (const Out* out = mask.wanted(2, 3, bias_grad)) out->assign(sum(g, x.others).flat());
}

void batch_norm_stats(In input, Double eps, Out mean_out, Out rstd_out) {
  const Channels x(input);
  const Standardized batch = standardized(x.values, x.others, eps.to(x.values.type()));
  mean_out.assign(batch.mean.flat());
  rstd_out.assign(batch.rstd.flat());
}

void batch_norm_gather_stats_with_counts(In input, In means, In rstds, const std::optional<InOut>& running_mean,
                                         const std::optional<InOut>& running_variance, Double momentum, Double eps,
                                         In counts, Out mean_out, Out rstd_out) {
  require_rank(input, 2, kMaxRank);
  require_shape(means, {counts.count(), input.size(1)});
  require_same_shape(rstds, means);
  const Val weights = counts.to(kDouble).reshape({counts.count(), 1});
  // A part without elements has no statistics to speak of.
  const auto weighted_sum = [&](const Val& x) { return sum(select(weights, weights * x, 0), {0}); };
  const Val terms = sum(weights, {0});
  const Val centre = weighted_sum(means.to(kDouble)) / terms;
  const Val shift = means.to(kDouble) - centre;
  const Val squares = weighted_sum(1 / (rstds.to(kDouble) * rstds.to(kDouble)) - eps.to(kDouble) + shift * shift);
  mean_out.assign(centre.flat());
  rstd_out.assign((1 / sqrt(squares / terms + eps.to(kDouble))).flat());
  move_towards(running_mean, centre, momentum);
  move_towards(running_variance, squares / (terms - 1), momentum);
}

void batch_norm_reduce(In input, Out sums, Out square_sums) {
  require_rank(input, 2, kMaxRank);
  const bool has_channels_last = input.format() == ACL_FORMAT_NHWC || input.format() == ACL_FORMAT_NDHWC;
  Axes others = all_axes(input);
  others.erase(has_channels_last ? others.end() - 1 : others.begin() + 1);
  const Val x = input.widened();
  sums = sum(x, others).flat();
  square_sums = sum(x * x, others).flat();
}

// The caller has only sums to give, so this variance alone is a difference of two. DOUBLE adds no error to theirs.
void sync_batch_norm_gather_stats(In sums, In square_sums, In counts, InOut running_mean, InOut running_variance,
                                  Float momentum, Float eps, Out mean_out, Out rstd_out) {
  require_rank(sums, 2);
  require_same_shape(square_sums, sums);
  require_count(counts, sums.size(0));
  const Val terms = sum(counts.to(kDouble).reshape({counts.count(), 1}), {0});
  const Val centre = sum(sums.to(kDouble), {0}) / terms;
  const Val variance = sum(square_sums.to(kDouble), {0}) / terms - centre * centre;
  mean_out.assign(centre.flat());
  rstd_out.assign((1 / sqrt(variance + eps.to(kDouble))).flat());
  move_towards(running_mean, centre, momentum);
  move_towards(running_variance, variance * terms / (terms - 1), momentum);
}

// eps is in rstd already.
void batch_norm_elemt(In input, OptionalIn weight, OptionalIn bias, In centre, In rstd, Double /*eps*/, Out out) {
  const Channels x(input);
  out = x.affine((x.values - x.spread(centre)) * x.spread(rstd), weight, bias).to(input.type());
}

void batch_norm_backward_reduce(In grad, In input, In centre, In rstd, OptionalIn /*weight*/, bool for_input,
                                bool for_weight, bool for_bias, OptionalOut plain_out, OptionalOut centred_out,
                                OptionalOut weight_grad, OptionalOut bias_grad) {
  const Channels x(input);
  const Val plain = sum(x.like_input(grad), x.others);
  const Val centred = sum(x.like_input(grad) * (x.values - x.spread(centre)), x.others);
  if (for_input) needed(plain_out, "sumDy", "with inputG").assign(plain.flat());
  if (for_input) needed(centred_out, "sumDyXmu", "with inputG").assign(centred.flat());
  if (for_weight) needed(weight_grad, "gradWeight", "with weightG").assign((centred * x.spread(rstd)).flat());
  if (for_bias) needed(bias_grad, "gradBias", "with biasG").assign(plain.flat());
}

void batch_norm_backward_elemt(In grad, In input, In centre, In rstd, OptionalIn weight, In plain, In centred,
                               In counts, Out out) {
  const Channels x(input);
  const Val terms = total(Primitive::kAdd, counts.to(kDouble)).to(x.values.type());
  const Val scale = x.spread(rstd);
  const Val slope = in_memory(scale * scale * x.spread(centred) / terms);
  const Val rest = x.like_input(grad) - x.spread(plain) / terms - (x.values - x.spread(centre)) * slope;
  out = x.scaled(rest * scale, weight).to(input.type());
}

}  // namespace

std::vector<Operator> batch_norms() {
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "BatchNorm",
       .parameters = {"input", "weight", "bias", "runningMean", "runningVar", "training", "momentum", "eps", "output",
                      "saveMean", "saveInvstd"},
       .body = composite("output = (input - saveMean) * saveInvstd * weight + bias, for each channel", batch_norm),
       .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), documented(kFloat16And32), sent({kBFloat16}, "transformers")},
       .note = "With `training` the statistics are those of the batch, and the running ones move towards them."},
      {.name = "BatchNormBackward",
       .parameters = {"gradOut", "input", "weight", "runningMean", "runningVar", "saveMean", "saveInvstd", "training", "eps",
                      "outputMask", "gradInput", "gradWeight", "gradBias"},
       .body = composite("gradInput, gradWeight, gradBias = the gradients of BatchNorm", batch_norm_backward), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), sent({kBFloat16}, "transformers"), like("BatchNorm")}},
      {.name = "BatchNormStats", .parameters = {"input", "eps", "mean", "invstd"},
       .body = composite("mean, invstd = the statistics of each channel", batch_norm_stats), .computes = kFloatsAndDouble,
       .accepts = {tested({kFloat16}), documented(kFloat16And32)}},
      {.name = "BatchNormGatherStatsWithCounts",
       .parameters = {"input", "mean", "invstd", "runningMean", "runningVar", "momentum", "eps", real_scalar("counts"),
                      "meanAll", "invstdAll"},
       .body = composite("meanAll, invstdAll = the statistics of several batches together", batch_norm_gather_stats_with_counts), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32)}},
      {.name = "BatchNormReduce", .parameters = {"x", {"sum", {kFloat}}, {"squareSum", {kFloat}}},
       .body = composite("sum, squareSum = those of x and of x * x, for each channel", batch_norm_reduce), .computes = kFloats,
       .accepts = {tested({kFloat}), documented(kFloats)},
       .note = "The channels are dimension 1, or the last one in NHWC and NDHWC."},
      {.name = "SyncBatchNormGatherStats",
       .parameters = {"totalSum", "totalSquareSum", {"sampleCount", {kInt32}}, "mean", "variance", "momentum", "eps",
                      "batchMean", "batchInvstd"},
       .body = composite("batchMean, batchInvstd = the statistics of several batches, from a row of sums for each", sync_batch_norm_gather_stats),
       .computes = kFloats, .accepts = {tested(kFloat16And32)},
       .note = "`mean` and `variance` move towards the statistics.",
       .guessed = "`variance` moves towards the unbiased one, as in PyTorch"},
      {.name = "BatchNormElemt", .parameters = {"input", "weight", "bias", "mean", "invstd", "eps", "output"},
       .body = composite("output = (input - mean) * invstd * weight + bias", batch_norm_elemt), .computes = kFloatsAndDouble,
       .accepts = {tested({kFloat}), documented(kFloat16And32)}},
      {.name = "BatchNormReduceBackward",
       .parameters = {"gradOut", "input", "mean", "invstd", "weight", "inputG", "weightG", "biasG", "sumDy", "sumDyXmu",
                      "gradWeight", "gradBias"},
       .body = composite("sumDy = gradBias = sum(gradOut); sumDyXmu = sum(gradOut * (input - mean)); gradWeight = sumDyXmu * invstd",
                         batch_norm_backward_reduce),
       .computes = kFloatsAndDouble, .accepts = {tested(kFloat16And32)}},
      {.name = "BatchNormElemtBackward",
       .parameters = {"gradOut", "input", "mean", "invstd", "weight", "sumDy", "sumDyXmu", real_scalar("counter"), "gradInput"},
       .body = composite("gradInput = the gradient of BatchNorm, from the sums over all batches", batch_norm_backward_elemt),
       .computes = kFloatsAndDouble, .accepts = {tested({kFloat}), like("BatchNormElemt")}},
  });
  // clang-format on
}

}  // namespace foothill::ops

// Legacy normalisations. Unlike aclnn's they pass variances between them, and a batch norm comes in pieces.
#include "ops/images/windows.h"
#include "ops/legacy/operands.h"
#include "ops/rows/standardization.h"

namespace foothill::ops {
namespace {

// A call whose tensor `name` has its channels along the second axis.
class BatchNormCall {
 public:
  BatchNormCall(const Adapted& call, const char* name)
      : x(real_values(call.in(name))), others(all_axes(x)), call_(call) {
    require_rank(call.in(name), 2, kMaxRank);
    require_channels_first(call.in(name));
    others.erase(others.begin() + 1);
  }

  // A tensor with a value for each channel, so that it broadcasts to x.
  Val operator[](const char* name) const {
    real_values(call_.in(name));
    return trailed(shaped(call_.in(name), {x.size(1)}).to(x.type()), x.rank() - 1);
  }
  Val like_x(const char* name) const { return shaped(call_.in(name), x.shape()).to(x.type()); }
  Val rstd_of(const Val& variance) const {
    return in_memory(1 / sqrt(variance + call_.scalar("epsilon").to(x.type())));
  }
  int64_t terms() const { return count_of(x.shape_with(1, 1)); }

  Val x;
  Axes others;

 private:
  const Adapted& call_;
};

Val moved_towards(const Val& running, const Val& observed, const ScalarIn& momentum) {
  const Val share = momentum.to(running.type());
  return (1 - share) * running + share * observed;
}

// The caller has only sums to give, so this variance is a difference of two. DOUBLE adds no error to theirs.
void bn_training_update(const Adapted& call) {
  const BatchNormCall batch(call, "x");
  const Val wide_mean = batch["sum"].to(kDouble) / batch.terms();
  const Val wide_variance = max(batch["square_sum"].to(kDouble) / batch.terms() - wide_mean * wide_mean, 0);
  const Val centre = in_memory(wide_mean.to(batch.x.type()));
  const Val variance = in_memory(wide_variance.to(batch.x.type()));
  give(call.out(), (batch.x - centre) * batch.rstd_of(variance) * batch["scale"] + batch["offset"]);
  const Val unbiased = variance * batch.terms() / std::max<int64_t>(batch.terms() - 1, 1);
  give(call.out("next_mean"), moved_towards(batch["mean"], centre, call.scalar("factor")));
  give(call.out("next_variance"), moved_towards(batch["variance"], unbiased, call.scalar("factor")));
  give(call.out("batch_mean"), centre);
  give(call.out("batch_variance"), variance);
}

void bn_infer(const Adapted& call) {
  const BatchNormCall batch(call, "x");
  give(call.out(), (batch.x - batch["mean"]) * batch.rstd_of(batch["variance"]) * batch["scale"] + batch["offset"]);
}

void bn_infer_grad(const Adapted& call) {
  const BatchNormCall batch(call, "grads");
  give(call.out(), batch.x * batch.rstd_of(batch["batch_variance"]) * batch["scale"]);
}

void bn_training_update_grad(const Adapted& call) {
  const BatchNormCall batch(call, "x");
  const Val grad = batch.like_x("grads");
  const Val value = (batch.x - batch["batch_mean"]) * batch.rstd_of(batch["batch_variance"]);
  give(call.out("diff_scale"), sum(grad * value, batch.others));
  give(call.out("diff_offset"), sum(grad, batch.others));
}

void bn_training_reduce_grad(const Adapted& call) {
  const BatchNormCall batch(call, "x");
  const Val rstd = batch.rstd_of(batch["batch_variance"]);
  const Val shared =
      (batch["diff_offset"] + (batch.x - batch["batch_mean"]) * rstd * batch["diff_scale"]) / batch.terms();
  give(call.out(), (batch.like_x("grads") - shared) * rstd * batch["scale"]);
}

void sync_bn_training_update(const Adapted& call) {
  const auto [observed, running] = real_operands(call, "mean", "running_mean");
  give(call.out(), moved_towards(running, observed, call.scalar("momentum")));
}

void sync_bn_gather_stats(const Adapted& call) {
  const auto [means, rstds, counts, centre, terms, running] =
      real_operands(call, "mean_all", "invert_std_all", "count_all", "mean_broadcast", "count_sum", "running_var");
  require_rank(call.in("mean_all"), 2);
  for (const char* name : {"invert_std_all", "count_all", "mean_broadcast"})
    require_broadcast_to(call.in(name), means.shape());
  const Val epsilon = call.scalar("epsilon").to(means.type());
  const Val spread = 1 / (rstds * rstds) - epsilon + (means - centre) * (means - centre);
  const Val squares = sum(select(counts, counts * spread, 0), {0});
  give(call.out("invert_std"), 1 / sqrt(squares / terms + epsilon));
  give(call.out("next_var"), moved_towards(running, squares / (terms - 1), call.scalar("momentum")));
}

void sync_bn_gather_sums(const Adapted& call) {
  call.run("SyncBatchNormGatherStats",
           {call["sum"], call["square_sum"], call["count"], output_as_copy(call.out("next_mean"), call.in("mean")),
            output_as_copy(call.out("next_variance"), call.in("variance")), call["momentum"], call["eps"],
            call["batch_mean"], call["batch_invstd"]});
}

void sync_bn_backward_reduce(const Adapted& call) {
  const auto [grads, products, centre, rstd] = real_operands(call, "sum_dy", "sum_dy_x", "mean", "invert_std");
  give(call.out("sum_dy_xmu"), products - centre * grads);
  give(call.out(), (products - centre * grads) * rstd);
}

void sync_bn_backward_elements(const Adapted& call) {
  const auto [grad, x, centre, rstd, weight, mean_dy, mean_dy_xmu] =
      real_operands(call, "dy", "x", "mean", "invert_std", "weight", "mean_dy", "mean_dy_xmu");
  give(call.out(), (grad - mean_dy - (x - centre) * rstd * rstd * mean_dy_xmu) * rstd * weight);
}

// The axes from this one on. The rank itself leaves none, which the plug-in sends for a last size of 1.
size_t first_of_tail(const In& x, Int64 axis) {
  const int64_t rank = std::ssize(x.shape());
  return static_cast<size_t>(require_between(axis, -rank, rank) < 0 ? axis + rank : axis.value);
}

void legacy_layer_norm(const Adapted& call) {
  const In x = call.in("x");
  const Val values = real_values(x);
  const Shape tail = shape_of(Dims(x.shape()).subspan(first_of_tail(x, call.integer("begin_params_axis"))));
  const Standardized rows =
      standardized(values, axes_between(first_of_tail(x, call.integer("begin_norm_axis")), x.rank()),
                   call.scalar("epsilon").to(values.type()));
  give(call.out(),
       rows.value * shaped(call.in("gamma"), tail).to(values.type()) + shaped(call.in("beta"), tail).to(values.type()));
  give(call.out("mean"), rows.mean);
  call.name() == "LayerNorm" ? give(call.out("variance"), rows.variance) : give(call.out("rstd"), rows.rstd);
}

// The call has no epsilon, so this takes PyTorch's default.
void legacy_layer_norm_grad(const Adapted& call) {
  const In gamma = call.in("gamma");
  const Val rstd = 1 / sqrt(real_values(call.in("variance"), kFloat) + 1e-5);
  call.run("LayerNormBackward", {call["dy"], call["x"], gamma.shape(), real_values(call.in("mean"), kFloat), rstd,
                                 gamma, nullptr, Shape{1, 1, 1}, call["dx"], call["dgamma"], call["dbeta"]});
}

void legacy_group_norm(const Adapted& call) {
  const In x = call.in("x");
  require_rank(x, 2, kMaxRank);
  require_divisor(call.integer("num_groups"), "the channels of x", x.size(1));
  const int64_t groups = call.integer("num_groups");
  const Val values =
      real_values(x).reshape({x.size(0), groups, x.size(1) / groups, count_of(Dims(x.shape()).subspan(2))});
  const auto per_channel = [&](const char* name) {
    return shaped(call.in(name), {x.size(1)}).to(values.type()).reshape({groups, values.size(2), 1});
  };
  const Standardized rows = standardized(values, {2, 3}, call.scalar("eps").to(values.type()));
  store(shaped(call.out(), x.shape()).reshape(values.shape()), rows.value * per_channel("gamma") + per_channel("beta"));
  give(call.out("mean"), rows.mean);
  call.name() == "GroupNorm" ? give(call.out("variance"), rows.variance) : give(call.out("rstd"), rows.rstd);
}

void rotary_mul_grad(const Adapted& call) {
  const bool wants_tables = call.flag("need_backward");
  const auto if_wanted = [&](const char* name) { return wants_tables ? call[name] : nullptr; };
  call.run("RotaryPositionEmbeddingGrad",
           {call["dy"], call["r1"], call["r2"], if_wanted("x"), 0, call["dx"], if_wanted("dr1"), if_wanted("dr2")});
}

}  // namespace

std::vector<Operator> norm_adapters() {
  constexpr const char* kReduce = "x -> sum, square_sum; tuning epsilon";
  constexpr const char* kUpdate =
      "x, sum, square_sum, scale, offset, mean, variance -> y, next_mean, next_variance, batch_mean, batch_variance; "
      "float factor, float epsilon";
  constexpr const char* kUpdateGrad = "grads, x, batch_mean, batch_variance -> diff_scale, diff_offset; float epsilon";
  constexpr const char* kReduceGrad =
      "grads, x, diff_scale, diff_offset, scale, batch_mean, batch_variance -> y; float epsilon";
  // clang-format off
  return adapters({
      {"BNTrainingReduce", kReduce, "BatchNormReduce(x, sum, square_sum)"},
      {"BN3DTrainingReduce", kReduce, "BatchNormReduce(x, sum, square_sum)"},
      {"BNTrainingUpdate", kUpdate, "a batch norm in training, from those sums", bn_training_update},
      {"BN3DTrainingUpdate", kUpdate, "a batch norm in training, from those sums", bn_training_update},
      {"BNTrainingUpdateGrad", kUpdateGrad, "its gradients for scale and offset", bn_training_update_grad},
      {"BN3DTrainingUpdateGrad", kUpdateGrad, "its gradients for scale and offset", bn_training_update_grad},
      {"BNTrainingReduceGrad", kReduceGrad, "its gradient for x", bn_training_reduce_grad},
      {"BN3DTrainingReduceGrad", kReduceGrad, "its gradient for x", bn_training_reduce_grad},
      {"BNInfer", "x, scale, offset, mean, variance -> y; float epsilon", "a batch norm without training", bn_infer},
      {"BNInferGrad", "grads, scale, batch_variance -> y; float epsilon", "its gradient for x", bn_infer_grad},
      {"SyncBNTrainingUpdate", "mean, running_mean -> y; float momentum", "(1 - momentum) * running_mean + momentum * mean", sync_bn_training_update},
      {"SyncBatchNormGatherStats", "sum, square_sum, count, mean, variance -> batch_mean, batch_invstd, next_mean, next_variance; float momentum, float eps",
       "SyncBatchNormGatherStats, on copies of mean and variance", sync_bn_gather_sums},
      {"SyncBatchNormGatherStatsWithCounts", "mean_all, invert_std_all, count_all, mean_broadcast, count_sum, running_var -> invert_std, next_var; float momentum, float epsilon",
       "the statistics of a batch, from those of its parts", sync_bn_gather_stats},
      {"SyncBatchNormBackwardReduce", "sum_dy, sum_dy_x, mean, invert_std -> sum_dy_xmu, y", "sum_dy_xmu = sum_dy_x - mean * sum_dy; y = sum_dy_xmu * invert_std", sync_bn_backward_reduce},
      {"SyncBatchNormBackwardElemt", "dy, x, mean, invert_std, weight, mean_dy, mean_dy_xmu -> y", "a batch norm's gradient for x", sync_bn_backward_elements},

      {"LayerNorm", "x, gamma, beta -> y, mean, variance; int begin_norm_axis, int begin_params_axis, float epsilon", "a layer norm", legacy_layer_norm},
      {"LayerNormV3", "x, gamma, beta -> y, mean, rstd; int begin_norm_axis, int begin_params_axis, float epsilon", "a layer norm", legacy_layer_norm},
      {"LayerNormGrad", "dy, x, variance, mean, gamma -> dx, dgamma, dbeta", "LayerNormBackward, with the epsilon 1e-5, which is a guess", legacy_layer_norm_grad},
      {"GroupNorm", "x, gamma, beta -> y, mean, variance; int num_groups, float eps, bool is_training: true", "a group norm", legacy_group_norm},
      {"GroupNormSwish", "x, gamma, beta -> y, mean, rstd; int num_groups, float eps, bool activate_swish: false", "a group norm", legacy_group_norm},
      {"RmsNorm", "x, gamma -> y, rstd; float epsilon", "RmsNorm(x, gamma, epsilon, y, rstd)"},
      {"RmsNormGrad", "dy, x, rstd, gamma -> dx, dgamma", "RmsNormGrad(dy, x, rstd, gamma, dx, dgamma)"},
      {"AddRmsNorm", "x1, x2, gamma -> y, rstd, x; float epsilon", "AddRmsNorm(x1, x2, gamma, epsilon, y, rstd, x)"},
      {"AddLayerNorm", "x1, x2, gamma, beta -> y, mean, rstd, x; float epsilon, bool additional_output",
       "AddLayerNorm(x1, x2, gamma, beta, null, epsilon, additional_output, y, mean, rstd, x)"},
      {"AddLayerNormGrad", "dy, x1, x2, rstd, mean, gamma, dsum? -> dx, dgamma, dbeta", "AddLayerNormGrad(dy, x1, x2, rstd, mean, gamma, dsum, dx, dgamma, dbeta)"},
      {"DeepNorm", "x, gx, beta, gamma -> mean, rstd, y; float alpha, float epsilon", "DeepNorm(x, gx, beta, gamma, alpha, epsilon, mean, rstd, y)"},
      {"DeepNormGrad", "dy, x, gx, gamma, mean, rstd -> dx, dgx, dbeta, dgamma; float alpha", "DeepNormGrad(dy, x, gx, gamma, mean, rstd, alpha, dx, dgx, dbeta, dgamma)"},
      {"RotaryMul", "x, r1, r2 -> y", "RotaryPositionEmbedding(x, r1, r2, 0, y)"},
      {"RotaryMulGrad", "x, r1, r2, dy -> dx, dr1, dr2; bool need_backward", "RotaryPositionEmbeddingGrad", rotary_mul_grad},
  });
  // clang-format on
}

}  // namespace foothill::ops

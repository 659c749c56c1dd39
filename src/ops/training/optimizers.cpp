#include "ops/composite/composite.h"
#include "ops/training/families.h"

namespace foothill::ops {
namespace {

void apply_adam_w(InOut var_ref, InOut m_ref, InOut v_ref, const std::optional<InOut>& max_v_ref, In grad, In step,
                  Float lr_in, Float beta1_in, Float beta2_in, Float weight_decay, Float eps, bool amsgrad,
                  bool maximize) {
  for (const In& moment : {m_ref, v_ref}) require_same_type(moment, var_ref);
  require_count(step, 1);
  for (const In& same : {In(m_ref), In(v_ref), grad}) require_same_shape(same, var_ref);
  if (amsgrad) require_same_shape(*max_v_ref, var_ref);

  // Clients pass the number of steps taken before this one.
  const Val t = step.reshape({}).to(kDouble) + 1;
  const auto correction = [&](const Val& beta) { return (1 - pow(beta.to(kDouble), t)).to(kFloat); };
  const Val lr = lr_in.to(kFloat);
  const Val beta1 = beta1_in.to(kFloat);
  const Val beta2 = beta2_in.to(kFloat);

  const Val var = var_ref.to(kFloat);
  const Val g = maximize ? -grad.to(kFloat) : grad.to(kFloat);
  const Val v = beta2 * v_ref.to(kFloat) + (1 - beta2) * (g * g);
  const Val second_moment = amsgrad ? max(max_v_ref->to(kFloat), v) : v;
  // The slow square root starts first, so that m is computed in its shadow.
  const Val denominator = sqrt(second_moment / correction(beta2)) + eps.to(kFloat);
  const Val m = beta1 * m_ref.to(kFloat) + (1 - beta1) * g;
  const Val descent = lr * (m / correction(beta1) / denominator);
  store(v_ref, v);
  if (amsgrad) store(*max_v_ref, second_moment);
  store(m_ref, m);
  store(var_ref, var - (descent + lr * weight_decay.to(kFloat) * var));
}

// A null comes before any other fault.
void check_adam_w(const Call& call) {
  constexpr size_t kMaxV = 3;
  constexpr size_t kAmsgrad = 11;
  if (call[kAmsgrad].integer != 0 && !call[kMaxV].present)
    fail(ACLNN_ERR_PARAM_NULLPTR, "maxGradNormOptionalRef is null, but amsgrad needs it");
  require_as_declared(call);
}

void fused_sgd(const std::vector<InOut>& weights, const std::vector<InOut>& grads,
               const std::optional<std::vector<InOut>>& velocities, OptionalIn grad_scale, Float decay, Float momentum,
               Float rate, Float dampening, bool looks_ahead, bool maximizes, bool is_first_step) {
  const int64_t count = std::ssize(weights);
  require_between("the length of grads", std::ssize(grads), count, count);
  if (velocities) require_between("the length of momentumBufferList", std::ssize(*velocities), count, count);
  if (grad_scale) require_count(*grad_scale, 1);
  for (size_t m = 0; m < weights.size(); ++m) {
    require_same_shape(grads[m], weights[m]);
    Val step = grads[m].widened();
    if (grad_scale) store(grads[m], step = step / grad_scale->reshape({}));
    step = (maximizes ? -step : step) + select(decay.to(kFloat), decay.to(kFloat) * weights[m].widened(), 0);
    if (velocities) {
      const InOut& before = (*velocities)[m];
      require_same_shape(before, weights[m]);
      const Val velocity =
          is_first_step ? step : momentum.to(kFloat) * before.widened() + (1 - dampening.to(kFloat)) * step;
      store(before, velocity);
      step = looks_ahead ? step + momentum.to(kFloat) * velocity : velocity;
    }
    store(weights[m], weights[m].widened() - rate.to(kFloat) * step);
    end_step();
  }
}

void amp_update_scale(In scale, In streak, In found_inf, Double growth, Double backoff, Int64 interval, Out scale_out,
                      Out streak_out) {
  for (const In& x : {scale, streak, found_inf}) require_count(x, 1);
  const Val failed = found_inf.reshape({});
  const Val successes = streak.reshape({}) + 1;
  const Val is_due = equal(successes, require_between(interval, 1, INT32_MAX));
  const Val grown = (scale.to(kDouble) * growth.to(kDouble)).to(kFloat);
  const Val shrunk = (scale.to(kDouble) * backoff.to(kDouble)).to(kFloat);
  scale_out = select(failed, shrunk, where(is_due, select(equal(grown * 0, 0), grown, scale), scale));
  streak_out = where(failed, 0, select(is_due, 0, successes)).reshape(streak.shape());
}

}  // namespace

std::vector<Operator> optimizers() {
  // clang-format off
  return with_guesses({
      {.name = "ApplyAdamWV2", .header = guessed("apply_adam_w_v2"),
       .parameters = {"varRef", "mRef", "vRef", "maxGradNormOptionalRef", "grad", {"step", {kInt64, kFloat}}, "lr",
                      "beta1", "beta2", "weightDecay", "eps", "amsgrad", "maximize"},
       .body = composite("varRef = varRef - (lr * u + lr * weightDecay * varRef)", apply_adam_w, check_adam_w),
       .computes = kFloats, .accepts = {manual()},
       .note = "Here `m = beta1 * m + (1 - beta1) * g`, `v = beta2 * v + (1 - beta2) * (g * g)`, "
               "`u = (m / (1 - beta1^t)) / (sqrt(v / (1 - beta2^t)) + eps)` and `t = step + 1`. `maximize` negates "
               "`g`. `amsgrad` keeps the largest `v` so far in `maxGradNormOptionalRef` and uses that in `u`. The "
               "tensors have one shape, `mRef` and `vRef` have the type of `varRef`, and `step` is one element, read "
               "when the work runs. `t`, `maximize` and `amsgrad` are known from clients."},
  }, {
      {.name = "FusedSgd",
       .parameters = {"params", "grads", "momentumBufferList", {"gradScale", {kFloat}}, "weightDecay", "momentum", "lr",
                      "dampening", "nesterov", "maximize", "isFirstStep"},
       .body = composite("a step of PyTorch's SGD for each member of params", fused_sgd), .computes = kFloats,
       .note = "`gradScale` divides `grads` first, in place."},
      {.name = "AmpUpdateScale",
       .parameters = {"currentScale", {"growthTracker", {kInt32}}, "foundInf", "growthFactor", "backoffFactor", "growthInterval",
                      "updatedScale", {"updatedGrowthTracker", {kInt32}}},
       .body = composite("the scale shrinks if foundInf, and grows after growthInterval steps without that", amp_update_scale),
       .computes = {kFloat}, .accepts = {sent({kFloat}, "PyTorch's GradScaler")}},
  });
  // clang-format on
}

}  // namespace foothill::ops

#include "ops/composite/composite.h"

namespace foothill::ops {
namespace {

void apply_adam_w(InOut var_ref, InOut m_ref, InOut v_ref, const std::optional<InOut>& max_v_ref, In grad, In step,
                  Float lr_in, Float beta1_in, Float beta2_in, Float weight_decay, Float eps, bool amsgrad,
                  bool maximize) {
  for (const In& moment : {m_ref, v_ref}) require_same_type(moment, var_ref);
  if (step.count() != 1) refuse("step has shape {}, but it must hold one element", to_text(step.shape()));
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
  check_boundary(call);
}

}  // namespace

std::vector<Operator> optimizers() {
  // clang-format off
  return {
      {.name = "ApplyAdamWV2", .header = guessed("apply_adam_w_v2"),
       .parameters = {"varRef", "mRef", "vRef", "maxGradNormOptionalRef", "grad", {"step", {kInt64, kFloat}}, "lr",
                      "beta1", "beta2", "weightDecay", "eps", "amsgrad", "maximize"},
       .body = composite("varRef = varRef - (lr * u + lr * weightDecay * varRef)", apply_adam_w, check_adam_w),
       .types = kFloats,
       .note = "Here `m = beta1 * m + (1 - beta1) * g`, `v = beta2 * v + (1 - beta2) * (g * g)`, "
               "`u = (m / (1 - beta1^t)) / (sqrt(v / (1 - beta2^t)) + eps)` and `t = step + 1`. `maximize` negates "
               "`g`. `amsgrad` keeps the largest `v` so far in `maxGradNormOptionalRef` and uses that in `u`. The "
               "tensors have one shape, `mRef` and `vRef` have the type of `varRef`, and `step` is one element, read "
               "when the work runs. `t`, `maximize` and `amsgrad` are known from clients."},
  };
  // clang-format on
}

}  // namespace foothill::ops

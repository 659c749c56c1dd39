// The steps of Adam that only legacy operators take.
#include "ops/composite/composite.h"
#include "ops/training/families.h"

namespace foothill::ops {
namespace {

struct AdamMoments {
  Val first;
  Val second;
};

// Stores the moments after a step along `g`, and returns them.
AdamMoments update_moments(const In& var, const InOut& m, const InOut& v, const Val& g, const Float& beta1,
                           const Float& beta2) {
  for (const In& moment : {m, v}) {
    require_same_type(moment, var);
    require_same_shape(moment, var);
  }
  AdamMoments moments{m.widened() + (1 - beta1.to(kFloat)) * (g - m.widened()),
                      v.widened() + (1 - beta2.to(kFloat)) * (g * g - v.widened())};
  m = moments.first.to(m.type());
  v = moments.second.to(v.type());
  return moments;
}

void apply_adam(InOut var, InOut m, InOut v, Float beta1_power, Float beta2_power, Float lr, Float beta1, Float beta2,
                Float epsilon, In grad, bool looks_ahead) {
  require_same_shape(grad, var);
  const auto [first, second] = update_moments(var, m, v, grad.widened(), beta1, beta2);
  const Val rate = lr.to(kFloat) * sqrt(1 - beta2_power.to(kFloat)) / (1 - beta1_power.to(kFloat));
  const Val direction = looks_ahead ? first * beta1.to(kFloat) + (1 - beta1.to(kFloat)) * grad.widened() : first;
  var = (var.widened() - rate * direction / (epsilon.to(kFloat) + sqrt(second))).to(var.type());
}

void apply_adam_w_with_powers(InOut var, InOut m, InOut v, Float beta1_power, Float beta2_power, Float lr,
                              Float weight_decay, Float beta1, Float beta2, Float epsilon, In grad,
                              OptionalIn largest_v, bool amsgrad, bool maximizes) {
  require_same_shape(grad, var);
  if (amsgrad && !largest_v) refuse("max_grad_norm is absent, but amsgrad needs it");
  if (amsgrad) require_same_shape(*largest_v, var);
  const auto [first, second] = update_moments(var, m, v, maximizes ? -grad.widened() : grad.widened(), beta1, beta2);
  const auto correction = [](const Float& power, const Float& beta) { return 1 - power.to(kFloat) * beta.to(kFloat); };
  const Val spread = sqrt((amsgrad ? max(largest_v->widened(), second) : second) / correction(beta2_power, beta2));
  const Val descent = lr.to(kFloat) * first / correction(beta1_power, beta1) / (spread + epsilon.to(kFloat));
  var = (var.widened() * (1 - lr.to(kFloat) * weight_decay.to(kFloat)) - descent).to(var.type());
}

void bert_apply_adam(InOut var, InOut m, InOut v, Float lr, Float beta1, Float beta2, Float epsilon, In grad,
                     Float most_norm, Float norm, Float weight_decay, const std::optional<Float>& step_size,
                     Text mode) {
  require_same_shape(grad, var);
  const bool has_own_step = mode.value == "mbart_adam";
  if (has_own_step && !step_size) refuse("step_size is absent, but mbart_adam needs it");
  const Val excess = select(most_norm.to(kFloat) > 0, max(norm.to(kFloat) / most_norm.to(kFloat), 1), 1);
  const auto [first, second] = update_moments(var, m, v, grad.widened() / excess, beta1, beta2);
  const Val descent = (has_own_step ? *step_size : lr).to(kFloat) * first / (sqrt(second) + epsilon.to(kFloat));
  var = (var.widened() - (descent + lr.to(kFloat) * weight_decay.to(kFloat) * var.widened())).to(var.type());
}

}  // namespace

std::vector<Operator> adam_variants() {
  const Parameter beta1_power = host_constant("beta1_power");
  const Parameter beta2_power = host_constant("beta2_power");
  const Parameter lr = host_constant("lr");
  const Parameter weight_decay = host_constant("weight_decay");
  const Parameter beta1 = host_constant("beta1");
  const Parameter beta2 = host_constant("beta2");
  const Parameter epsilon = host_constant("epsilon");
  // clang-format off
  return legacy_only({
      {.name = "ApplyAdamD",
       .parameters = {"var", "m", "v", beta1_power, beta2_power, lr, beta1, beta2, epsilon, "grad", attribute("use_nesterov", "false")},
       .body = composite("var -= lr * sqrt(1 - beta2_power) / (1 - beta1_power) * m / (sqrt(v) + epsilon), with the new m and v", apply_adam),
       .computes = kFloats, .accepts = {tested(kFloat16And32)}, .tuning = "use_locking"},
      {.name = "ApplyAdamW",
       .parameters = {"var", "m", "v", beta1_power, beta2_power, lr, weight_decay, beta1, beta2, epsilon, "grad", "max_grad_norm",
                      attribute("amsgrad", "false"), attribute("maximize", "false")},
       .body = composite("a step of PyTorch's AdamW", apply_adam_w_with_powers), .computes = kFloats, .accepts = {tested({kFloat})},
       .note = "The powers are those of the step before. With `amsgrad`, `max_grad_norm` is the largest `v` so far, and is only read."},
      {.name = "ApplyAdamV2",
       .parameters = {"var", "m", "v", lr, beta1, beta2, epsilon, "grad", host_constant("max_grad_norm"), host_constant("global_grad_norm"),
                      weight_decay, host_constant("step_size"), attribute("adam_mode", "adam", "adam|mbart_adam")},
       .body = composite("var -= lr * (m / (sqrt(v) + epsilon) + weight_decay * var), with the new m and v", bert_apply_adam),
       .computes = kFloat16And32, .accepts = {tested({kFloat}), documented(kFloat16And32)},
       .guessed = "all but the moments, from BERT's optimiser: `grad` shrinks by as much as `global_grad_norm` is above a positive "
                  "`max_grad_norm`, and `mbart_adam` scales the first term by `step_size` and not by `lr`"},
  });
  // clang-format on
}

}  // namespace foothill::ops

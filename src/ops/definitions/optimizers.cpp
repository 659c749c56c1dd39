#include "ops/definitions/families.h"
#include "ops/programs.h"

namespace foothill::ops {
namespace {

// The positions of ApplyAdamWV2's parameters.
enum : uint8_t { kVar, kM, kV, kMaxV, kGrad, kStep, kLr, kBeta1, kBeta2, kWeightDecay, kEps, kAmsgrad, kMaximize };

// Operands: var, m, v, grad, step, and with amsgrad the running maximum. Arguments: lr to eps.
void build_adamw(ProgramBuilder& builder, const Call& call, bool amsgrad, bool maximize) {
  const auto operand = [&](size_t p) {
    return builder.add_operand(call[p].tensor().type(), p == kStep ? Level::kTask : Level::kElement);
  };
  const auto load = [&](uint16_t from) { return Expr(builder, builder.load(from)).to(kFloat); };
  const auto argument = [&] { return Expr(builder, builder.argument(kFloat)); };
  const uint16_t var_operand = operand(kVar);
  const uint16_t m_operand = operand(kM);
  const uint16_t v_operand = operand(kV);
  const Expr grad = load(operand(kGrad));
  // Clients pass the number of steps taken before this one.
  const Expr t = Expr(builder, builder.load(operand(kStep))).to(kDouble) + 1;
  const auto [lr, beta1, beta2, weight_decay, eps] =
      std::array{argument(), argument(), argument(), argument(), argument()};
  const auto correction = [&](Expr beta) { return (1 - pow(beta.to(kDouble), t)).to(kFloat); };

  const Expr var = load(var_operand);
  const Expr g = maximize ? -grad : grad;
  const Expr v = beta2 * load(v_operand) + (1 - beta2) * (g * g);
  builder.store(v_operand, v.id());
  Expr second_moment = v;
  if (amsgrad) {
    const uint16_t max_operand = operand(kMaxV);
    second_moment = max(load(max_operand), v);
    builder.store(max_operand, second_moment.id());
  }
  // The slow square root starts first, so that m is computed in its shadow.
  const Expr denominator = sqrt(second_moment / correction(beta2)) + eps;
  const Expr m = beta1 * load(m_operand) + (1 - beta1) * g;
  builder.store(m_operand, m.id());
  const Expr update = m / correction(beta1) / denominator;
  const Expr descent = lr * update;
  builder.store(var_operand, (var - (descent + lr * weight_decay * var)).id());
}

void lower_adamw(const Call& call, Plan& plan) {
  const bool amsgrad = call[kAmsgrad].number != 0;
  const bool maximize = call[kMaximize].number != 0;
  if (amsgrad && !call[kMaxV].present())
    fail(ACLNN_ERR_PARAM_NULLPTR, "maxGradNormOptionalRef is null, but amsgrad needs it");
  check_types_and_formats(call);
  check_same_type(call, kM, kVar);
  check_same_type(call, kV, kVar);
  check_ranks_and_outputs(call);
  check_one_element(call, kStep);
  for (const size_t p : {kM, kV, kGrad}) check_same_shape(call, p, kVar);
  if (amsgrad) check_same_shape(call, kMaxV, kVar);

  const auto type = [&](size_t p) { return call[p].tensor().type(); };
  Variant variant{type(kVar), type(kGrad), type(kStep), amsgrad ? type(kMaxV) : kOther};
  const Program& program =
      cached_program(&call.op, nullptr, variant.add_option(maximize ? 1 : 0),
                     [&](ProgramBuilder& builder) { build_adamw(builder, call, amsgrad, maximize); });
  const std::array views{plan.view(call, kVar),  plan.view(call, kM),     plan.view(call, kV),
                         plan.view(call, kGrad), View{plan.place(kStep)}, amsgrad ? plan.view(call, kMaxV) : View{}};
  const auto number = [&](size_t p) { return Value::of(static_cast<float>(call[p].number)); };
  plan.add_task(program, call[kVar].tensor(), std::span(views).first(program.operands.size()),
                std::array{number(kLr), number(kBeta1), number(kBeta2), number(kWeightDecay), number(kEps)});
}

}  // namespace

std::vector<Operator> optimizers() {
  // clang-format off
  return {
      {.name = "ApplyAdamWV2", .header = guessed("apply_adam_w_v2"),
       .parameters = {updated(tensor("varRef")), updated(tensor("mRef")), updated(tensor("vRef")),
                      optional(updated(tensor("maxGradNormOptionalRef"))), tensor("grad"),
                      tensor("step", {kInt64, kFloat}), option("lr", Form::kFloat), option("beta1", Form::kFloat),
                      option("beta2", Form::kFloat), option("weightDecay", Form::kFloat), option("eps", Form::kFloat),
                      option("amsgrad", Form::kBool), option("maximize", Form::kBool)},
       .formula = Formula::described("{0} - (lr * u + lr * weightDecay * {0})"), .types = kFloats,
       .note = "Here `m = beta1 * m + (1 - beta1) * g`, `v = beta2 * v + (1 - beta2) * (g * g)`, "
               "`u = (m / (1 - beta1^t)) / (sqrt(v / (1 - beta2^t)) + eps)` and `t = step + 1`. `maximize` negates "
               "`g`. `amsgrad` keeps the largest `v` so far in `maxGradNormOptionalRef` and uses that in `u`. The "
               "tensors have one shape, `mRef` and `vRef` have the type of `varRef`, and `step` is one element, read "
               "when the work runs. `t`, `maximize` and `amsgrad` are known from clients.",
       .lower = lower_adamw},
  };
  // clang-format on
}

}  // namespace foothill::ops

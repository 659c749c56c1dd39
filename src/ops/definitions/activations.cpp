#include <cfloat>
#include <cmath>
#include <numbers>

#include "ops/definitions/families.h"
#include "ops/definitions/formulas.h"

namespace foothill::ops {
namespace {

// -inf times a factor that has gone to 0 would be NaN, where the limit is -0.
Expr finite_below(Expr x) { return max(x, -FLT_MAX); }

// x / (1 + e^t). Where e^t would overflow though the quotient is still a FLOAT, e^64 is taken out of it.
Expr gated(Expr x, Expr t) {
  const Expr far = t > 80;
  return finite_below(x) / (1 + exp(t - far * 64)) * select(far, std::exp(-64.0), 1);
}

// 0.5 (1 + tanh u) is 1 / (1 + e^-2u), which does not cancel in the left tail.
Expr gelu_tanh(Expr x) {
  const double scale = -2 * std::sqrt(2 / std::numbers::pi);
  return gated(x, x * (scale + scale * 0.044715 * (x * x)));
}

Expr gelu_erf(Expr x) { return 0.5 * finite_below(x) * erfc(x * (-1 / std::numbers::sqrt2)); }

Expr hardsigmoid(Expr x) { return min(max(x.to(kFloat) / 6 + 0.5, 0), 1); }

Expr hardswish(Expr x) { return select(x <= -3, 0, select(x > 3, x, x * (x + 3) / 6)); }

Expr elu(Expr x, Expr alpha, Expr scale, Expr input_scale) {
  return select(x > 0, scale * x, alpha * scale * expm1(x * input_scale));
}

Expr softplus(Expr x, Expr beta, Expr threshold) {
  const Expr scaled = beta * x;
  return select(scaled > threshold, x, (max(scaled, 0) + log1p(exp(-abs(scaled)))) / beta);
}

constexpr const char* kGeluTanhText = "0.5 * {0} * (1 + tanh(sqrt(2 / pi) * ({0} + 0.044715 * {0}^3)))";

const Formula* gelu_by_mode(const Call& call) {
  static const auto& approximation = *new Formula(kGeluTanhText, gelu_tanh);
  const double mode = call[1].number;
  if (mode != 0 && mode != 1) refuse("approximate is {}, but it must be 0 (erf) or 1 (tanh)", mode);
  return mode == 1 ? &approximation : nullptr;
}

}  // namespace

std::vector<Operator> activations() {
  const Parameter self = tensor("self");

  // clang-format off
  return {
      {.name = "Sigmoid", .header = {"sigmoid"}, .parameters = {self}, .formula = formulas().sigmoid, .types = kUsualTypes,
       .out_types = kFloatsAndDouble | kComplexTypes, .rule = Rule::kToFloating, .has_inplace_form = true, .basis = Basis::kClient, .guessed = "types"},
      {.name = "Silu", .header = {"silu"}, .parameters = {self},
       .formula = {"{0} / (1 + exp(-{0}))", [](Expr x) { return gated(x, -x); }}, .types = kFloats,
       .rule = Rule::kSameType},
      {.name = "Relu", .header = {"relu"}, .parameters = {self},
       .formula = {"max({0}, 0)", [](Expr x) { return max(x, 0); }}, .types = kFloats | kIntegers.without(kInt16),
       .rule = Rule::kSameType, .has_inplace_form = true},
      {.name = "Gelu", .header = {"gelu"}, .parameters = {self}, .formula = {kGeluTanhText, gelu_tanh}, .types = kFloats,
       .rule = Rule::kSameType},
      {.name = "GeluV2", .header = {"gelu_v2"},
       .parameters = {tensor("x"), option("approximate", Form::kInt64), result("y")},
       .formula = {"0.5 * {0} * (1 + erf({0} / sqrt(2)))", gelu_erf}, .types = kFloats, .rule = Rule::kSameType,
       .note = "That is `approximate` 0. With 1 it is Gelu's formula.", .choose = gelu_by_mode},
      {.name = "Hardsigmoid", .header = {"hardsigmoid"}, .parameters = {self},
       .formula = {"min(max({0} / 6 + 0.5, 0), 1)", hardsigmoid}, .types = kFloats | kInt32, .has_inplace_form = true,
       .guessed = "INT32 computes in FLOAT, and an INT32 output truncates"},
      {.name = "Hardswish", .header = {"hardswish"}, .parameters = {self},
       .formula = {"{0} <= -3 ? 0 : {0} > 3 ? {0} : {0} * ({0} + 3) / 6", hardswish}, .types = kFloats, .has_inplace_form = true},
      {.name = "LeakyRelu", .header = {"leaky_relu"}, .parameters = {self, coefficient("negativeSlope")},
       .formula = {"max({0}, 0) + {1} * min({0}, 0)", [](Expr x, Expr slope) { return max(x, 0) + slope * min(x, 0); }},
       .types = kFloatsAndDouble, .has_inplace_form = true},
      {.name = "Elu", .header = {"elu"},
       .parameters = {self, coefficient("alpha"), coefficient("scale"), coefficient("inputScale")},
       .formula = {"{0} > 0 ? {2} * {0} : {1} * {2} * expm1({0} * {3})", elu}, .types = kFloatsAndDouble, .has_inplace_form = true,
       .guessed = "BFLOAT16"},
      {.name = "Softplus", .header = {"softplus"}, .parameters = {self, coefficient("beta"), coefficient("threshold")},
       .formula = {"{1} * {0} > {2} ? {0} : log(1 + exp({1} * {0})) / {1}", softplus}, .types = kFloats,
       .basis = Basis::kClient, .guessed = "types"},
      {.name = "Threshold", .header = {"threshold"},
       .parameters = {self, scalar("threshold", kRealTypes), coefficient("value")},
       .formula = {"{0} > {1} ? {0} : {2}", [](Expr x, Expr limit, Expr value) { return select(x > limit, x, value); }},
       .types = kFloats | kIntegers, .has_inplace_form = true},
  };
  // clang-format on
}

}  // namespace foothill::ops

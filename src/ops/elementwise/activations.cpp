#include "ops/elementwise/formulas.h"
#include "ops/elementwise/table.h"

namespace foothill::ops {
namespace {

Val hardsigmoid(Val x) { return min(max(x.to(kFloat) / 6 + 0.5, 0), 1); }

Val hardswish(Val x) { return select(x <= -3, 0, select(x > 3, x, x * (x + 3) / 6)); }

Val elu(Val x, Val alpha, Val scale, Val input_scale) {
  return select(x > 0, scale * x, alpha * scale * expm1(x * input_scale));
}

Val softplus(Val x, Val beta, Val threshold) {
  const Val scaled = beta * x;
  return select(scaled > threshold, x, soft_relu(scaled) / beta);
}

constexpr const char* kGeluTanhText = "0.5 * {0} * (1 + tanh(sqrt(2 / pi) * ({0} + 0.044715 * {0}^3)))";

const Formula* gelu_by_mode(const Call& call) {
  static const auto& approximation = *new Formula(kGeluTanhText, gelu_tanh);
  const int64_t mode = call[1].integer;
  if (mode != 0 && mode != 1) refuse("approximate is {}, but it must be 0 (erf) or 1 (tanh)", mode);
  return mode == 1 ? &approximation : nullptr;
}

void require_lambd_not_negative(const Call& call) {
  const ScalarIn lambd(call, 1);
  if (lambd.ask([](const Scalar& given) { return given.real() < 0; }))
    refuse("lambd is {}, but it may not be negative", lambd.inspect().real());
}

}  // namespace

std::vector<Operator> activations() {
  const Parameter self = tensor("self");

  // clang-format off
  return {
      {.name = "Sigmoid", .header = {"sigmoid"}, .parameters = {self},
       .body = elementwise(formulas().sigmoid, {.rule = Rule::kToFloating}), .computes = kUsualTypes,
       .out_types = kFloatsAndDouble | kComplexTypes, .accepts = {tested(kFloat16And32), documented(kUsualTypes)},
       .has_inplace_form = true, .source = Source::kClient},
      {.name = "Silu", .header = {"silu"}, .parameters = {self},
       .body = elementwise({"{0} / (1 + exp(-{0}))", silu}, {.rule = Rule::kSameType}),
       .computes = kFloats, .accepts = {tested(kFloat16And32), manual()}},
      {.name = "Relu", .header = {"relu"}, .parameters = {self},
       .body = elementwise({"max({0}, 0)", [](Val x) { return max(x, 0); }}, {.rule = Rule::kSameType}),
       .computes = kFloats | kIntegers.without(kInt16), .accepts = {tested(kFloat16And32), manual()},
       .has_inplace_form = true},
      {.name = "Gelu", .header = {"gelu"}, .parameters = {self},
       .body = elementwise({kGeluTanhText, gelu_tanh}, {.rule = Rule::kSameType}), .computes = kFloats,
       .accepts = {tested(kFloat16And32), manual()}},
      {.name = "GeluV2", .header = {"gelu_v2"},
       .parameters = {tensor("x"), option("approximate", Form::kInt64), result("y")},
       .body = elementwise({"0.5 * {0} * (1 + erf({0} / sqrt(2)))", gelu_erf}, {.rule = Rule::kSameType, .choose = gelu_by_mode}),
       .computes = kFloats, .accepts = {tested(kFloat16And32), manual()},
       .note = "That is `approximate` 0. With 1 it is Gelu's formula."},
      {.name = "Hardsigmoid", .header = {"hardsigmoid"}, .parameters = {self},
       .body = elementwise({"min(max({0} / 6 + 0.5, 0), 1)", hardsigmoid}), .computes = kFloats | kInt32,
       .accepts = {tested(kFloat16And32 | kInt32), manual()},
       .has_inplace_form = true, .guessed = "INT32 computes in FLOAT, and an INT32 output truncates"},
      {.name = "Hardswish", .header = {"hardswish"}, .parameters = {self},
       .body = elementwise({"{0} <= -3 ? 0 : {0} > 3 ? {0} : {0} * ({0} + 3) / 6", hardswish}), .computes = kFloats,
       .accepts = {tested(kFloat16And32), manual()}, .has_inplace_form = true},
      {.name = "LeakyRelu", .header = {"leaky_relu"}, .parameters = {self, coefficient("negativeSlope")},
       .body = elementwise({"max({0}, 0) + {1} * min({0}, 0)", [](Val x, Val slope) { return max(x, 0) + slope * min(x, 0); }}),
       .computes = kFloatsAndDouble, .accepts = {tested(kFloat16And32), manual()}, .has_inplace_form = true},
      {.name = "Elu", .header = {"elu"},
       .parameters = {self, coefficient("alpha"), coefficient("scale"), coefficient("inputScale")},
       .body = elementwise({"{0} > 0 ? {2} * {0} : {1} * {2} * expm1({0} * {3})", elu}), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), manual_in_part(kFloat16And32 | kDouble), documented({kBFloat16})},
       .has_inplace_form = true},
      {.name = "Softplus", .header = {"softplus"}, .parameters = {self, coefficient("beta"), coefficient("threshold")},
       .body = elementwise({"{1} * {0} > {2} ? {0} : log(1 + exp({1} * {0})) / {1}", softplus}), .computes = kFloats,
       .accepts = {tested(kFloat16And32), documented(kFloats)}, .source = Source::kClient},
      {.name = "Threshold", .header = {"threshold"},
       .parameters = {self, scalar("threshold", kRealTypes), coefficient("value")},
       .body = elementwise({"{0} > {1} ? {0} : {2}", [](Val x, Val limit, Val value) { return select(x > limit, x, value); }}),
       .computes = kFloats | kIntegers, .accepts = {tested(kFloat16And32 | kInt32), manual()},
       .has_inplace_form = true},
      {.name = "Celu", .parameters = {self, real_coefficient("alpha")},
       .body = elementwise({"{0} > 0 ? {0} : {1} * expm1({0} / {1})", [](Val x, Val alpha) { return select(x > 0, x, alpha * expm1(x / alpha)); }}),
       .computes = kFloatsAndDouble, .accepts = {tested(kFloat16And32), documented(kFloat16And32)},
       .has_inplace_form = true, .source = Source::kPlugIn},
      {.name = "Mish", .parameters = {self},
       .body = elementwise({"{0} * tanh(log(1 + exp({0})))", [](Val x) { return x * tanh(soft_relu(x)); }}),
       .computes = kFloatsAndDouble, .accepts = {tested(kFloat16And32), documented(kFloats)},
       .has_inplace_form = true, .source = Source::kPlugIn},
      {.name = "Hardtanh", .parameters = {self, fill("clipValueMin"), fill("clipValueMax")},
       .body = elementwise({"min(max({0}, {1}), {2})", [](Val x, Val low, Val high) { return clamp(x, low, high); }}),
       .computes = kFloatsAndDouble | kIntegers,
       .accepts = {tested(kFloat16And32), documented(kFloatsAndDouble | kIntegers)},
       .has_inplace_form = true, .source = Source::kPlugIn},
      {.name = "Hardshrink", .parameters = {self, real_coefficient("lambd")},
       .body = elementwise({"abs({0}) <= {1} ? 0 : {0}", [](Val x, Val limit) { return select(abs(x) <= limit, 0, x); }}),
       .computes = kFloatsAndDouble, .accepts = {tested(kFloat16And32), documented(kFloat16And32)},
       .source = Source::kPlugIn},
      {.name = "Softshrink", .parameters = {self, real_coefficient("lambd")},
       .body = elementwise({"{0} - min(max({0}, -{1}), {1})", [](Val x, Val limit) { return x - clamp(x, -limit, limit); }},
                           {.check = require_lambd_not_negative}),
       .computes = kFloatsAndDouble, .accepts = {tested(kFloat16And32), documented(kFloats)},
       .source = Source::kPlugIn, .note = "`lambd` may not be negative."},
  };
  // clang-format on
}

}  // namespace foothill::ops

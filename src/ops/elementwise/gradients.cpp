// The backward passes of activations. Each takes the gradient of the result first.
#include <cmath>

#include "ops/elementwise/formulas.h"
#include "ops/elementwise/table.h"

namespace foothill::ops {
namespace {

const Formula* gelu_gradient_by_name(const Call& call) {
  static const auto& approximation = *new Formula("", gelu_tanh_backward);
  const std::string_view name = call[2].text;
  if (name != "none" && name != "tanh") refuse("approximate is \"{}\", but it must be none or tanh", name);
  return name == "tanh" ? &approximation : nullptr;
}

Val elu_backward(Val grad, Val alpha, Val scale, Val input_scale, Val x) {
  return grad * select(x > 0, scale, alpha * scale * input_scale * exp(x * input_scale));
}

const Formula* elu_gradient_from_result(const Call& call) {
  static const auto& from_result = *new Formula("", [](Val grad, Val alpha, Val scale, Val input_scale, Val y) {
    return grad * select(y > 0, scale, input_scale * (y + alpha * scale));
  });
  return call[4].integer != 0 ? &from_result : nullptr;
}

Val mish_backward(Val grad, Val x) {
  const Val t = tanh(soft_relu(x));
  return grad * (t + x * sigmoid(x) * (1 - t * t));
}

Val softplus_backward(Val grad, Val x, Val beta, Val threshold) {
  return select(beta * x > threshold, grad, grad * sigmoid(beta * x));
}

Val logit_backward(Val x, Val grad, Val eps) {
  const Val margin = max(eps, 0);
  return select(max(x < margin, x > 1 - margin), select(eps < 0, x.number(NAN), 0), grad / (x * (1 - x)));
}

Operator gradient(const char* name, std::vector<Parameter> others, const Formula& formula,
                  std::vector<CardRule> accepts, Particulars particulars = {}) {
  others.insert(others.begin(), tensor("gradOutput"));
  others.push_back(result("gradInput"));
  return {.name = name,
          .parameters = std::move(others),
          .body = elementwise(formula, particulars),
          .computes = kFloatsAndDouble,
          .accepts = std::move(accepts)};
}

}  // namespace

std::vector<Operator> gradients() {
  const Parameter self = tensor("self");
  const Parameter output = tensor("output");
  const Formula shrink{"abs({1}) <= {2} ? 0 : {0}",
                       [](Val grad, Val x, Val limit) { return select(abs(x) <= limit, 0, grad); }};
  // clang-format off
  return known_from(Source::kPlugIn, {
      gradient("SigmoidBackward", {output}, {"{0} * (1 - {1}) * {1}", [](Val grad, Val y) { return grad * (1 - y) * y; }},
               {tested(kFloat16And32), like("Sigmoid")}),
      gradient("TanhBackward", {output}, {"{0} * (1 - {1} * {1})", [](Val grad, Val y) { return grad * (1 - y * y); }},
               {tested({kFloat}), sent(kHalves, "transformers"), like("Tanh")}),
      gradient("SiluBackward", {self}, {"{0} * silu'({1})", silu_gradient},
               {tested({kFloat}), sent(kHalves, "transformers"), like("Silu")}),
      gradient("MishBackward", {self}, {"{0} * mish'({1})", mish_backward}, {tested(kFloat16And32), like("Mish")}),
      gradient("GeluBackward", {self}, {"{0} * gelu'({1}), in the tanh form", gelu_tanh_backward},
               {sent(kFloats, "transformers"), like("Gelu")}),
      gradient("GeluBackwardV2", {self, option("approximate", Form::kText)},
               {"{0} * gelu'({1}), in the form that approximate names: none or tanh", gelu_erf_backward},
               {tested(kFloat16And32), like("GeluV2")},
               {.choose = gelu_gradient_by_name}),
      gradient("ThresholdBackward", {self, real_coefficient("threshold")},
               {"{1} <= {2} ? 0 : {0}", [](Val grad, Val x, Val limit) { return select(x <= limit, 0, grad); }},
               {tested(kFloat16And32), sent({kBFloat16}, "transformers"), like("Threshold")}),
      // A slope of 0 or more keeps the sign, so the result serves as well as the input.
      gradient("LeakyReluBackward", {self, real_coefficient("negativeSlope"), option("selfIsResult", Form::kBool)},
               {"{1} > 0 ? {0} : {0} * {2}", [](Val grad, Val x, Val slope) { return select(x > 0, grad, grad * slope); }},
               {tested(kFloat16And32), like("LeakyRelu")}),
      gradient("EluBackward", {real_coefficient("alpha"), real_coefficient("scale"), real_coefficient("inputScale"),
                               option("isResult", Form::kBool), tensor("selfOrResult")},
               {"{0} * elu'(self), where {4} is elu(self) if isResult", elu_backward},
               {tested(kFloat16And32), like("Elu")}, {.choose = elu_gradient_from_result}),
      gradient("SoftplusBackward", {self, real_coefficient("beta"), real_coefficient("threshold")},
               {"{2} * {1} > {3} ? {0} : {0} * sigmoid({2} * {1})", softplus_backward},
               {tested(kFloat16And32), like("Softplus")}),
      gradient("HardshrinkBackward", {self, real_coefficient("lambd")}, shrink, {tested({kFloat}), like("Hardshrink")}),
      gradient("SoftshrinkBackward", {self, real_coefficient("lambd")}, shrink, {tested({kFloat}), like("Softshrink")}),
      gradient("HardtanhBackward", {self, real_coefficient("min"), real_coefficient("max")},
               {"{1} <= {2} || {1} >= {3} ? 0 : {0}",
                [](Val grad, Val x, Val low, Val high) { return select(max(x <= low, x >= high), 0, grad); }},
               {tested(kFloat16And32), like("Hardtanh")}),
      gradient("HardsigmoidBackward", {self},
               {"abs({1}) < 3 ? {0} / 6 : 0", [](Val grad, Val x) { return select(abs(x) < 3, grad / 6, 0); }},
               {tested({kFloat}), like("Hardsigmoid")}),
      gradient("HardswishBackward", {self},
               {"{1} < -3 ? 0 : {1} <= 3 ? {0} * ({1} / 3 + 0.5) : {0}",
                [](Val grad, Val x) { return select(x < -3, 0, select(x <= 3, grad * (x / 3 + 0.5), grad)); }},
               {like("Hardswish")}),
      gradient("HardswishBackwardV2", {self},
               {"{1} <= -3 ? 0 : {1} < 3 ? {0} * ({1} / 3 + 0.5) : {0}",
                [](Val grad, Val x) { return select(x <= -3, 0, select(x < 3, grad * (x / 3 + 0.5), grad)); }},
               {tested(kFloat16And32), like("Hardswish")}),
      {.name = "LogitGrad", .parameters = {self, tensor("gradOutput"), fill("eps", Form::kDouble), result("gradInput")},
       .body = elementwise({"{1} / ({0} * (1 - {0})), or 0 where Logit held {0} at {2}", logit_backward}),
       .computes = kFloatsAndDouble, .accepts = {like("Logit")}},
      {.name = "MaskedScale", .parameters = {self, mask("mask", kRealTypes), fill("scale", Form::kDouble)},
       .body = elementwise({"{0} * {1} * {2}", [](Val x, Val kept, Val scale) { return x * kept * scale; }}),
       .computes = kFloatsAndDouble},
  });
  // clang-format on
}

}  // namespace foothill::ops

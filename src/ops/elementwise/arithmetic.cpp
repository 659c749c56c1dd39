#include <cmath>

#include "ops/elementwise/formulas.h"
#include "ops/elementwise/table.h"

namespace foothill::ops {
namespace {

void note_addcdiv_value(const Call& call) {
  const DType type = call[3].scalar_type();
  if (!call.op.types.has(type)) {
    note_not_portable(fmt::format("value is {}, but the manual lists only {}", name_of(type), to_text(call.op.types)));
  }
}

void note_large_integer(const Call& call) {
  const DType type = call[1].scalar_type();
  const auto is_large = [](const Scalar& other) { return std::abs(other.real()) > 0x1p24; };
  if (call.checking && is_integral(type) && call.ask(is_large, 1)) {
    note_not_portable(fmt::format(
        "other is an {} above 2^24, where the manual warns of lost precision and advises aclnnMul", name_of(type)));
  }
}

const Formula* clamp_by_present_bounds(const Call& call) {
  if (call[1].present) return call[2].present ? nullptr : &formulas().maximum;
  if (call[2].present) return &formulas().minimum;
  fail(ACLNN_ERR_PARAM_NULLPTR, "clipValueMin and clipValueMax are both null, but at least one is required");
}

}  // namespace

std::vector<Operator> arithmetic() {
  const Formulas& f = formulas();
  const Formula between{"min(max({0}, {1}), {2})", [](Val x, Val low, Val high) { return clamp(x, low, high); }};
  const Parameter self = tensor("self");
  const Parameter other = tensor("other");
  const Parameter alpha = coefficient("alpha");
  Parameter divisor = scalar("other");
  divisor.bfloat16_on_any_chip = true;
  const std::vector<Parameter> addc{self, tensor("tensor1"), tensor("tensor2"), coefficient("value", kEveryType)};
  constexpr TypeSet kOrdered = kFloatsAndDouble | kIntegers;
  constexpr const char* kOneBound = "One bound may be null. Where they cross, the upper one wins.";

  // clang-format off
  return {
      {.name = "Add", .header = {"add"}, .parameters = {self, other, alpha}, .body = elementwise(f.add),
       .types = kUsualTypes, .has_inplace_form = true, .guessed = "complex types"},
      {.name = "Adds", .header = {"add"}, .parameters = {self, scalar("other"), alpha}, .body = elementwise(f.add),
       .types = kUsualTypes, .has_inplace_form = true},
      {.name = "AddV3", .parameters = {scalar("self"), other, alpha}, .body = elementwise(f.add), .types = kUsualTypes,
       .evidence = Evidence::kPlugIn},
      {.name = "AddRelu", .parameters = {self, other, real_coefficient("alpha")},
       .body = elementwise({"max({0} + {2} * {1}, 0)", [](Val x, Val y, Val factor) { return max(x + factor * y, 0); }}),
       .types = kFloatsAndDouble | kIndexTypes, .has_inplace_form = true, .evidence = Evidence::kPlugIn},
      {.name = "Sub", .header = {"sub"}, .parameters = {self, other, alpha}, .body = elementwise(f.sub),
       .types = kUsualTypes, .has_inplace_form = true},
      {.name = "Subs", .header = {"sub"}, .parameters = {self, scalar("other"), alpha}, .body = elementwise(f.sub),
       .types = kUsualTypes, .has_inplace_form = true, .guessed = "INT8, UINT8, BOOL and complex types"},
      {.name = "Rsub", .header = guessed("rsub"), .parameters = {self, other, alpha}, .body = elementwise(f.rsub),
       .types = kOrdered | kComplexTypes},
      {.name = "Rsubs", .header = guessed("rsub"), .parameters = {self, scalar("other"), alpha},
       .body = elementwise(f.rsub), .types = kOrdered | kComplexTypes},
      {.name = "Mul", .header = {"mul"}, .parameters = {self, other}, .body = elementwise(f.mul), .types = kUsualTypes,
       .has_inplace_form = true},
      {.name = "Muls", .header = {"mul"}, .parameters = {self, scalar("other")},
       .body = elementwise(f.mul, {.check = note_large_integer}), .types = kUsualTypes, .has_inplace_form = true,
       .evidence = Evidence::kPage, .missing_on = {Chip::kEdge}, .mutable_output = true},
      {.name = "Div", .header = {"div"}, .parameters = {self, other},
       .body = elementwise(f.div, {.rule = Rule::kDivide}), .types = kUsualTypes, .has_inplace_form = true,
       .guessed = "complex types"},
      {.name = "Divs", .header = {"div"}, .parameters = {self, divisor},
       .body = elementwise(f.div, {.rule = Rule::kDivide}), .types = kUsualTypes, .has_inplace_form = true,
       .evidence = Evidence::kPage, .missing_on = {Chip::kInference, Chip::kEdge}, .mutable_output = true},
      {.name = "Addcmul", .header = guessed("addcmul"), .parameters = addc, .body = elementwise(f.addcmul),
       .types = kOrdered.without(kInt16), .has_inplace_form = true},
      {.name = "Addcdiv", .header = {"addcdiv"}, .parameters = addc,
       .body = elementwise(f.addcdiv, {.check = note_addcdiv_value, .strict_coefficient = true}),
       .types = kFloatsAndDouble | kInt64,
       .has_inplace_form = true, .evidence = Evidence::kPage, .guessed = "INT64 quotients truncate",
       .missing_on = {Chip::kInference, Chip::kEdge}},
      {.name = "Lerp", .header = guessed("lerp_tensor"), .parameters = {self, tensor("end"), tensor("weight")},
       .body = elementwise(f.lerp, {.rule = Rule::kSameType}), .types = kFloats, .has_inplace_form = true},
      {.name = "Lerps", .header = guessed("lerp_scalar"), .parameters = {self, tensor("end"), coefficient("weight")},
       .body = elementwise(f.lerp, {.rule = Rule::kSameInputs}), .types = kFloats, .has_inplace_form = true},
      {.name = "PowTensorScalar", .header = {"pow"}, .parameters = {self, scalar("exponent")},
       .body = elementwise(f.power, {.choose = square_if_two}), .types = kUsualTypes, .has_inplace_form = true},
      {.name = "PowScalarTensor", .header = {"pow"}, .parameters = {scalar("self"), tensor("exponent")},
       .body = elementwise(f.power), .types = kOrdered | kComplexTypes},
      {.name = "PowTensorTensor", .header = {"pow_tensor_tensor"}, .parameters = {self, tensor("exponent")},
       .body = elementwise(f.power), .types = kUsualTypes, .has_inplace_form = true, .evidence = Evidence::kClient,
       .guessed = "types"},
      {.name = "Minimum", .header = {"minimum"}, .parameters = {self, other}, .body = elementwise(f.minimum),
       .types = kRealTypes, .guessed = "NaN propagates"},
      {.name = "Maximum", .header = {"maximum"}, .parameters = {self, other}, .body = elementwise(f.maximum),
       .types = kRealTypes, .evidence = Evidence::kClient, .guessed = "types; NaN propagates"},
      {.name = "Clamp", .header = {"clamp"},
       .parameters = {self, optional(scalar("clipValueMin", kRealTypes)), optional(scalar("clipValueMax", kRealTypes))},
       .body = elementwise(between, {.choose = clamp_by_present_bounds}), .types = kOrdered, .note = kOneBound},
      {.name = "ClampMin", .header = {"clamp"}, .parameters = {self, scalar("clipValueMin", kRealTypes)},
       .body = elementwise(f.maximum), .types = kOrdered},
      {.name = "ClampMax", .header = {"clamp"}, .parameters = {self, scalar("clipValueMax", kRealTypes)},
       .body = elementwise(f.minimum), .types = kOrdered, .has_inplace_form = true, .evidence = Evidence::kClient,
       .guessed = "integer types"},
      {.name = "ClampTensor", .header = guessed("clamp"),
       .parameters = {self, optional(tensor("clipValueMin")), optional(tensor("clipValueMax"))},
       .body = elementwise(between, {.choose = clamp_by_present_bounds}), .types = kOrdered, .note = kOneBound},
      {.name = "ClampMinTensor", .header = guessed("clamp"), .parameters = {self, tensor("clipValueMin")},
       .body = elementwise(f.maximum), .types = kOrdered, .has_inplace_form = true},
      {.name = "ClampMaxTensor", .header = guessed("clamp"), .parameters = {self, tensor("clipValueMax")},
       .body = elementwise(f.minimum), .types = kOrdered, .has_inplace_form = true},
  };
  // clang-format on
}

}  // namespace foothill::ops

#include <cmath>

#include "ops/definitions/families.h"
#include "ops/definitions/formulas.h"

namespace foothill::ops {
namespace {

void note_addcdiv_value(const Call& call, Plan& plan) {
  const Scalar& value = call[3].scalar();
  if (call.wants_caveats && !call.op.types.has(value.type())) {
    plan.add_caveat(fmt::format("value is {}, but the manual lists only {}", value.info->name, to_text(call.op.types)));
  }
}

void note_large_integer(const Call& call, Plan& plan) {
  const Scalar& other = call[1].scalar();
  if (call.wants_caveats && is_integral(other.type()) && std::abs(other.real()) > 0x1p24) {
    plan.add_caveat(fmt::format(
        "other is an {} above 2^24, where the manual warns of lost precision and advises aclnnMul", other.info->name));
  }
}

const Formula* clamp_by_present_bounds(const Call& call) {
  if (call[1].present()) return call[2].present() ? nullptr : &formulas().maximum;
  if (call[2].present()) return &formulas().minimum;
  fail(ACLNN_ERR_PARAM_NULLPTR, "clipValueMin and clipValueMax are both null, but at least one is required");
}

}  // namespace

std::vector<Operator> arithmetic() {
  const Formulas& f = formulas();
  const Formula clamp{"max(min({0}, {2}), {1})", [](Expr x, Expr low, Expr high) { return max(min(x, high), low); }};
  const Parameter self = tensor("self");
  const Parameter other = tensor("other");
  const Parameter alpha = coefficient("alpha");
  Parameter divisor = scalar("other");
  divisor.bfloat16_on_any_chip = true;
  const std::vector<Parameter> addc{self, tensor("tensor1"), tensor("tensor2"), coefficient("value", kEveryType)};
  constexpr TypeSet kOrdered = kFloatsAndDouble | kIntegers;
  constexpr const char* kOneBound = "One bound may be null.";

  // clang-format off
  return {
      {.name = "Add", .header = {"add"}, .parameters = {self, other, alpha}, .formula = f.add, .types = kUsualTypes,
       .has_inplace_form = true, .guessed = "complex types"},
      {.name = "Adds", .header = {"add"}, .parameters = {self, scalar("other"), alpha}, .formula = f.add, .types = kUsualTypes,
       .has_inplace_form = true},
      {.name = "Sub", .header = {"sub"}, .parameters = {self, other, alpha}, .formula = f.sub, .types = kUsualTypes,
       .has_inplace_form = true},
      {.name = "Subs", .header = {"sub"}, .parameters = {self, scalar("other"), alpha}, .formula = f.sub, .types = kUsualTypes,
       .has_inplace_form = true, .guessed = "INT8, UINT8, BOOL and complex types"},
      {.name = "Rsub", .header = guessed("rsub"), .parameters = {self, other, alpha}, .formula = f.rsub,
       .types = kOrdered | kComplexTypes},
      {.name = "Rsubs", .header = guessed("rsub"), .parameters = {self, scalar("other"), alpha}, .formula = f.rsub,
       .types = kOrdered | kComplexTypes},
      {.name = "Mul", .header = {"mul"}, .parameters = {self, other}, .formula = f.mul, .types = kUsualTypes, .has_inplace_form = true},
      {.name = "Muls", .header = {"mul"}, .parameters = {self, scalar("other")}, .formula = f.mul, .types = kUsualTypes,
       .has_inplace_form = true, .basis = Basis::kPage, .missing_on = {Chip::kEdge}, .mutable_output = true,
       .check = note_large_integer},
      {.name = "Div", .header = {"div"}, .parameters = {self, other}, .formula = f.div, .types = kUsualTypes,
       .rule = Rule::kDivide, .has_inplace_form = true, .guessed = "complex types"},
      {.name = "Divs", .header = {"div"}, .parameters = {self, divisor}, .formula = f.div, .types = kUsualTypes,
       .rule = Rule::kDivide, .has_inplace_form = true, .basis = Basis::kPage, .missing_on = {Chip::kInference, Chip::kEdge},
       .mutable_output = true},
      {.name = "Addcmul", .header = guessed("addcmul"), .parameters = addc, .formula = f.addcmul,
       .types = kOrdered.without(kInt16), .has_inplace_form = true},
      {.name = "Addcdiv", .header = {"addcdiv"}, .parameters = addc, .formula = f.addcdiv, .types = kFloatsAndDouble | kInt64,
       .has_inplace_form = true, .basis = Basis::kPage, .guessed = "INT64 quotients truncate",
       .missing_on = {Chip::kInference, Chip::kEdge}, .check = note_addcdiv_value},
      {.name = "Lerp", .header = guessed("lerp_tensor"), .parameters = {self, tensor("end"), tensor("weight")},
       .formula = f.lerp, .types = kFloats, .rule = Rule::kSameType, .has_inplace_form = true},
      {.name = "Lerps", .header = guessed("lerp_scalar"), .parameters = {self, tensor("end"), coefficient("weight")},
       .formula = f.lerp, .types = kFloats, .rule = Rule::kSameInputs, .has_inplace_form = true},
      {.name = "PowTensorScalar", .header = {"pow"}, .parameters = {self, scalar("exponent")}, .formula = f.power,
       .types = kUsualTypes, .has_inplace_form = true, .choose = square_if_two},
      {.name = "PowScalarTensor", .header = {"pow"}, .parameters = {scalar("self"), tensor("exponent")},
       .formula = f.power, .types = kOrdered | kComplexTypes},
      {.name = "PowTensorTensor", .header = {"pow_tensor_tensor"}, .parameters = {self, tensor("exponent")},
       .formula = f.power, .types = kUsualTypes, .has_inplace_form = true, .basis = Basis::kClient, .guessed = "types"},
      {.name = "Minimum", .header = {"minimum"}, .parameters = {self, other}, .formula = f.minimum, .types = kRealTypes,
       .guessed = "NaN propagates"},
      {.name = "Maximum", .header = {"maximum"}, .parameters = {self, other}, .formula = f.maximum, .types = kRealTypes,
       .basis = Basis::kClient, .guessed = "types; NaN propagates"},
      {.name = "Clamp", .header = {"clamp"},
       .parameters = {self, optional(scalar("clipValueMin", kRealTypes)), optional(scalar("clipValueMax", kRealTypes))},
       .formula = clamp, .types = kOrdered, .note = kOneBound, .choose = clamp_by_present_bounds},
      {.name = "ClampMin", .header = {"clamp"}, .parameters = {self, scalar("clipValueMin", kRealTypes)},
       .formula = f.maximum, .types = kOrdered},
      {.name = "ClampMax", .header = {"clamp"}, .parameters = {self, scalar("clipValueMax", kRealTypes)},
       .formula = f.minimum, .types = kOrdered, .has_inplace_form = true, .basis = Basis::kClient, .guessed = "integer types"},
      {.name = "ClampTensor", .header = guessed("clamp"),
       .parameters = {self, optional(tensor("clipValueMin")), optional(tensor("clipValueMax"))}, .formula = clamp,
       .types = kOrdered, .note = kOneBound, .choose = clamp_by_present_bounds},
      {.name = "ClampMinTensor", .header = guessed("clamp"), .parameters = {self, tensor("clipValueMin")},
       .formula = f.maximum, .types = kOrdered, .has_inplace_form = true},
      {.name = "ClampMaxTensor", .header = guessed("clamp"), .parameters = {self, tensor("clipValueMax")},
       .formula = f.minimum, .types = kOrdered, .has_inplace_form = true},
  };
  // clang-format on
}

}  // namespace foothill::ops

#include <cmath>

#include "ops/elementwise/formulas.h"
#include "ops/elementwise/table.h"

namespace foothill::ops {
namespace {

void note_addcdiv_value(const Call& call) {
  const DType type = call[3].scalar_type();
  if (!call.op.computes.has(type)) {
    note_not_portable(
        fmt::format("value is {}, but the manual lists only {}", name_of(type), to_text(call.op.computes)));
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
       .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32 | kIndexTypes | kDouble | kBool), manual_in_part(kRealTypes), presumed(kComplexTypes)},
       .has_inplace_form = true},
      {.name = "Adds", .header = {"add"}, .parameters = {self, scalar("other"), alpha}, .body = elementwise(f.add),
       .computes = kUsualTypes, .accepts = {printed(kUsualTypes, "Ascend/pytorch#158")}, .has_inplace_form = true},
      {.name = "AddV3", .parameters = {scalar("self"), other, alpha}, .body = elementwise(f.add), .computes = kUsualTypes,
       .accepts = {like("Add")}, .source = Source::kPlugIn},
      {.name = "AddRelu", .parameters = {self, other, real_coefficient("alpha")},
       .body = elementwise({"max({0} + {2} * {1}, 0)", [](Val x, Val y, Val factor) { return max(x + factor * y, 0); }}),
       .computes = kFloatsAndDouble | kIndexTypes, .accepts = {tested(kFloat16And32)},
       .has_inplace_form = true, .source = Source::kPlugIn},
      {.name = "Sub", .header = {"sub"}, .parameters = {self, other, alpha}, .body = elementwise(f.sub),
       .computes = kUsualTypes, .accepts = {tested(kFloats | kIndexTypes), manual()}, .has_inplace_form = true},
      {.name = "Subs", .header = {"sub"}, .parameters = {self, scalar("other"), alpha}, .body = elementwise(f.sub),
       .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32 | kInt32), manual_in_part(kFloatsAndDouble | kIndexTypes | kInt16),
                   documented(kComplexTypes | kInt8 | kUInt8), presumed({kBool})}, .has_inplace_form = true},
      {.name = "Rsub", .header = guessed("rsub"), .parameters = {self, other, alpha}, .body = elementwise(f.rsub),
       .computes = kOrdered | kComplexTypes, .accepts = {tested(kFloat16And32 | kInt32), manual()}},
      {.name = "Rsubs", .header = guessed("rsub"), .parameters = {self, scalar("other"), alpha},
       .body = elementwise(f.rsub), .computes = kOrdered | kComplexTypes,
       .accepts = {tested(kFloat16And32 | kUInt8), manual()}},
      {.name = "Mul", .header = {"mul"}, .parameters = {self, other}, .body = elementwise(f.mul), .computes = kUsualTypes,
       .accepts = {tested(kFloats | kIndexTypes | kBool | kComplex64), manual()}, .has_inplace_form = true},
      {.name = "Muls", .header = {"mul"}, .parameters = {self, scalar("other")},
       .body = elementwise(f.mul, {.check = note_large_integer}), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32 | kIndexTypes | kComplex64), manual().on(kEveryChip)},
       .has_inplace_form = true, .source = Source::kPage, .missing_on = {Chip::kEdge}, .mutable_output = true},
      {.name = "Div", .header = {"div"}, .parameters = {self, other},
       .body = elementwise(f.div, {.rule = Rule::kTruncate}), .computes = kUsualTypes,
       .accepts = {tested(kFloats | kInt32 | kBool), manual_in_part(kRealTypes), presumed(kComplexTypes)},
       .has_inplace_form = true},
      {.name = "Divs", .header = {"div"}, .parameters = {self, divisor},
       .body = elementwise(f.div, {.rule = Rule::kTruncate}), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32 | kIndexTypes | kBool), manual().on(kEveryChip)}, .has_inplace_form = true,
       .source = Source::kPage, .missing_on = {Chip::kInference, Chip::kEdge}, .mutable_output = true},
      {.name = "Addcmul", .header = guessed("addcmul"), .parameters = addc, .body = elementwise(f.addcmul),
       .computes = kOrdered.without(kInt16), .accepts = {tested(kFloats | kInt8 | kInt32), manual()},
       .has_inplace_form = true},
      {.name = "Addcdiv", .header = {"addcdiv"}, .parameters = addc,
       .body = elementwise(f.addcdiv, {.check = note_addcdiv_value, .strict_coefficient = true}),
       .computes = kFloatsAndDouble | kInt64, .accepts = {tested(kFloatsAndDouble), manual().on(kEveryChip)},
       .has_inplace_form = true, .source = Source::kPage, .guessed = "INT64 quotients truncate",
       .missing_on = {Chip::kInference, Chip::kEdge}},
      {.name = "Lerp", .header = guessed("lerp_tensor"), .parameters = {self, tensor("end"), tensor("weight")},
       .body = elementwise(f.lerp, {.rule = Rule::kSameType}), .computes = kFloats,
       .accepts = {tested(kFloat16And32), manual()}, .has_inplace_form = true},
      {.name = "Lerps", .header = guessed("lerp_scalar"), .parameters = {self, tensor("end"), coefficient("weight")},
       .body = elementwise(f.lerp, {.rule = Rule::kSameInputs}), .computes = kFloats,
       .accepts = {tested(kFloat16And32), manual()}, .has_inplace_form = true},
      {.name = "PowTensorScalar", .header = {"pow"}, .parameters = {self, scalar("exponent")},
       .body = elementwise(f.power, {.choose = cheaper_power}), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32 | kInt32), manual()}, .has_inplace_form = true},
      {.name = "PowScalarTensor", .header = {"pow"}, .parameters = {scalar("self"), tensor("exponent")},
       .body = elementwise(f.power), .computes = kOrdered | kComplexTypes,
       .accepts = {tested(kIndexTypes | kUInt8), manual()}},
      {.name = "PowTensorTensor", .header = {"pow_tensor_tensor"}, .parameters = {self, tensor("exponent")},
       .body = elementwise(f.power), .computes = kUsualTypes,
       .accepts = {tested(kFloats | kInt32), documented(kFloatsAndDouble | kInt16 | kInt64),
                   presumed(kComplexTypes | kInt8 | kUInt8 | kBool)},
       .has_inplace_form = true, .source = Source::kClient},
      {.name = "Minimum", .header = {"minimum"}, .parameters = {self, other}, .body = elementwise(f.minimum),
       .computes = kRealTypes, .accepts = {tested(kFloat16And32 | kInt64), manual()}, .guessed = "NaN propagates"},
      {.name = "Maximum", .header = {"maximum"}, .parameters = {self, other}, .body = elementwise(f.maximum),
       .computes = kRealTypes,
       .accepts = {tested(kFloat16And32 | kIndexTypes), documented(kFloats | kIntegersAndBool), presumed({kDouble})},
       .source = Source::kClient, .guessed = "NaN propagates"},
      {.name = "Clamp", .header = {"clamp"},
       .parameters = {self, optional(scalar("clipValueMin", kRealTypes)), optional(scalar("clipValueMax", kRealTypes))},
       .body = elementwise(between, {.choose = clamp_by_present_bounds}), .computes = kOrdered,
       .accepts = {tested(kFloat16And32 | kInt32), manual()}, .note = kOneBound},
      {.name = "ClampMin", .header = {"clamp"}, .parameters = {self, scalar("clipValueMin", kRealTypes)},
       .body = elementwise(f.maximum), .computes = kOrdered, .accepts = {tested({kFloat, kInt32}), manual()}},
      {.name = "ClampMax", .header = {"clamp"}, .parameters = {self, scalar("clipValueMax", kRealTypes)},
       .body = elementwise(f.minimum), .computes = kOrdered,
       .accepts = {tested({kInt32}), sent({kFloat}, "llama.cpp"), like("ClampMin")},
       .has_inplace_form = true, .source = Source::kClient},
      {.name = "ClampTensor", .header = guessed("clamp"),
       .parameters = {self, optional(tensor("clipValueMin")), optional(tensor("clipValueMax"))},
       .body = elementwise(between, {.choose = clamp_by_present_bounds}), .computes = kOrdered,
       .accepts = {tested({kFloat}), manual()}, .note = kOneBound},
      {.name = "ClampMinTensor", .header = guessed("clamp"), .parameters = {self, tensor("clipValueMin")},
       .body = elementwise(f.maximum), .computes = kOrdered, .accepts = {tested({kFloat}), manual()},
       .has_inplace_form = true},
      {.name = "ClampMaxTensor", .header = guessed("clamp"), .parameters = {self, tensor("clipValueMax")},
       .body = elementwise(f.minimum), .computes = kOrdered, .accepts = {manual()}, .has_inplace_form = true},
  };
  // clang-format on
}

}  // namespace foothill::ops

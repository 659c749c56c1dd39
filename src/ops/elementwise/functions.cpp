#include "ops/elementwise/formulas.h"
#include "ops/elementwise/table.h"

namespace foothill::ops {
namespace {

// Integers are whole already.
Formula rounding(const std::string& name, Primitive primitive) {
  return {name + "({0})", [primitive](Val x) { return is_integral(x.type()) ? x : x.apply(primitive); }};
}

}  // namespace

std::vector<Operator> functions() {
  using enum Primitive;
  const Formulas& f = formulas();
  const std::vector<Parameter> self{tensor("self")};
  constexpr TypeSet kInexact = kFloatsAndDouble | kComplexTypes;

  // clang-format off
  return {
      {.name = "Sqrt", .header = {"sqrt"}, .parameters = self,
       .body = elementwise(function("sqrt", kSqrt), {.rule = Rule::kToFloating}), .computes = kUsualTypes,
       .out_types = kInexact, .accepts = {tested(kFloat16And32), manual()}, .has_inplace_form = true},
      {.name = "Rsqrt", .header = guessed("rsqrt"), .parameters = self,
       .body = elementwise({"1 / sqrt({0})", [](Val x) { return 1 / sqrt(x); }}, {.rule = Rule::kToFloating}),
       .computes = kUsualTypes, .out_types = kInexact, .accepts = {tested(kFloat16And32), manual()},
       .has_inplace_form = true},
      {.name = "Reciprocal", .header = guessed("reciprocal"), .parameters = self,
       .body = elementwise(f.reciprocal, {.rule = Rule::kToFloating}), .computes = kUsualTypes, .out_types = kInexact,
       .accepts = {tested(kFloat16And32), manual()}, .has_inplace_form = true},
      {.name = "Neg", .header = {"neg"}, .parameters = self, .body = elementwise(f.neg),
       .computes = kInexact | kInt8 | kInt32 | kInt64, .accepts = {tested(kFloat16And32 | kInt32), manual()},
       .has_inplace_form = true},
      {.name = "Abs", .header = {"abs"}, .parameters = self,
       .body = elementwise(function("abs", kAbs), {.rule = Rule::kSameType}), .computes = kRealTypes,
       .accepts = {tested(kFloat16And32), manual()}},
      {.name = "Sign", .header = {"sign"}, .parameters = self, .body = elementwise(f.sign),
       .computes = kInexact | kBool | kInt32 | kInt64,
       .accepts = {tested(kFloat16And32 | kInt32 | kComplex64), manual_in_part(kComplexTypes | kBool),
                   documented({kBFloat16, kDouble, kInt64})}, .guessed = "NaN gives 0"},
      {.name = "Exp", .header = {"exp"}, .parameters = self,
       .body = elementwise(function("exp", kExp), {.rule = Rule::kToFloating}), .computes = kInexact | kInt64 | kBool,
       .out_types = kInexact, .accepts = {tested(kFloat16And32), manual()}, .has_inplace_form = true},
      {.name = "Log", .header = {"log"}, .parameters = self,
       .body = elementwise(function("log", kLog), {.rule = Rule::kToFloating}), .computes = kUsualTypes,
       .out_types = kInexact, .accepts = {tested(kFloat16And32), manual()}, .has_inplace_form = true},
      {.name = "Sin", .header = {"sin"}, .parameters = self,
       .body = elementwise(function("sin", kSin), {.rule = Rule::kToFloating}), .computes = kUsualTypes,
       .out_types = kInexact, .accepts = {tested(kFloat16And32), manual()}, .has_inplace_form = true},
      {.name = "Cos", .header = {"cos"}, .parameters = self,
       .body = elementwise(function("cos", kCos), {.rule = Rule::kToFloat}), .computes = kUsualTypes,
       .out_types = kInexact, .accepts = {tested(kFloat16And32), manual()}, .has_inplace_form = true},
      {.name = "Tanh", .header = {"tanh"}, .parameters = self,
       .body = elementwise(function("tanh", kTanh), {.rule = Rule::kToFloat}), .computes = kFloats | kIntegers | kBool,
       .out_types = kFloats, .accepts = {tested(kFloat16And32), manual()}, .has_inplace_form = true},
      {.name = "Floor", .header = {"floor"}, .parameters = self,
       .body = elementwise(rounding("floor", kFloor), {.rule = Rule::kSameType}),
       .computes = kFloatsAndDouble | kIntegers | kWideUnsigned, .accepts = {tested(kFloat16And32), manual()},
       .has_inplace_form = true},
      {.name = "Ceil", .header = {"ceil"}, .parameters = self,
       .body = elementwise(rounding("ceil", kCeil), {.rule = Rule::kSameType}),
       .computes = kFloatsAndDouble | kIntegers | kWideUnsigned,
       .accepts = {tested({kFloat}), manual_in_part(kFloatsAndDouble), presumed(kIntegers | kWideUnsigned)},
       .has_inplace_form = true},
      {.name = "Round", .header = {"round"}, .parameters = self,
       .body = elementwise(rounding("round", kRound), {.rule = Rule::kSameType}),
       .computes = kFloatsAndDouble | kInt32 | kInt64, .accepts = {tested(kFloat16And32), manual()},
       .has_inplace_form = true, .note = "Ties go to even."},
      {.name = "Trunc", .header = guessed("trunc"), .parameters = self,
       .body = elementwise(rounding("trunc", kTrunc), {.rule = Rule::kSameType}), .computes = kFloats,
       .accepts = {tested(kFloat16And32), manual()}, .has_inplace_form = true},
      {.name = "LogicalNot", .header = {"logical_not"}, .parameters = self,
       .body = elementwise({"{0} == 0", [](Val x) { return equal(x, 0); }}, {.rule = Rule::kCompare}),
       .computes = kRealTypes, .accepts = {tested(kFloat16And32 | kInt8 | kUInt8 | kInt32 | kBool), manual()},
       .has_inplace_form = true},
  };
  // clang-format on
}

}  // namespace foothill::ops

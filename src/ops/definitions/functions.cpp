#include "ops/definitions/families.h"
#include "ops/definitions/formulas.h"

namespace foothill::ops {
namespace {

// Integers are whole already.
Formula rounding(const std::string& name, Primitive primitive) {
  return {name + "({0})", [primitive](Expr x) { return is_integral(x.type()) ? x : x.apply(primitive); }};
}

}  // namespace

std::vector<Operator> functions() {
  using enum Primitive;
  const Formulas& f = formulas();
  const std::vector<Parameter> self{tensor("self")};
  constexpr TypeSet kInexact = kFloatsAndDouble | kComplexTypes;

  // clang-format off
  return {
      {.name = "Sqrt", .header = {"sqrt"}, .parameters = self, .formula = function("sqrt", kSqrt), .types = kUsualTypes,
       .out_types = kInexact, .rule = Rule::kToFloating, .has_inplace_form = true},
      {.name = "Rsqrt", .header = guessed("rsqrt"), .parameters = self,
       .formula = {"1 / sqrt({0})", [](Expr x) { return 1 / sqrt(x); }}, .types = kUsualTypes, .out_types = kInexact,
       .rule = Rule::kToFloating, .has_inplace_form = true},
      {.name = "Reciprocal", .header = guessed("reciprocal"), .parameters = self, .formula = f.reciprocal,
       .types = kUsualTypes, .out_types = kInexact, .rule = Rule::kToFloating, .has_inplace_form = true},
      {.name = "Neg", .header = {"neg"}, .parameters = self, .formula = f.neg,
       .types = kInexact | kInt8 | kInt32 | kInt64, .has_inplace_form = true},
      {.name = "Abs", .header = {"abs"}, .parameters = self, .formula = function("abs", kAbs), .types = kRealTypes,
       .rule = Rule::kSameType},
      {.name = "Sign", .header = {"sign"}, .parameters = self, .formula = f.sign,
       .types = kInexact | kBool | kInt32 | kInt64, .guessed = "floating and integer types; NaN gives 0"},
      {.name = "Exp", .header = {"exp"}, .parameters = self, .formula = function("exp", kExp),
       .types = kInexact | kInt64 | kBool, .out_types = kInexact, .rule = Rule::kToFloating, .has_inplace_form = true},
      {.name = "Log", .header = {"log"}, .parameters = self, .formula = function("log", kLog), .types = kUsualTypes,
       .out_types = kInexact, .rule = Rule::kToFloating, .has_inplace_form = true},
      {.name = "Sin", .header = {"sin"}, .parameters = self, .formula = function("sin", kSin), .types = kUsualTypes,
       .out_types = kInexact, .rule = Rule::kToFloating, .has_inplace_form = true},
      {.name = "Cos", .header = {"cos"}, .parameters = self, .formula = function("cos", kCos), .types = kUsualTypes,
       .out_types = kInexact, .rule = Rule::kToFloat, .has_inplace_form = true},
      {.name = "Tanh", .header = {"tanh"}, .parameters = self, .formula = function("tanh", kTanh),
       .types = kFloats | kIntegers | kBool, .out_types = kFloats, .rule = Rule::kToFloat, .has_inplace_form = true},
      {.name = "Floor", .header = {"floor"}, .parameters = self, .formula = rounding("floor", kFloor),
       .types = kFloatsAndDouble | kIntegers | kWideUnsigned, .rule = Rule::kSameType, .has_inplace_form = true},
      {.name = "Ceil", .header = {"ceil"}, .parameters = self, .formula = rounding("ceil", kCeil),
       .types = kFloatsAndDouble | kIntegers | kWideUnsigned, .rule = Rule::kSameType, .has_inplace_form = true, .guessed = "integer types"},
      {.name = "Round", .header = {"round"}, .parameters = self, .formula = rounding("round", kRound),
       .types = kFloatsAndDouble | kInt32 | kInt64, .rule = Rule::kSameType, .has_inplace_form = true, .note = "Ties go to even."},
      {.name = "Trunc", .header = guessed("trunc"), .parameters = self, .formula = rounding("trunc", kTrunc),
       .types = kFloats, .rule = Rule::kSameType, .has_inplace_form = true},
      {.name = "LogicalNot", .header = {"logical_not"}, .parameters = self,
       .formula = {"{0} == 0", [](Expr x) { return equal(x, 0); }}, .types = kRealTypes, .rule = Rule::kCompare,
       .has_inplace_form = true},
  };
  // clang-format on
}

}  // namespace foothill::ops

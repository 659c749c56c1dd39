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
  constexpr TypeSet kInexact = kF4 | kCx;

  // clang-format off
  return {
      {.name = "Sqrt", .header = {"sqrt"}, .parameters = self, .formula = function("sqrt", kSqrt), .types = kAll,
       .out_types = kInexact, .rule = Rule::kToFloating, .twin = true},
      {.name = "Rsqrt", .header = guessed("rsqrt"), .parameters = self,
       .formula = {"1 / sqrt({0})", [](Expr x) { return 1 / sqrt(x); }}, .types = kAll, .out_types = kInexact,
       .rule = Rule::kToFloating, .twin = true},
      {.name = "Reciprocal", .header = guessed("reciprocal"), .parameters = self, .formula = f.reciprocal,
       .types = kAll, .out_types = kInexact, .rule = Rule::kToFloating, .twin = true},
      {.name = "Neg", .header = {"neg"}, .parameters = self, .formula = f.neg,
       .types = kInexact | kInt8 | kInt32 | kInt64, .twin = true},
      {.name = "Abs", .header = {"abs"}, .parameters = self, .formula = function("abs", kAbs), .types = kReal,
       .rule = Rule::kSameType},
      {.name = "Sign", .header = {"sign"}, .parameters = self, .formula = f.sign,
       .types = kInexact | kBool | kInt32 | kInt64, .guessed = "floating and integer types; NaN gives 0"},
      {.name = "Exp", .header = {"exp"}, .parameters = self, .formula = function("exp", kExp),
       .types = kInexact | kInt64 | kBool, .out_types = kInexact, .rule = Rule::kToFloating, .twin = true},
      {.name = "Log", .header = {"log"}, .parameters = self, .formula = function("log", kLog), .types = kAll,
       .out_types = kInexact, .rule = Rule::kToFloating, .twin = true},
      {.name = "Sin", .header = {"sin"}, .parameters = self, .formula = function("sin", kSin), .types = kAll,
       .out_types = kInexact, .rule = Rule::kToFloating, .twin = true},
      {.name = "Cos", .header = {"cos"}, .parameters = self, .formula = function("cos", kCos), .types = kAll,
       .out_types = kInexact, .rule = Rule::kToFloat, .twin = true},
      {.name = "Tanh", .header = {"tanh"}, .parameters = self, .formula = function("tanh", kTanh),
       .types = kF3 | kI5 | kBool, .out_types = kF3, .rule = Rule::kToFloat, .twin = true},
      {.name = "Floor", .header = {"floor"}, .parameters = self, .formula = rounding("floor", kFloor),
       .types = kF4 | kI5 | kU3, .rule = Rule::kSameType, .twin = true},
      {.name = "Ceil", .header = {"ceil"}, .parameters = self, .formula = rounding("ceil", kCeil),
       .types = kF4 | kI5 | kU3, .rule = Rule::kSameType, .twin = true, .guessed = "integer types"},
      {.name = "Round", .header = {"round"}, .parameters = self, .formula = rounding("round", kRound),
       .types = kF4 | kInt32 | kInt64, .rule = Rule::kSameType, .twin = true, .note = "Ties go to even."},
      {.name = "Trunc", .header = guessed("trunc"), .parameters = self, .formula = rounding("trunc", kTrunc),
       .types = kF3, .rule = Rule::kSameType, .twin = true},
      {.name = "LogicalNot", .header = {"logical_not"}, .parameters = self,
       .formula = {"{0} == 0", [](Expr x) { return equal(x, 0); }}, .types = kReal, .rule = Rule::kCompare,
       .twin = true},
  };
  // clang-format on
}

}  // namespace foothill::ops

// Logic, bits, and divisions that give whole numbers.
#include "ops/elementwise/formulas.h"
#include "ops/elementwise/table.h"

namespace foothill::ops {
namespace {

Val remainder(Val x, Val y) {
  const Val rest = fmod(x, y);
  return select(was_rounded_up(rest, y), rest + y, rest);
}

Val truncated_quotient(Val x, Val y) { return is_integral(x.type()) ? x / y : trunc(x / y); }

const Formula* quotient_by_mode(const Call& call) {
  static const auto& rounded = *new std::array{Formula("", truncated_quotient), Formula("", floored_quotient)};
  const int64_t mode = call[2].integer;
  if (mode < 0 || mode > 2) refuse("mode is {}, but it must be 0 (true division), 1 (trunc) or 2 (floor)", mode);
  return mode > 0 ? &rounded[mode - 1] : nullptr;
}

// Euclid's algorithm. Its worst case, neighbouring Fibonacci numbers, takes under 1.5 steps for each bit.
Val gcd(Val x, Val y) {
  for (int64_t step = 0; step < 12 * size_of(x.type()); ++step) std::tie(x, y) = std::pair(select(y, y, x), fmod(x, y));
  return abs(x);
}

const Formula* logical_if_bool(const Call& call) {
  static const auto& logical_not = *new Formula("", [](Val x) { return equal(x, 0); });
  return call[0].tensor().type() == kBool ? &logical_not : nullptr;
}

Operator logical(const char* name, const Formula& formula, std::vector<CardRule> accepts,
                 bool has_inplace_form = true) {
  return {.name = name,
          .parameters = {tensor("self"), tensor("other")},
          .body = elementwise(formula, {.rule = Rule::kCompare}),
          .computes = kUsualTypes,
          .accepts = std::move(accepts),
          .has_inplace_form = has_inplace_form};
}

Operator of_two(const char* name, Form other, const Formula& formula, TypeSet types, std::vector<CardRule> accepts,
                bool has_inplace_form = true) {
  return {.name = name,
          .parameters = {tensor("self"), {"other", other, Role::kOperand}},
          .body = elementwise(formula),
          .computes = types,
          .accepts = std::move(accepts),
          .has_inplace_form = has_inplace_form};
}

}  // namespace

std::vector<Operator> integer_arithmetic() {
  using Form::kScalar, Form::kTensor;
  const Formula bit_and{"{0} & {1}", [](Val x, Val y) { return x & y; }};
  const Formula bit_or{"{0} | {1}", [](Val x, Val y) { return x | y; }};
  const Formula bit_xor{"{0} ^ {1}", [](Val x, Val y) { return x ^ y; }};
  const Formula left{"{0} << {1}", [](Val x, Val y) { return x << y; }};
  const Formula rest{"{0} - {1} * trunc({0} / {1})", [](Val x, Val y) { return fmod(x, y); }};
  const Formula modulo{"{0} - {1} * floor({0} / {1})", remainder};
  const Formula floored{"floor({0} / {1})", floored_quotient};
  const Body by_mode = elementwise(formulas().div, {.rule = Rule::kTruncate, .choose = quotient_by_mode});
  constexpr const char* kModes = "`mode` 1 truncates the quotient, and 2 takes its floor.";
  // clang-format off
  return known_from(Source::kPlugIn, {
      logical("LogicalAnd", {"{0} != 0 && {1} != 0", [](Val x, Val y) { return not_equal(x, 0) * not_equal(y, 0); }},
              {tested({kBool}), documented(kUsualTypes.without(kDouble))}),
      logical("LogicalOr", {"{0} != 0 || {1} != 0", [](Val x, Val y) { return select(x, 1, not_equal(y, 0)); }},
              {tested({kBool}), documented(kUsualTypes.without(kDouble))}),
      logical("LogicalXor", {"({0} != 0) != ({1} != 0)", [](Val x, Val y) { return not_equal(equal(x, 0), equal(y, 0)); }},
              {tested({kBool}), documented(kFloat16And32 | kIntegersAndBool | kComplexTypes)}, false),
      of_two("BitwiseAndTensor", kTensor, bit_and, kIntegersAndBool,
             {tested({kUInt8, kInt16, kInt32, kBool}), documented(kIntegersAndBool)}),
      of_two("BitwiseAndScalar", kScalar, bit_and, kIntegersAndBool,
             {tested({kInt16, kInt32}), documented(kIntegersAndBool)}),
      of_two("BitwiseOrTensor", kTensor, bit_or, kIntegersAndBool,
             {tested(kIntegersAndBool.without(kInt64)), documented(kIntegersAndBool)}),
      of_two("BitwiseOrScalar", kScalar, bit_or, kIntegersAndBool,
             {tested({kInt8, kInt16, kInt32, kBool}), documented(kIntegersAndBool)}),
      of_two("BitwiseXorTensor", kTensor, bit_xor, kIntegersAndBool,
             {tested(kIntegersAndBool.without(kInt64)), documented(kIntegersAndBool)}),
      of_two("BitwiseXorScalar", kScalar, bit_xor, kIntegersAndBool,
             {tested(kIntegersAndBool.without(kInt64)), documented(kIntegersAndBool)}),
      {.name = "BitwiseNot", .parameters = {tensor("self")},
       .body = elementwise({"~{0}", [](Val x) { return x ^ -1; }}, {.rule = Rule::kSameType, .choose = logical_if_bool}),
       .computes = kIntegersAndBool, .accepts = {tested(kIndexTypes | kInt16 | kBool), documented(kIntegersAndBool)}},
      of_two("LeftShift", kTensor, left, kIntegers, {tested({kInt16, kInt32}), documented(kIntegers)}, false),
      of_two("LeftShifts", kScalar, left, kIntegers, {documented(kIntegers)}, false),
      of_two("RightShift", kTensor, {"{0} >> {1}", [](Val x, Val y) { return x >> y; }}, kIntegers,
             {tested({kInt16, kInt32})}, false),
      of_two("Gcd", kTensor, {"gcd({0}, {1})", gcd}, kIntegers, {tested({kInt64})}, false),
      of_two("FmodTensor", kTensor, rest, kRealTypes,
             {tested(kFloat16And32 | kUInt8), documented(kFloats | kIntegers.without(kInt16))}),
      of_two("FmodScalar", kScalar, rest, kRealTypes,
             {tested(kFloat16And32), documented(kFloats | kIntegers.without(kInt16))}),
      of_two("RemainderTensorTensor", kTensor, modulo, kRealTypes,
             {tested(kFloat16And32), documented(kFloat16And32 | kIndexTypes | kInt16)}),
      of_two("RemainderTensorScalar", kScalar, modulo, kRealTypes,
             {tested(kFloat16And32), documented(kFloat16And32 | kIndexTypes | kInt16)}),
      {.name = "RemainderScalarTensor", .parameters = {scalar("self", kRealTypes), tensor("other")},
       .body = elementwise(modulo), .computes = kRealTypes,
       .accepts = {tested({kFloat}), documented(kFloat16And32 | kIndexTypes | kInt16)}},
      of_two("FloorDivide", kTensor, floored, kRealTypes,
             {tested({kFloat, kInt8, kUInt8, kInt32}), documented(kFloat16And32 | kIntegers)}),
      of_two("FloorDivides", kScalar, floored, kRealTypes,
             {tested(kIndexTypes | kFloat | kBool), documented(kFloat16And32 | kIntegers)}),
      {.name = "DivMod", .parameters = {tensor("self"), tensor("other"), option("mode", Form::kInt)}, .body = by_mode,
       .computes = kRealTypes, .accepts = {tested(kFloat16And32), documented(kRealTypes)},
       .has_inplace_form = true, .note = kModes},
      {.name = "DivMods", .parameters = {tensor("self"), scalar("other", kRealTypes), option("mode", Form::kInt)},
       .body = by_mode, .computes = kRealTypes, .accepts = {tested(kFloat16And32 | kInt32), like("DivMod")},
       .has_inplace_form = true, .note = kModes},
  });
  // clang-format on
}

}  // namespace foothill::ops

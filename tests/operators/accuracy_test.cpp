// Whole domains: all inputs of the 16-bit types, and the parts of FLOAT and DOUBLE where functions go wrong.
#include <gtest/gtest.h>

#include <numbers>
#include <numeric>

#include "operators/model.h"

namespace foothill::test {
namespace {

View all_bit_patterns(aclDataType type) {
  std::vector<uint16_t> patterns(0x10000);
  std::iota(patterns.begin(), patterns.end(), 0);
  return vector_of_bytes(type, std::as_bytes(std::span(patterns)));
}

bool is_operand(const Parameter& parameter) { return parameter.role == Role::kTensor || parameter.role == Role::kList; }

// One row for each formula of one tensor, and the core operators whatever they share.
std::vector<Operator> unary_rows() {
  std::vector<Operator> rows;
  for (const Operator& op : operator_table()) {
    const bool seen = std::ranges::find(rows, op.formula, &Operator::formula) != rows.end();
    const bool function =
        op.formula.index() == 0 || std::ranges::count(op.parameters, Role::kSetting, &Parameter::role) > 0;
    const bool core = op.name == "Muls" || op.name == "Divs" || op.name == "ForeachSqrt";
    if (core || op.name == "LeakyRelu" || (function && !seen && !op.in_place())) rows.push_back(op);
  }
  return rows;
}

// Where functions overflow, underflow, change method or have a zero, with close neighbours on both sides.
Numbers hard_places(aclDataType type, Random& random) {
  constexpr double kPi = std::numbers::pi;
  Numbers numbers;
  for (const double place :
       {1e-38, 1e-20, 1e-8, 0.5,  1.0,   kPi / 2, kPi,   3.0,   9.0,   10.05,  13.2,   14.2, 17.0, 39000.0,
        80.0,  87.4,  88.7, 89.4, 103.9, 108.0,   125.0, 709.7, 745.1, 0x1p23, 0x1p52, 1e15, 1e38, 3.4e38}) {
    for (int i = 0; i < 40; ++i) {
      const double nearby = place * (1 + random.uniform(-1, 1) * std::ldexp(1, -4 - i / 2));
      numbers.push_back(convert(nearby, type));
      numbers.push_back(convert(-nearby, type));
    }
  }
  for (int i = 0; i < 4000; ++i)
    numbers.push_back(i % 2 == 0 ? random.number(type) : convert(random.uniform(-110, 110), type));
  return numbers;
}

class Unary : public testing::TestWithParam<Operator> {
 protected:
  const Operator& op = GetParam();
  Random random;

  testing::AssertionResult computes_on(const View& x) {
    Arguments arguments = make_arguments(op, x.type, {{1}}, Layout::kDense, random);
    views_of(arguments[std::ranges::find_if(op.parameters, is_operand) - op.parameters.begin()])[0] = x;
    View& out = views_of(arguments[op.output()])[0];
    out = dense(out.type, x.shape);
    return computes(op, arguments);
  }
};

TEST_P(Unary, IsRightForEveryFloat16) { EXPECT_TRUE(computes_on(all_bit_patterns(ACL_FLOAT16))); }

TEST_P(Unary, IsRightForEveryBFloat16) { EXPECT_TRUE(computes_on(all_bit_patterns(ACL_BF16))); }

TEST_P(Unary, KeepsItsBoundInTheTailsAndAtTheHardPlaces) {
  for (const aclDataType type : {ACL_FLOAT, ACL_DOUBLE}) {
    if (contains(op.types, type)) {
      EXPECT_TRUE(computes_on(vector_of(type, hard_places(type, random))));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Table, Unary, testing::ValuesIn(unary_rows()), testing::PrintToStringParamName());

testing::AssertionResult casts(const View& x, aclDataType to) {
  return computes(find_operator("Cast"), {x, int64_t{to}, dense(to, x.shape)});
}

TEST(Cast, TakesEvery16BitFloatToEveryType) {
  for (const aclDataType from : {ACL_FLOAT16, ACL_BF16}) {
    const View x = all_bit_patterns(from);
    for (const aclDataType to : kAny) EXPECT_TRUE(casts(x, to));
  }
}

TEST(Cast, RoundsAtAndAroundEveryTieOfThe16BitFloats) {
  for (const aclDataType to : {ACL_FLOAT16, ACL_BF16}) {
    std::vector<float> around;
    for (const Number value : all_bit_patterns(to).read()) {
      const Real half_gap = std::copysign(unit_in_last_place(std::abs(value.real()), to) / 2, value.real());
      const auto tie = static_cast<float>(value.real() + half_gap);
      around.insert(around.end(), {tie, std::nextafter(tie, -INFINITY), std::nextafter(tie, INFINITY)});
    }
    EXPECT_TRUE(casts(vector_of_bytes(ACL_FLOAT, std::as_bytes(std::span(around))), to));
  }
}

TEST(Cast, KeepsANaNWhosePayloadIsInItsLowBits) {
  std::vector<uint32_t> patterns(70, 0x7F800001);
  for (size_t i = 0; i < patterns.size(); i += 2) patterns[i] = 0xFFFFFFFF;
  for (const aclDataType to : kF4)
    EXPECT_TRUE(casts(vector_of_bytes(ACL_FLOAT, std::as_bytes(std::span(patterns))), to));
}

TEST(Cast, ConvertsBetweenAnyTwoTypesAtTheEndsOfTheirRanges) {
  Random random;
  for (const aclDataType from : kAny) {
    Numbers numbers = random.numbers(from, 100);
    for (const int bits : {7, 8, 15, 16, 24, 31, 32, 53, 63, 64}) {
      const Real power = std::ldexp(Real{1}, bits);
      for (const Real near : {power, power - 1, power + 1, power - 0.5, power * (1 - 0x1p-24), power * (1 - 0x1p-53)}) {
        numbers.insert(numbers.end(), {near, -near});
      }
    }
    const View x = vector_of(from, numbers);
    for (const aclDataType to : kAny) EXPECT_TRUE(casts(x, to));
  }
}

TEST(Pow, KeepsItsBoundFromUnderflowToOverflow) {
  Random random;
  for (const aclDataType type : {ACL_FLOAT, ACL_DOUBLE}) {
    Numbers bases;
    Numbers exponents;
    for (int i = 0; i < 5000; ++i) {
      const double base = std::exp2(random.uniform(-1, 1) * std::exp2(random.uniform(-20, 6)));
      const double exponent = random.uniform(-1.2, 1.05) * facts(type).max_exponent / std::log2(base);
      bases.emplace_back(i % 2 == 0 ? base : -base);
      exponents.emplace_back(i % 2 == 0 ? exponent : std::round(exponent));
    }
    EXPECT_TRUE(
        computes(find_operator("InplacePowTensorTensor"), {vector_of(type, bases), vector_of(type, exponents)}));
  }
}

TEST(Pow, OfEachCommonExponentHasTheSpecialValuesOfC) {
  for (const aclDataType type : kF4) {
    for (const double exponent : {0.0, 1.0, 2.0, 3.0, 0.5, -0.5, -1.0, -2.0}) {
      EXPECT_TRUE(
          computes(find_operator("InplacePowTensorScalar"), {vector_of(type, special_values(type)), Scalar{exponent}}));
    }
  }
}

// Small integers go through DOUBLE, and one large neighbour sends a whole block the other way.
TEST(Divs, TruncatesIntegersOnBothSidesOfEveryMultiple) {
  Random random;
  for (const aclDataType type : {ACL_INT32, ACL_INT64}) {
    for (const int64_t divisor : {0, 1, -1, 3, -7, 46341, (1 << 30) - 1, -(1 << 30), 1 << 30, INT32_MIN}) {
      Numbers numbers;
      for (int i = 0; i < 600; ++i) {
        const int64_t most = ((1 << 30) - 2) / std::max<int64_t>(std::abs(divisor), 1);
        numbers.emplace_back(random.between(-most, most) * divisor + i % 3 - 1);
      }
      numbers[100] = -(1 << 30);
      numbers[300] = INT32_MIN;
      numbers[500] = type == ACL_INT64 ? 0x1p32 + 5 : 0x1p30;
      const View x = vector_of(type, numbers);
      EXPECT_TRUE(computes(find_operator("Divs"), {x, Scalar{divisor, type}, dense(type, x.shape)}));
    }
  }
}

TEST(Divs, IsCorrectlyRoundedForAnyDivisor) {
  Random random;
  for (const aclDataType type : {ACL_FLOAT, ACL_DOUBLE}) {
    const View x = vector_of(type, random.numbers(type, 500));
    const View out = dense(type, x.shape);
    Numbers divisors = random.numbers(type, 60);
    divisors.insert(divisors.end(), special_values(type).begin(), special_values(type).end());
    for (const Number divisor : divisors) ASSERT_TRUE(computes(find_operator("Divs"), {x, Scalar{divisor, type}, out}));
  }
}

}  // namespace
}  // namespace foothill::test

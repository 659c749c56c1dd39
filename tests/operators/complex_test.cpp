#include <gtest/gtest.h>

#include <numbers>

#include "aclnnop/aclnn_ops_math.h"
#include "operators/model.h"
#include "support/bounds.h"

namespace foothill::test {
namespace {

Numbers all_pairs(const std::vector<Real>& magnitudes) {
  Numbers numbers;
  for (const Real re : magnitudes) {
    for (const Real im : magnitudes) numbers.insert(numbers.end(), {{re, im}, {-re, im}, {re, -im}, {-re, -im}});
  }
  return numbers;
}

// From the smallest subnormal to the largest value, where a square would leave the type's range.
Numbers extremes(aclDataType type) {
  const Real overflow = std::ldexp(Real{1}, facts(type).max_exponent);
  const Real least = unit_in_last_place(0, type);
  return all_pairs({0, least, 1001 * least, 5 / overflow, 1 / std::sqrt(overflow), 1e-5, 0.6, 0.8, 1,
                    std::log(overflow) + 0.1, 2 * std::log(overflow) + 9, 2 * std::sqrt(overflow), overflow * 0.999});
}

TEST(Complex, QuotientsNeitherOverflowNorUnderflowOnTheWay) {
  for (const aclDataType type : kComplex) {
    const View divisors = vector_of(type, extremes(type));
    const int64_t count = divisors.shape[0];
    const View every_fifth{divisors.buffer, type, {count / 5, 1}, {5, 1}};
    EXPECT_TRUE(computes(find_operator("Div"), {every_fifth, divisors, dense(type, {count / 5, count})}));
  }
}

TEST(Complex, DividedByZeroIsNaNInBothParts) {
  for (const aclDataType type : kComplex) {
    const View x = vector_of(type, {{1, 2}, 0, {0, -3}});
    enqueue(PHASES(InplaceDivs), x, Scalar{0});
    EXPECT_TRUE(holds(x, Numbers(3, {NAN, NAN})));
  }
}

TEST(Complex, ProductsDoNotRecoverInfinities) {
  const View x = vector_of(ACL_COMPLEX64, {{1, 2}, {INFINITY, INFINITY}});
  enqueue(PHASES(InplaceMuls), x, Scalar{{0, 3}, ACL_COMPLEX128});
  EXPECT_TRUE(holds(x, {{-6, 3}, {NAN, NAN}}));
}

TEST(Complex, FunctionsKeepTheirBoundsAtTheEndsOfTheRange) {
  for (const char* name : {"Sqrt", "Rsqrt", "Reciprocal", "Exp", "Log", "Sin", "Cos", "Sigmoid", "Sign"}) {
    for (const aclDataType type : kComplex) {
      const View x = vector_of(type, extremes(type));
      EXPECT_TRUE(computes(find_operator(name), {x, dense(type, x.shape)}));
    }
  }
}

TEST(Complex, SigmoidKeepsItsBoundNearItsPoles) {
  using Z = std::complex<long double>;
  for (const aclDataType type : kComplex) {
    const View x = vector_of(type, {Z(0.0077, -3.1434), Z(0, 3.1415), Z(1e-4, 3.1416), Z(-0.2, 9.3)});
    EXPECT_TRUE(computes(find_operator("Sigmoid"), {x, dense(type, x.shape)}));
  }
}

TEST(Complex, ZeroToAPositivePowerIsZero) {
  const View x = vector_of(ACL_COMPLEX64, {0});
  enqueue(PHASES(InplacePowTensorScalar), x, Scalar{2.5});
  EXPECT_TRUE(holds(x, {0}));
}

struct ComplexFunction {
  const char* name;
  Number (*exact)(const Number&);
};

// Their references are the C library's, in long double.
constexpr auto kAccurateInEachPart = std::to_array<ComplexFunction>({
    {"Log", std::log},
    {"Log2", [](const Number& z) { return std::log(z) / std::numbers::ln2_v<Real>; }},
    {"Log10", [](const Number& z) { return std::log(z) / std::numbers::ln10_v<Real>; }},
    {"Sin", std::sin},
    {"Cos", std::cos},
    {"Tan", std::tan},
    {"Sinh", std::sinh},
    {"Cosh", std::cosh},
    {"Asinh", std::asinh},
    {"Acosh", std::acosh},
    {"Atanh", std::atanh},
});

// Both sides of each cut, the neighbours of branch points and poles, the unit circle, and parts of any two sizes.
Numbers delicate_arguments(aclDataType type) {
  const Real step = unit_in_last_place(1, type);
  Numbers numbers = extremes(type);
  for (const Number z : all_pairs({0, unit_in_last_place(0, type), 1e-30, step, 1 - step / 2, 1, 1 + step,
                                   std::numbers::pi / 2, std::numbers::pi, 19, 21, 45, 360, 2e8, 3e8}))
    numbers.push_back(z);
  Random random;
  const auto part = [&] {
    const double reach = random.pick(std::array{2, 40, facts(type).max_exponent - 1});
    return random.uniform(-1, 1) * std::exp2(random.uniform(-reach, reach));
  };
  for (int i = 0; i < 500; ++i) {
    const Number anywhere{part(), part()};
    const Number near_zero = std::polar<Real>(std::exp2(random.uniform(-50, 0)), random.uniform(-4, 4));
    const Number point = random.pick(std::to_array<Number>({{1, 0}, {-1, 0}, {0, 1}, {0, -1}}));
    numbers.insert(numbers.end(), {anywhere, point + near_zero, std::polar<Real>(1, part())});
  }
  return numbers;
}

bool is_accurate_part(Real actual, Real exact, aclDataType type) {
  if (identical(actual, convert(exact, type))) return true;
  const double ulps = type == ACL_COMPLEX64 ? kComplex64PartUlps : kComplex128PartUlps;
  return exact != 0 && std::signbit(actual) == std::signbit(exact) &&
         std::abs(actual - exact) <= ulps * unit_in_last_place(std::abs(exact), type);
}

TEST(Complex, FunctionsKeepTheirBoundInEachPart) {
  for (const aclDataType type : kComplex) {
    const View x = vector_of(type, delicate_arguments(type));
    const View out = dense(type, x.shape);
    const Numbers arguments = x.read();
    for (const auto& [name, function] : kAccurateInEachPart) {
      ASSERT_EQ(call_by_name(name, {x, out}), ACLNN_SUCCESS);
      const Numbers results = out.read();
      for (size_t i = 0; i < results.size(); ++i) {
        const Number exact = function(arguments[i]);
        ASSERT_TRUE(is_accurate_part(results[i].real(), exact.real(), type) &&
                    is_accurate_part(results[i].imag(), exact.imag(), type))
            << name << "(" << to_text(arguments[i]) << ") is " << to_text(results[i]) << ", not " << to_text(exact);
      }
    }
  }
}

TEST(Complex, LogarithmsAreExactAtThePowersOfTheirBase) {
  const View twos = vector_of(ACL_COMPLEX128, {0x1p29, 0x1p-1074});
  const View tens = vector_of(ACL_COMPLEX128, {1e3, 1e15});
  ASSERT_EQ(call_by_name("InplaceLog2", {twos}), ACLNN_SUCCESS);
  ASSERT_EQ(call_by_name("InplaceLog10", {tens}), ACLNN_SUCCESS);
  EXPECT_TRUE(holds(twos, {29, -1074}));
  EXPECT_TRUE(holds(tens, {3, 15}));
}

// C leaves signs open beside a NaN, and where a part vanishes at an unknown angle.
bool same_special_value(Number actual, Number expected, bool signs_matter) {
  if (signs_matter) return identical(actual, expected);
  return identical({std::abs(actual.real()), std::abs(actual.imag())},
                   {std::abs(expected.real()), std::abs(expected.imag())});
}

TEST(Complex, FunctionsHaveTheSpecialValuesOfC) {
  std::vector<ComplexFunction> functions{{"Sqrt", std::sqrt}, {"Exp", std::exp}};
  functions.insert(functions.end(), kAccurateInEachPart.begin(), kAccurateInEachPart.end());
  Numbers arguments = all_pairs({0, 1, 2, INFINITY, NAN});
  std::erase_if(arguments, [](Number z) { return Value{z}.finite() && z != Number(0); });
  for (const auto& [name, function] : functions) {
    const View x = vector_of(ACL_COMPLEX64, arguments);
    ASSERT_EQ(call_by_name(name, {x, x}), ACLNN_SUCCESS);
    const Numbers results = x.read();
    for (size_t i = 0; i < results.size(); ++i) {
      const Number z = arguments[i];
      const Number expected = convert(function(z), ACL_COMPLEX64);
      const bool vanishes = name == std::string_view("Tan") ? !std::isfinite(z.real())
                                                            : expected == Number(0) && !std::isfinite(z.imag());
      const bool open = vanishes || std::isnan(expected.real()) || std::isnan(expected.imag());
      EXPECT_TRUE(same_special_value(results[i], expected, !open))
          << name << "(" << to_text(z) << ") is " << to_text(results[i]) << ", not " << to_text(expected);
    }
  }
}

}  // namespace
}  // namespace foothill::test

#include <gtest/gtest.h>

#include "aclnnop/aclnn_ops_math.h"
#include "operators/model.h"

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

// C leaves signs open beside a NaN, and where the exponential vanishes at an unknown angle.
bool same_special_value(Number actual, Number expected, bool signs_matter) {
  if (signs_matter) return identical(actual, expected);
  return identical({std::abs(actual.real()), std::abs(actual.imag())},
                   {std::abs(expected.real()), std::abs(expected.imag())});
}

TEST(Complex, FunctionsHaveTheSpecialValuesOfC) {
  const std::initializer_list<std::pair<const char*, Number (*)(const Number&)>> functions{
      {"Sqrt", std::sqrt}, {"Exp", std::exp}, {"Log", std::log}, {"Sin", std::sin}, {"Cos", std::cos}};
  Numbers arguments = all_pairs({0, 1, INFINITY, NAN});
  std::erase_if(arguments, [](Number z) { return Value{z}.finite() && z != Number(0); });
  for (const auto& [name, function] : functions) {
    const View x = vector_of(ACL_COMPLEX64, arguments);
    ASSERT_EQ(call_by_name(name, {x, x}), ACLNN_SUCCESS);
    const Numbers results = x.read();
    for (size_t i = 0; i < results.size(); ++i) {
      const Number z = arguments[i];
      const Number expected = convert(function(z), ACL_COMPLEX64);
      const bool vanishes = expected == Number(0) && !std::isfinite(z.imag());
      const bool open = vanishes || std::isnan(expected.real()) || std::isnan(expected.imag());
      EXPECT_TRUE(same_special_value(results[i], expected, !open))
          << name << "(" << to_text(z) << ") is " << to_text(results[i]) << ", not " << to_text(expected);
    }
  }
}

}  // namespace
}  // namespace foothill::test

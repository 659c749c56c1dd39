#include <gtest/gtest.h>

#include "aclnnop/aclnn_ops_math.h"
#include "operators/model.h"

namespace foothill::test {
namespace {

Real reference_norm(const Numbers& numbers, Real p) {
  Real total = p == -INFINITY ? INFINITY : 0;
  for (const Number number : numbers) {
    const Real size = std::abs(number.real());
    if (std::isinf(p)) {
      total = p > 0 ? std::max(total, size) : std::min(total, size);
    } else {
      total += p == 0 ? std::min(std::ceil(size), Real{1}) : std::pow(size, p);
    }
  }
  return std::isinf(p) || p == 0 ? total : std::pow(total, 1 / p);
}

View norm(const View& x, double p) {
  const Views out{dense(x.type, {})};
  enqueue(PHASES(ForeachNorm), Views{x}, Scalar{p}, out);
  return out[0];
}

testing::AssertionResult is_norm_of(const View& out, const View& x, double p) {
  const Real expected = reference_norm(x.read(), p);
  const Real actual = out.read()[0].real();
  if (convert(expected * (1 - 1e-6), x.type).real() <= actual &&
      actual <= convert(expected * (1 + 1e-6), x.type).real()) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "the " << p << "-norm of " << to_text(x) << " is " << actual << ", not "
                                     << expected;
}

View uniform_view(aclDataType type, const Shape& shape, double most, Random& random) {
  Numbers numbers(count_of(shape));
  for (Number& number : numbers) number = random.uniform(-most, most);
  const View view = random.view(type, shape);
  view.write(numbers);
  return view;
}

TEST(Norm, OfEachMemberIsWithinAMillionthForAnyOrderAndLayout) {
  Random random;
  for (const aclDataType type : kF3) {
    for (const double p : {1.0, 2.0, 3.0, 0.5, 0.0, -1.0, HUGE_VAL, -HUGE_VAL}) {
      Views x;
      Views out;
      for (const Shape& shape : {random.shape(3000), Shape{}, random.shape(70)}) {
        x.push_back(uniform_view(type, shape, 2, random));
        out.push_back(dense(type, {1}));
      }
      enqueue(PHASES(ForeachNorm), x, Scalar{p}, out);
      for (size_t m = 0; m < x.size(); ++m) EXPECT_TRUE(is_norm_of(out[m], x[m], p));
    }
  }
}

TEST(Norm, NeitherOverflowsNorUnderflowsOnTheWay) {
  Random random;
  for (const double size : {1e-35, 1e35}) {
    const View x = uniform_view(ACL_FLOAT, {300}, size, random);
    for (const double p : {2.0, 20.0, -20.0}) EXPECT_TRUE(is_norm_of(norm(x, p), x, p));
  }
}

TEST(Norm, CarriesInfinityAndNaN) {
  for (const double p : {1.0, 2.0, 3.0, HUGE_VAL}) {
    EXPECT_TRUE(holds(norm(vector_of(ACL_FLOAT, {1, -INFINITY, 2}), p), {INFINITY})) << p;
    EXPECT_TRUE(holds(norm(vector_of(ACL_FLOAT, {1, NAN, INFINITY}), p), {NAN})) << p;
  }
}

TEST(Norm, OfZerosOrOfNothingIsZero) {
  for (const double p : {0.0, 1.0, 2.0, 3.0, -1.0, HUGE_VAL, -HUGE_VAL}) {
    EXPECT_TRUE(holds(norm(filled(ACL_FLOAT, {9}, 0), p), {0})) << p;
    EXPECT_TRUE(holds(norm(dense(ACL_FLOAT, {0}), p), {0})) << p;
  }
}

TEST(Norm, WritesOnlyTheFirstElementOfItsOutput) {
  const Views x{vector_of(ACL_FLOAT, {3, -4})};
  enqueue(PHASES(ForeachNorm), x, Scalar{2, ACL_INT64}, x);
  EXPECT_TRUE(holds(x[0], {5, -4}));
}

TEST(Norm, HasTheSameBitsForAnyThreadCount) {
  std::vector<std::vector<double>> results;
  for (const char* threads : {"1", "2", "5"}) {
    const ScopedSettings settings{{"FOOTHILL_THREADS", threads}};
    Random random;
    const View x = uniform_view(ACL_FLOAT, {401, 499}, 100, random);
    results.push_back({norm(x, 1).values()[0], norm(x, 2).values()[0], norm(x, 2.5).values()[0]});
    EXPECT_EQ(results.back(), results.front()) << threads << " threads";
  }
}

TEST(Norm, RefusesBadArguments) {
  const Views x{filled(ACL_FLOAT, {3}, 1)};
  EXPECT_TRUE(refuses("ForeachNorm", {x, nullptr, x}, ACLNN_ERR_PARAM_NULLPTR, {"scalar"}));
  EXPECT_TRUE(refuses("ForeachNorm", {x, Scalar{NAN}, x}, kInvalid, {"scalar", "NaN"}));
  EXPECT_TRUE(refuses("ForeachNorm", {x, Scalar{2}, Views{dense(ACL_FLOAT, {0})}}, kInvalid, {"out[0]", "[0]"}));
  EXPECT_TRUE(refuses("ForeachNorm", {Views{dense(ACL_INT32, {3})}, Scalar{2}, x}, kInvalid, {"x[0]", "INT32"}));
}

// Returns foundInf, which starts as `flag`.
double unscale(const Views& gradients, double inverse_scale, double flag = 0) {
  const View found = filled(ACL_FLOAT, {1}, flag);
  enqueue(PHASES(ForeachNonFiniteCheckAndUnscale), gradients, found, filled(ACL_FLOAT, {1}, inverse_scale));
  return found.values()[0];
}

TEST(Unscale, MultipliesEveryElementInFloat) {
  Random random;
  for (const aclDataType type : kF3) {
    const Views gradients{random.view(type, random.shape(900)), dense(type, {0}), random.view(type, {33})};
    std::vector<Numbers> expected;
    for (const View& gradient : gradients) {
      expected.push_back(gradient.read());
      for (Number& number : expected.back()) number = convert(static_cast<float>(number.real()) * 0.3F, type);
    }
    unscale(gradients, 0.3);
    for (size_t m = 0; m < gradients.size(); ++m) EXPECT_TRUE(holds(gradients[m], expected[m]));
  }
}

TEST(Unscale, LeavesTheFlagAloneWhenAllAreFinite) {
  for (const double flag : {0.0, 1.0, 7.0}) EXPECT_EQ(unscale({filled(ACL_FLOAT, {999}, 3e38)}, 0.5, flag), flag);
}

TEST(Unscale, FindsOneBadElementAnywhere) {
  Random random;
  constexpr int64_t kCount = 150'001;
  for (const aclDataType type : kF3) {
    const Views gradients{filled(type, {3}, 1), filled(type, {kCount}, 1), filled(type, {}, 1)};
    for (const int64_t position : {int64_t{0}, random.between(1, kCount - 2), kCount - 1}) {
      const View element{gradients[1].buffer, type, {}, {}, position};
      element.write({random.pick(std::array{INFINITY, -INFINITY, NAN})});
      EXPECT_EQ(unscale(gradients, 1), 1) << name_of(type) << " at " << position;
      element.write({1});
    }
    EXPECT_EQ(unscale(gradients, 1), 0);
  }
}

TEST(Unscale, RefusesBadArguments) {
  const std::string name = "ForeachNonFiniteCheckAndUnscale";
  const Views x{filled(ACL_FLOAT, {3}, 1)};
  const View one = filled(ACL_FLOAT, {1}, 1);
  EXPECT_TRUE(refuses(name, {x, nullptr, one}, ACLNN_ERR_PARAM_NULLPTR, {"foundInf"}));
  EXPECT_TRUE(refuses(name, {x, dense(ACL_FLOAT, {2}), one}, kInvalid, {"foundInf", "[2]"}));
  EXPECT_TRUE(refuses(name, {x, one, dense(ACL_FLOAT16, {1})}, kInvalid, {"invScale", "FLOAT16"}));
  EXPECT_TRUE(refuses(name, {Views{dense(ACL_DOUBLE, {1})}, one, one}, kInvalid, {"scaledGrads[0]", "DOUBLE"}));
}

}  // namespace
}  // namespace foothill::test

// The arithmetic rules, each with an example worked by hand. These hold the reference formulas to account too.
#include <gtest/gtest.h>

#include "aclnnop/aclnn_ops_math.h"
#include "operators/model.h"

namespace foothill::test {
namespace {

TEST(Rules, AScalarIsNotNarrowedTo16Bits) {
  const View x = vector_of(ACL_FLOAT16, {0x1p-10});
  enqueue(PHASES(InplaceMuls), x, Scalar{0x1p20});  // infinite as a FLOAT16
  EXPECT_TRUE(holds(x, {1024}));
}

TEST(Rules, AComparisonRoundsItsScalarToTheTensorsType) {
  const View x = vector_of(ACL_FLOAT16, {0.1});
  enqueue(PHASES(InplaceEqScalar), x, Scalar{0.1});
  EXPECT_TRUE(holds(x, {1}));
}

TEST(Rules, AResultIsRoundedOnlyToTheOutputsType) {
  const View out = dense(ACL_FLOAT, {1});
  enqueue(PHASES(Muls), vector_of(ACL_FLOAT16, {683}), Scalar{3}, out);
  EXPECT_TRUE(holds(out, {2049}));  // no FLOAT16
}

TEST(Rules, AProductIsRoundedBeforeItIsAdded) {
  // (1 + 2^-12)^2 is 1 + 2^-11 + 2^-24, and only a fused multiply-add keeps the last term.
  const Views sum{filled(ACL_FLOAT, {40}, -1)};
  enqueue(PHASES(ForeachAddListV2), sum, Views{filled(ACL_FLOAT, {40}, 1 + 0x1p-12)}, Scalar{1 + 0x1p-12}, sum);
  EXPECT_TRUE(holds(sum[0], Numbers(40, 0x1p-11)));
}

TEST(Rules, AddcdivDividesFirst) {
  const View x = vector_of(ACL_FLOAT, {0});
  const View large = vector_of(ACL_FLOAT, {0x1p100});
  enqueue(PHASES(InplaceAddcdiv), x, large, large, Scalar{0x1p100});
  EXPECT_TRUE(holds(x, {0x1p100}));
}

TEST(Rules, IntegersWrapInTheDeducedType) {
  const View out = dense(ACL_INT32, {2});
  enqueue(PHASES(Muls), vector_of(ACL_INT8, {100, -128}), Scalar{3, ACL_INT8}, out);
  EXPECT_TRUE(holds(out, {44, -128}));
}

TEST(Rules, Int64IsExactBeyondADouble) {
  const View x = vector_of(ACL_INT64, {0x1p60L + 1});
  enqueue(PHASES(InplaceMuls), x, Scalar{3, ACL_INT64});
  EXPECT_TRUE(holds(x, {0x3p60L + 3}));
}

TEST(Rules, IntegerQuotientsTruncateOnlyIntoIntegers) {
  const View x = vector_of(ACL_INT32, {7, -7});
  const View out = dense(ACL_FLOAT, {2});
  enqueue(PHASES(Divs), x, Scalar{2, ACL_INT64}, out);
  enqueue(PHASES(InplaceDivs), x, Scalar{2, ACL_INT64});
  EXPECT_TRUE(holds(out, {3.5, -3.5}));
  EXPECT_TRUE(holds(x, {3, -3}));
}

TEST(Rules, IntegerDivisionNeverTraps) {
  for (const aclDataType type : {ACL_INT8, ACL_INT32, ACL_INT64}) {
    const View x = vector_of(type, {lowest(type), 5});
    enqueue(PHASES(InplaceDivs), x, Scalar{-1, type});
    EXPECT_TRUE(holds(x, {lowest(type), -5}));
    enqueue(PHASES(InplaceDivs), x, Scalar{0, type});
    EXPECT_TRUE(holds(x, {0, 0}));
  }
}

TEST(Rules, AnyByteButZeroIsTrue) {
  Random random;
  View flags = vector_of(ACL_UINT8, random.numbers(ACL_UINT8, 300));
  const View x = vector_of(ACL_FLOAT, random.numbers(ACL_FLOAT, 300));
  EXPECT_TRUE(computes(find_operator("SWhere"), {flags, x, filled(ACL_FLOAT, {}, 7), x}));
  flags.type = ACL_BOOL;
  for (const aclDataType type : {ACL_BOOL, ACL_INT32, ACL_FLOAT}) {
    EXPECT_TRUE(computes(find_operator("Muls"), {flags, Scalar{1, type}, dense(type, flags.shape)}));
  }
}

TEST(Rules, MinimumPropagatesNaNAndPutsMinusZeroFirst) {
  const View x = vector_of(ACL_FLOAT, {NAN, 1, -0.0, 0});
  enqueue(PHASES(Minimum), x, vector_of(ACL_FLOAT, {1, NAN, 0, -0.0}), x);
  EXPECT_TRUE(holds(x, {NAN, NAN, -0.0, -0.0}));
}

TEST(Rules, CastTruncatesAndSaturates) {
  const View out = dense(ACL_INT8, {5});
  enqueue(PHASES(Cast), vector_of(ACL_FLOAT, {2.9, -2.9, 300, -INFINITY, NAN}), ACL_INT8, out);
  EXPECT_TRUE(holds(out, {2, -2, 127, -128, 0}));
}

TEST(Rules, ADoubleReachesFloat16ByWayOfFloat) {
  // Just above a tie, by less than a FLOAT can hold.
  const View out = dense(ACL_FLOAT16, {3});
  enqueue(PHASES(Cast), vector_of(ACL_DOUBLE, {2049 + 0x1p-30, 2051, 65520}), ACL_FLOAT16, out);
  EXPECT_TRUE(holds(out, {2048, 2052, INFINITY}));
}

TEST(Rules, TheUpperBoundOfAClampWins) {
  const View x = vector_of(ACL_FLOAT, {0, 9});
  enqueue(PHASES(Clamp), x, Scalar{5}, Scalar{2}, x);
  EXPECT_TRUE(holds(x, {2, 2}));
}

TEST(Rules, AClampOrdersTheZerosAndPropagatesNaN) {
  const View x = vector_of(ACL_FLOAT, {NAN, -1, -0.0, 0, 1});
  const View out = dense(ACL_FLOAT, x.shape);
  const auto clamped = [&](double low, double high) -> const View& {
    enqueue(PHASES(Clamp), x, Scalar{low}, Scalar{high}, out);
    return out;
  };
  EXPECT_TRUE(holds(clamped(0, 2), {NAN, 0, 0, 0, 1}));
  EXPECT_TRUE(holds(clamped(-0.0, 2), {NAN, -0.0, -0.0, 0, 1}));
  EXPECT_TRUE(holds(clamped(-2, 0), {NAN, -1, -0.0, 0, 0}));
  EXPECT_TRUE(holds(clamped(-2, -0.0), {NAN, -1, -0.0, -0.0, -0.0}));
  EXPECT_TRUE(holds(clamped(NAN, 2), {NAN, NAN, NAN, NAN, NAN}));
  EXPECT_TRUE(holds(clamped(-2, NAN), {NAN, NAN, NAN, NAN, NAN}));
}

TEST(Rules, AClampTakesEitherBoundAlone) {
  const View x = vector_of(ACL_INT32, {0, 3, 6, 9, 12});
  enqueue(PHASES(Clamp), x, Scalar{1, ACL_INT64}, nullptr, x);
  enqueue(PHASES(Clamp), x, nullptr, Scalar{11, ACL_INT64}, x);
  EXPECT_TRUE(holds(x, {1, 3, 6, 9, 11}));
  enqueue(PHASES(ClampTensor), x, filled(ACL_INT32, {}, 4), nullptr, x);
  enqueue(PHASES(ClampTensor), x, nullptr, filled(ACL_INT32, {}, 8), x);
  EXPECT_TRUE(holds(x, {4, 4, 6, 8, 8}));
}

TEST(Rules, ADefaultAlphaMayHaveAnyRealType) {
  const View flags = vector_of(ACL_BOOL, {0, 0, 1});
  const View whole = vector_of(ACL_INT32, {1, 2, 3});
  enqueue(PHASES(InplaceAdd), flags, vector_of(ACL_BOOL, {0, 1, 1}), Scalar{1, ACL_INT64});
  enqueue(PHASES(InplaceAdd), whole, whole, Scalar{1, ACL_FLOAT});
  EXPECT_TRUE(holds(flags, {0, 1, 1}));
  EXPECT_TRUE(holds(whole, {2, 4, 6}));
}

TEST(Rules, MembersOfAListRunOneAfterAnother) {
  const View a = filled(ACL_FLOAT, {5000}, 65536);
  const View b = dense(ACL_FLOAT, a.shape);
  enqueue(PHASES(ForeachSqrt), Views{a, b, b}, Views{b, b, a});
  EXPECT_TRUE(holds(b, Numbers(5000, 16)));
  EXPECT_TRUE(holds(a, Numbers(5000, 4)));
}

TEST(Rules, AListIsCopiedBetweenFloatAnd16Bits) {
  const View x = vector_of(ACL_FLOAT, {1 + 0x1p-9, -3});
  for (const auto& [type, rounded] : {std::pair(ACL_BF16, 1.0), std::pair(ACL_FLOAT16, 1 + 0x1p-9)}) {
    const View narrow = dense(type, x.shape);
    const View wide = dense(ACL_FLOAT, x.shape);
    ASSERT_EQ(call_by_name("ForeachCopy", {Views{x}, Views{narrow}}), ACL_SUCCESS);
    ASSERT_EQ(call_by_name("ForeachCopy", {Views{narrow}, Views{wide}}), ACL_SUCCESS);
    EXPECT_TRUE(holds(narrow, {rounded, -3}));
    EXPECT_TRUE(holds(wide, {rounded, -3}));
  }
  EXPECT_TRUE(refuses("ForeachCopy", {Views{dense(ACL_BF16, {2})}, Views{dense(ACL_FLOAT16, {2})}}, kInvalid,
                      {"out[0] is FLOAT16", "BFLOAT16"}));
}

TEST(Rules, ABFloat16ListTakesAFloatInATensor) {
  Random random;
  const Views x{random.view(ACL_BF16, {100})};
  EXPECT_TRUE(computes(find_operator("ForeachMulScalar"), {x, filled(ACL_FLOAT, {}, 1.003), x}));
}

}  // namespace
}  // namespace foothill::test

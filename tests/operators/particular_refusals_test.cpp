// The refusals that belong to one operator or one chip.
#include <gtest/gtest.h>

#include "aclnnop/aclnn_ops_math.h"
#include "operators/model.h"

namespace foothill::test {
namespace {

constexpr aclnnStatus kNull = ACLNN_ERR_PARAM_NULLPTR;
constexpr aclnnStatus kTiling = ACLNN_ERR_INNER_TILING_ERROR;

View ones(aclDataType type = ACL_FLOAT, const Shape& shape = {4, 2}) { return filled(type, shape, 1); }

TEST(Refusal, OfANullArgumentComesBeforeAnyOther) {
  EXPECT_TRUE(refuses("Muls", {ones(ACL_UINT16), Scalar{2}, nullptr}, kNull, {"out"}));
}

TEST(Refusal, NamesANullResultPointer) {
  const View x = ones();
  Descriptors describe;
  uint64_t size = 0;
  aclOpExecutor* executor = nullptr;
  EXPECT_TRUE(is_refusal(aclnnInplaceMulsGetWorkspaceSize(describe(x), describe(Scalar{2}), nullptr, &executor), kNull,
                         {"workspaceSize"}));
  EXPECT_TRUE(is_refusal(aclnnInplaceMulsGetWorkspaceSize(describe(x), describe(Scalar{2}), &size, nullptr), kNull,
                         {"executor"}));
}

TEST(Refusal, NamesANullMember) {
  const Views out{ones()};
  const aclTensor* member = nullptr;
  const aclTensorList* x = aclCreateTensorList(&member, 1);
  EXPECT_TRUE(is_refusal(call(PHASES(ForeachSqrt), x, out), kNull, {"x[0]", "null"}));
  EXPECT_EQ(aclDestroyTensorList(x), ACLNN_SUCCESS);
}

TEST(Refusal, NamesAResultThatCannotBeCast) {
  EXPECT_TRUE(refuses("Muls", {ones(), Scalar{2}, ones(ACL_INT32)}, kInvalid, {"out", "INT32", "FLOAT"}));
  EXPECT_TRUE(refuses("InplaceMuls", {ones(ACL_INT32), Scalar{2}}, kInvalid, {"selfRef", "INT32", "FLOAT"}));
  EXPECT_TRUE(refuses("InplaceDivs", {ones(), Scalar{2, ACL_COMPLEX64}}, kInvalid, {"selfRef", "COMPLEX64"}));
  EXPECT_TRUE(
      refuses("Muls", {ones(ACL_BOOL), Scalar{2, ACL_INT8}, ones(ACL_BOOL)}, kInvalid, {"out", "BOOL", "INT8"}));
}

TEST(Refusal, NamesAScalarOutsideTheList) {
  for (const char* name : {"Muls", "Divs"}) {
    EXPECT_TRUE(refuses(name, {ones(), Scalar{2, ACL_UINT32}, ones()}, kInvalid, {"other", "UINT32"}));
  }
}

TEST(Refusal, NamesInputsWithNoCommonType) {
  EXPECT_TRUE(
      refuses("GtTensor", {ones(ACL_UINT16), ones(ACL_INT32), ones(ACL_BOOL)}, kInvalid, {"other", "UINT16", "INT32"}));
}

TEST(Refusal, NamesACoefficientThatCannotBeCast) {
  const View whole = ones(ACL_INT64);
  EXPECT_TRUE(refuses("InplaceAddcdiv", {whole, whole, whole, Scalar{1}}, kInvalid, {"value", "DOUBLE", "INT64"}));
  EXPECT_TRUE(
      refuses("InplaceAddcdiv", {ones(), whole, whole, Scalar{1, ACL_COMPLEX64}}, kInvalid, {"value", "COMPLEX64"}));
  EXPECT_TRUE(refuses("InplaceAdd", {whole, whole, Scalar{0.5}}, kInvalid, {"alpha", "DOUBLE", "INT64"}));
}

TEST(Refusal, ShowsBothShapesThatDoNotBroadcast) {
  EXPECT_TRUE(refuses("Addcdiv", {ones(), ones(), ones(ACL_FLOAT, {3}), Scalar{1}, ones()}, kInvalid,
                      {"tensor2", "[3]", "[4, 2]"}));
}

TEST(Refusal, ShowsAnOutputLargerThanItsInputs) {
  EXPECT_TRUE(refuses("Divs", {ones(ACL_FLOAT, {2}), Scalar{1}, ones()}, kInvalid, {"out", "[4, 2]", "[2]"}));
}

TEST(Refusal, OfAnAlphaFollowsTheTypeOfTheLists) {
  const std::initializer_list<std::pair<aclDataType, Types>> allowed{{ACL_FLOAT, {ACL_FLOAT, ACL_DOUBLE}},
                                                                     {ACL_BF16, {ACL_FLOAT, ACL_DOUBLE}},
                                                                     {ACL_FLOAT16, {ACL_FLOAT16, ACL_DOUBLE}},
                                                                     {ACL_INT32, {ACL_INT32, ACL_INT64}}};
  const Operator& op = find_operator("ForeachAddListV2");
  for (const auto& [type, alphas] : allowed) {
    for (const aclDataType alpha : kAny) {
      const Arguments arguments{Views{ones(type)}, Views{ones(type)}, Scalar{3, alpha}, Views{ones(type)}};
      EXPECT_TRUE(contains(alphas, alpha) ? computes(op, arguments)
                                          : refuses(op.name, arguments, kInvalid, {"alpha", name_of(alpha)}));
    }
  }
}

TEST(Refusal, NamesAHeldScalarThatIsNotOneElementOfTheListsType) {
  const Views x{ones()};
  EXPECT_TRUE(refuses("ForeachMulScalar", {x, ones(), x}, kInvalid, {"scalar", "[4, 2]", "one element"}));
  EXPECT_TRUE(refuses("ForeachMulScalar", {x, ones(ACL_INT32, {1}), x}, kInvalid, {"scalar", "INT32"}));
}

TEST(Refusal, NamesBothMissingBounds) {
  for (const char* name : {"Clamp", "ClampTensor"}) {
    EXPECT_TRUE(refuses(name, {ones(), nullptr, nullptr, ones()}, kNull, {"clipValueMin", "clipValueMax"}));
  }
}

TEST(Refusal, NamesAMaskThatIsNoCondition) {
  EXPECT_TRUE(refuses("SWhere", {ones(), ones(), ones(), ones()}, kInvalid, {"condition", "FLOAT", "BOOL"}));
  EXPECT_TRUE(refuses("InplaceMaskedFillScalar", {ones(), ones(ACL_UINT8), Scalar{1}}, kInvalid, {"mask", "UINT8"}));
}

TEST(Refusal, NamesAnUnknownMode) {
  const Views x{ones()};
  EXPECT_TRUE(refuses("GeluV2", {ones(), int64_t{2}, ones()}, kInvalid, {"approximate", "2"}));
  for (const int mode : {0, 8}) {
    EXPECT_TRUE(refuses("ForeachRoundOffNumberV2", {x, Scalar{mode, ACL_INT64}, x}, kInvalid,
                        {"roundMode", std::to_string(mode)}));
  }
}

TEST(Refusal, NamesACastToAnotherTypeThanTheOutputs) {
  EXPECT_TRUE(refuses("Cast", {ones(), int64_t{ACL_INT8}, ones()}, kInvalid, {"out", "FLOAT", "INT8"}));
  EXPECT_TRUE(refuses("Cast", {ones(), int64_t{5}, ones()}, kInvalid, {"dtype", "5"}));
}

enum class Support : uint8_t { kNo, kNoBFloat16, kYes };

struct ChipRow {
  const char* soc;
  Support division, muls, add_list, foreach, siblings;
};

void expect_support(const char* soc, const char* name, Support support) {
  SCOPED_TRACE(soc);
  Random random;
  const Operator& op = find_operator(name);
  for (const aclDataType type : {ACL_FLOAT, ACL_BF16}) {
    const Arguments arguments = make_arguments(op, type, {{5}}, Layout::kDense, random);
    const bool works = support == Support::kYes || (support == Support::kNoBFloat16 && type == ACL_FLOAT);
    EXPECT_TRUE(works ? computes(op, arguments) : refuses(name, arguments, kInvalid, {soc}));
  }
}

TEST(Chips, HaveTheOperatorsAndTypesOfTheirTables) {
  using enum Support;
  for (const ChipRow& chip :
       {ChipRow{"Ascend910B3", kYes, kYes, kYes, kYes, kYes}, ChipRow{"Ascend910_9391", kYes, kYes, kYes, kYes, kYes},
        ChipRow{"Ascend910A", kNoBFloat16, kNoBFloat16, kNo, kNo, kNoBFloat16},
        ChipRow{"Ascend310P3", kNo, kNoBFloat16, kNo, kNo, kNoBFloat16},
        ChipRow{"Ascend310B1", kNo, kNo, kNo, kNo, kNoBFloat16}, ChipRow{"Ascend950PR", kYes, kYes, kNo, kYes, kYes}}) {
    const ScopedSettings settings{{"FOOTHILL_SOC", chip.soc}};
    // The inputs have NaN among them. tests/oracle has saturation.
    ASSERT_EQ(aclrtSetDeviceSatMode(ACL_RT_OVERFLOW_MODE_INFNAN), ACL_SUCCESS);
    for (const char* name : {"Addcdiv", "InplaceAddcdiv", "Divs", "InplaceDivs"})
      expect_support(chip.soc, name, chip.division);
    for (const char* name : {"Muls", "InplaceMuls"}) expect_support(chip.soc, name, chip.muls);
    for (const char* name : {"ForeachSqrt", "ForeachExp"}) expect_support(chip.soc, name, chip.foreach);
    expect_support(chip.soc, "ForeachAddListV2", chip.add_list);
    expect_support(chip.soc, "Add", chip.siblings);
  }
}

TEST(Chips, WithoutBFloat16TakeItOnlyAsADivisor) {
  const ScopedSettings settings{{"FOOTHILL_SOC", "Ascend910A"}};
  const Arguments arguments{ones(), Scalar{2, ACL_BF16}, ones()};
  EXPECT_TRUE(computes(find_operator("Divs"), arguments));
  EXPECT_TRUE(refuses("Muls", arguments, kInvalid, {"other", "BFLOAT16"}));
}

TEST(Chips, Ascend950TakesFiftyRootsAtMost) {
  const ScopedSettings settings{{"FOOTHILL_SOC", "Ascend950PR"}};
  const Views fifty(50, ones());
  const Views more(51, ones());
  EXPECT_EQ(call(PHASES(ForeachSqrt), fifty, fifty), ACLNN_SUCCESS);
  EXPECT_TRUE(refuses("ForeachSqrt", {more, more}, kTiling, {"x", "51", "50"}));
}

TEST(Chips, Ascend950TakesNoLargerOutputForARoot) {
  const ScopedSettings settings{{"FOOTHILL_SOC", "Ascend950PR"}};
  EXPECT_TRUE(refuses("ForeachSqrt", {Views{ones()}, Views{ones(ACL_FLOAT, {9})}}, kTiling, {"out[0]", "[9]"}));
}

}  // namespace
}  // namespace foothill::test

// The probe's calls, and its judgement of values, without any library.
#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "probe/agreement.h"
#include "probe/reference.h"

namespace foothill::probe {
namespace {

using testing::HasSubstr;

// Else a card might refuse the call for another reason than its type, and its profile would then refuse the type.
TEST(ProbeCalls, EachOperatorRunsInEveryTypeThatItComputes) {
  for (const ops::Operator& op : ops::catalog()) {
    if (op.communicates()) continue;
    for (const DType type : listed_types(op, op.parameters[op.subject]).members()) {
      if (type == DType::kInt4) continue;
      const Call call = call_of(op, type);
      EXPECT_TRUE(computed(call)) << op.name << " in " << name_of(type) << ": "
                                  << answer_to(call, card_that_runs(call)).message;
    }
  }
}

TEST(ProbeCalls, TheSubjectHasTheTypeThatIsTried) {
  for (const ops::Operator& op : ops::catalog()) {
    if (op.communicates()) continue;
    for (const DType type : {DType::kBool, DType::kUInt64, DType::kComplex128}) {
      const Call call = call_of(op, type);
      ASSERT_FALSE(call.arguments[op.subject].tensors.empty()) << op.name;
      for (const Array& array : call.arguments[op.subject].tensors) EXPECT_EQ(array.type, type) << op.name;
    }
  }
}

// In FLOAT16 if it can be, which every chip has and which overflows first.
Call plainest_call(const ops::Operator& op) {
  const TypeSet types = listed_types(op, op.parameters[op.subject]);
  return call_of(op, types.has(DType::kFloat16) ? DType::kFloat16 : types.without(DType::kInt4).members().back());
}

TEST(ProbeCalls, AreWithinEveryChipsLimits) {
  for (const ops::Operator& op : ops::catalog()) {
    if (op.communicates()) continue;
    const Call call = plainest_call(op);
    for (Soc soc = card_that_runs(call); const Chip chip : kChips) {
      // Its only scale is BFLOAT16, and the older chips have neither that nor the operator.
      if (op.name == "QuantMatmulReduceSumWeightNz" && kOlderChips.has(chip)) continue;
      soc.chip = chip;
      const Answer answer = answer_to(call, soc);
      EXPECT_TRUE(answer.code == 0 && answer.portable) << op.name << " on " << name_of(chip) << ": " << answer.message;
    }
  }
}

// A card may be set to saturate, and a NaN would agree with any other NaN.
TEST(ProbeCalls, GiveFiniteValues) {
  for (const ops::Operator& op : ops::catalog()) {
    if (op.communicates()) continue;
    const Call call = plainest_call(op);
    const Call result = computed(call).value_or(Call{});
    for (size_t p = 0; p < result.arguments.size(); ++p) {
      if (!op.parameters[p].written || !recipe_of(op, call.type).ingredients[p].compared) continue;
      for (const Array& array : result.arguments[p].tensors) {
        bool finite = true;
        for (int64_t i = 0; i < array.count(); ++i) finite &= std::isfinite(array.at(i, DType::kDouble).as<double>());
        EXPECT_TRUE(finite) << op.name << " " << op.parameters[p].name;
      }
    }
  }
}

// What a card would give for Neg, if it made the largest element `factor` times too large.
template <class T>
Agreement negated_with_error(DType type, double factor) {
  const Call call = call_of(*find_operator("Neg"), type);
  const std::string& input = call.arguments[0].tensors[0].bytes;
  std::vector<T> numbers(input.size() / sizeof(T));
  std::memcpy(numbers.data(), input.data(), input.size());
  for (T& number : numbers) number = -number;
  *std::ranges::max_element(numbers) = static_cast<T>(static_cast<double>(std::ranges::max(numbers)) * factor);
  return agreement_of(call, {{std::string(reinterpret_cast<const char*>(numbers.data()), input.size())}});
}

TEST(ProbeValues, RoundingAgreesAndMoreDoesNot) {
  EXPECT_EQ(negated_with_error<float>(DType::kFloat, 1.00001).values, Values::kAgree);
  EXPECT_EQ(negated_with_error<float>(DType::kFloat, 1.001).values, Values::kDiffer);
  EXPECT_EQ(negated_with_error<float>(DType::kFloat, NAN).values, Values::kDiffer);
  EXPECT_EQ(negated_with_error<int32_t>(DType::kInt32, 1).values, Values::kAgree);
  EXPECT_THAT(negated_with_error<int32_t>(DType::kInt32, 1.125).message,
              testing::AllOf(HasSubstr("1 of 64 values differ, by up to 1 in"), HasSubstr("9 where Foothill has 8")));
}

TEST(ProbeValues, AnOutputThatWasNotWrittenDiffersUnlessItIsRandom) {
  const auto untouched = [](const char* name) {
    const Call call = call_of(*find_operator(name), DType::kFloat);
    return agreement_of(call, {{call.arguments.back().tensors[0].bytes}}).values;
  };
  EXPECT_EQ(untouched("Eye"), Values::kDiffer);
  EXPECT_EQ(untouched("Randperm"), Values::kUnchecked);
}

}  // namespace
}  // namespace foothill::probe

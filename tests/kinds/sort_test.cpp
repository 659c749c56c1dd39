#include <gtest/gtest.h>

#include "kinds/compare.h"

namespace foothill::test {
namespace {

TEST(Sort, GivesTheInterpretersPositionsWithTiesZerosAndNans) {
  for_random_rounds(150, [](Dice& dice) {
    const auto type = static_cast<DType>(dice.between(0, static_cast<int64_t>(DType::kDouble)));
    const bool wild = dice.one_in(2);
    Sample sample;
    const int64_t length = dice.size(dice.one_in(8) ? 20000 : 300);
    sample.extents = {length, dice.size(std::max<int64_t>(1000 / length, 2)), dice.size(3)};
    sample.add_somehow(dice, type, {0, 1, 2}, [&] { return dice.value(type, wild); });
    sample.add_somehow(dice, DType::kInt64, {0, 1, 2}, [] { return Value::of(int64_t{-1}); });
    sample.arguments = {Value::of(dice.one_in(2)),
                        Value::of(dice.one_in(2) ? length : dice.between(1, length / 8 + 1))};
    sample.set_program(Kind::kSort, {sort::kPositions}, {DType::kBool, DType::kInt64});
    expect_as_interpreted(sample);
  });
}

TEST(Sort, MergesLongRows) {
  for_random_rounds(2, [](Dice& dice) {
    Sample sample;
    sample.extents = {dice.between(4100, 9000), 3};
    sample.add_somehow(dice, DType::kFloat16, {0, 1}, [&] { return dice.value(DType::kFloat16, true); });
    sample.add_somehow(dice, DType::kInt64, {0, 1}, [] { return Value::of(int64_t{-1}); });
    sample.arguments = {Value::of(dice.one_in(2)), Value::of(sample.extents[0])};
    sample.set_program(Kind::kSort, {sort::kPositions}, {DType::kBool, DType::kInt64});
    expect_as_interpreted(sample);
  });
}

}  // namespace
}  // namespace foothill::test

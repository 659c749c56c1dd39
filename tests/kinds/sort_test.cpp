#include <gtest/gtest.h>

#include "kinds/compare.h"

namespace foothill::test {
namespace {

struct SortShape {
  Sizes extents;  // of the keys
  int64_t kept;
  bool skips = false;
};

Sample sort_of(Dice& dice, const SortShape& shape, DType type, const Sample::Draw& key) {
  Sample sample;
  sample.extents = shape.extents;
  sample.extents.push_back(shape.kept);
  sample.indexed_rank = 1;
  const auto with_rows = [&](std::vector<size_t> dims) {
    for (size_t d = sort::kFirstRow; d < shape.extents.size(); ++d) dims.push_back(d);
    return dims;
  };
  sample.add_somehow(dice, type, with_rows({sort::kAlong}), key);
  sample.add_somehow(dice, DType::kInt64, with_rows({shape.extents.size()}), [] { return Value::of(int64_t{-1}); });
  const auto any_rank = [&] { return Value::of(dice.between(0, shape.extents[0] - 1)); };
  shape.skips ? sample.add_somehow(dice, DType::kInt64, with_rows({}), any_rank) : sample.add_absent();
  sample.arguments = {Value::of(dice.one_in(2))};
  sample.set_program(Kind::kSort, {sort::kPositions}, {DType::kBool});
  return sample;
}

TEST(Sort, GivesTheInterpretersPositionsWithTiesZerosAndNans) {
  for_random_rounds(150, [](Dice& dice) {
    const auto type = static_cast<DType>(dice.between(0, static_cast<int64_t>(DType::kDouble)));
    const bool wild = dice.one_in(2);
    const int64_t length = dice.size(dice.one_in(8) ? 20000 : 300);
    const bool skips = dice.one_in(4);
    const int64_t kept = dice.one_in(2) ? length : dice.between(1, length / 8 + 1);
    const Sizes extents{length, dice.size(std::max<int64_t>(1000 / length, 2)), dice.size(3)};
    expect_as_interpreted(
        sort_of(dice, {extents, skips ? 1 : kept, skips}, type, [&] { return dice.value(type, wild); }));
  });
}

TEST(Sort, MergesLongRows) {
  for_random_rounds(2, [](Dice& dice) {
    const int64_t length = dice.between(4100, 9000);
    expect_as_interpreted(
        sort_of(dice, {{length, 3}, length}, DType::kFloat16, [&] { return dice.value(DType::kFloat16, true); }));
  });
}

// Keys that only rise, only fall or are nearly all equal leave a back end the most candidates.
TEST(Sort, KeepsAFewOrOneOfALongRow) {
  std::seed_seq seeds{1};
  Dice dice(seeds);
  double drift = 0;
  const std::array<Sample::Draw, 4> keys{[&] { return dice.value(DType::kFloat, true); },
                                         [&] { return value_of(++drift, DType::kFloat); },
                                         [&] { return value_of(--drift, DType::kFloat); },
                                         [&] { return value_of(dice.one_in(99) ? 2 : 1, DType::kFloat); }};
  for (const Sample::Draw& key : keys) {
    for (const SortShape& shape : {SortShape{{34'000, 1}, 5}, {{9000, 3}, 300}, {{20'000, 2}, 1, true}})
      expect_as_interpreted(sort_of(dice, shape, DType::kFloat, key));
  }
}

}  // namespace
}  // namespace foothill::test

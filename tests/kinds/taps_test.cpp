// Products with taps, in the shapes that convolutions and their gradients give them.
#include <gtest/gtest.h>

#include "kinds/compare.h"

namespace foothill::test {
namespace {

struct TapShape {
  int64_t most_rows;
  int64_t most_columns;
  int64_t longest_tap;
};

// The numbers are multiples of 1/2, whose sums are exact in any order. The windows overlap, or leave gaps.
Sample product_with_taps(Dice& dice, const TapShape& shape) {
  using namespace contract;
  constexpr size_t kLine = kFirstBatch;
  constexpr size_t kImage = kLine + 1;
  constexpr size_t kTap = kImage + 1;
  int64_t room = 600'000;
  const auto draw_size = [&](int64_t most) {
    const int64_t size = dice.size(std::clamp<int64_t>(room, 1, most));
    room /= size;
    return size;
  };
  Sample sample;
  sample.extents.assign(kTap + kTapDims, 1);
  sample.indexed_rank = kTapDims;
  for (const auto& [dim, most] : std::vector<std::pair<size_t, int64_t>>{{kRow, shape.most_rows},
                                                                         {kColumn, shape.most_columns},
                                                                         {kTap, shape.longest_tap},
                                                                         {kTap + 1, shape.longest_tap},
                                                                         {kLine, 20},
                                                                         {kDepth, dice.one_in(2) ? 1 : 70},
                                                                         {kImage, 3},
                                                                         {kTap + 2, 3}})
    sample.extents[dim] = draw_size(most);

  const auto any_type = [&] { return dice.pick({DType::kFloat, DType::kFloat16, DType::kBFloat16}); };
  const auto halves = [&](DType type) {
    return [&, type] { return value_of(static_cast<double>(dice.between(-2, 2)) / 2, type); };
  };
  const DType type = any_type();
  std::vector<size_t> left{kTap, kTap + 1, kTap + 2, kDepth, kRow};
  if (dice.one_in(2)) left.push_back(kImage);
  sample.add_somehow(dice, type, left, halves(type));

  Sizes right(sample.extents.size());
  right[kColumn] = dice.pick({1, 1, 1, 2, 3});
  right[kTap] = dice.pick({1, 1, 1, 2, 3});
  const int64_t pitch = sample.extents[kColumn] * right[kColumn] + sample.extents[kTap] * right[kTap] - 1;
  right[kLine] = pitch * dice.between(1, 2);
  right[kTap + 1] = pitch * dice.between(1, 2);
  for (const size_t dim : {kTap + 2, size_t{kDepth}, kImage}) right[dim] = dice.between(1, 5 * pitch);
  sample.add(type, right, dice.between(0, 5), halves(type));
  sample.arrays[kRight].mirrored = dice.one_in(3);

  const DType result = any_type();
  sample.add_somehow(dice, result, {kColumn, kLine, kRow, kImage}, halves(result));
  while (sample.arrays.size() < kBias) sample.add_absent();
  if (dice.one_in(2)) sample.add_dense(type, {kRow}, halves(type));
  while (sample.arrays.size() < kSlots) sample.add_absent();
  sample.arguments = {Value::of(sample.extents[kDepth])};
  sample.set_program(Kind::kContract, {kResult}, {DType::kInt64});
  return sample;
}

void expect_products_with_taps(int rounds, const TapShape& shape) {
  for_random_rounds(rounds, [&](Dice& dice) { expect_as_interpreted(product_with_taps(dice, shape), 0); });
}

TEST(Taps, OfManyFilters) { expect_products_with_taps(60, {.most_rows = 80, .most_columns = 60, .longest_tap = 5}); }

TEST(Taps, OfOneFilterForEachChannel) {
  expect_products_with_taps(80, {.most_rows = 2, .most_columns = 130, .longest_tap = 7});
}

TEST(Taps, ThatRunThroughAWholeImage) {
  for (const int64_t rows : {2, 40})
    expect_products_with_taps(30, {.most_rows = rows, .most_columns = 4, .longest_tap = 60});
}

}  // namespace
}  // namespace foothill::test

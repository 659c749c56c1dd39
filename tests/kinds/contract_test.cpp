#include <gtest/gtest.h>

#include <cmath>

#include "ir/interpreter.h"
#include "kinds/compare.h"

namespace foothill::test {
namespace {

struct ProductOptions {
  DType right = DType::kFloat;
  bool few_rows = false;
  // Small multiples of 1/4, whose sums are exact in FLOAT in any order. So a single wrong term shows.
  bool exact = false;
  bool integral = false;
  std::optional<contract::Slot> ends{};
};

// Some segments are empty, and the last may end early. Now and then one bound is bad.
void add_bounds(Sample& sample, Dice& dice, contract::Slot ends) {
  using namespace contract;
  const int64_t extent = sample.extents[ends == kRowEnds ? kRow : kDepth];
  const bool has_first_row = ends == kRowEnds && dice.one_in(3);
  Sizes bounds(sample.extents[kSegment] + 1);
  for (int64_t& bound : bounds) bound = std::clamp(dice.between(-extent / 4, extent + extent / 4), int64_t{0}, extent);
  std::ranges::sort(bounds);
  if (dice.one_in(6))
    bounds[dice.between(0, std::ssize(bounds) - 1)] = dice.pick<int64_t>({-1, 0, extent + 1, INT64_MAX, INT64_MIN});
  while (sample.arrays.size() < ends) sample.add_absent();
  sample.add_dense(DType::kInt64, {kSegment}, [&, n = 0]() mutable { return Value::of(bounds[++n]); });
  while (sample.arrays.size() < kFirstRow) sample.add_absent();
  if (has_first_row) sample.add_dense(DType::kInt64, {}, [&] { return Value::of(bounds[0]); });
}

DType any_product_type(Dice& dice) { return dice.pick({DType::kFloat, DType::kFloat16, DType::kBFloat16}); }

// Activations and weights are at most 1 in magnitude, after any scales.
Sample random_product(Dice& dice, const ProductOptions& options) {
  using namespace contract;
  const bool is_small = options.right == DType::kInt8 || options.right == DType::kInt4;
  const bool scaled = is_small && !options.integral;
  int64_t room = 400'000;
  const auto draw_size = [&](int64_t most) {
    const int64_t size = dice.size(std::clamp<int64_t>(room, 1, most));
    room /= size;
    return size;
  };
  const int64_t rows = draw_size(options.few_rows ? 9 : 600);
  const int64_t unit = scaled && !dice.one_in(4) ? kGroupUnit : 1;
  room /= unit;
  const int64_t depth = unit * draw_size((dice.one_in(8) ? 20000 : 700) / unit);
  const int64_t group_size = scaled && !dice.one_in(4) ? std::min(depth, kGroupUnit * dice.pick({1, 1, 2, 5})) : depth;
  Sample sample;
  sample.extents = {depth, (depth - 1) / group_size + 1, draw_size(400), rows};
  if (options.ends) sample.extents.push_back(dice.between(1, 5));
  for (int64_t batches = dice.pick({0, 0, 1, 2, 3}); batches > 0; --batches) sample.extents.push_back(draw_size(3));

  const auto with_batches = [&](std::vector<size_t> dims, bool broadcasts, bool by_segment = true) {
    if (options.ends && by_segment) dims.push_back(kSegment);
    for (size_t d = kFirstBatch + (options.ends ? 1 : 0); d < sample.extents.size(); ++d) {
      if (!broadcasts || dice.one_in(2)) dims.push_back(d);
    }
    return dims;
  };
  const auto add = [&](const std::vector<size_t>& dims, DType type, double largest) {
    sample.add_somehow(dice, type, dims, [&] {
      const double fraction = options.exact ? static_cast<double>(dice.between(-2, 2)) / 2 : dice.uniform(-1, 1);
      return value_of(fraction * largest, type);
    });
  };
  const auto any_byte = [&] { return Value::of(dice.between(0, 255)); };
  if (const auto left = with_batches({kDepth, kRow}, true, false); options.integral) {
    sample.add_somehow(dice, dice.pick({DType::kInt8, DType::kInt8, DType::kInt4}), left, any_byte);
  } else {
    add(left, any_product_type(dice), 1);
  }
  const bool is_across = dice.one_in(options.integral ? 2 : 4);
  const auto right =
      with_batches(is_across ? std::vector<size_t>{kColumn, kDepth} : std::vector<size_t>{kDepth, kColumn}, true,
                   options.ends != kDepthEnds);
  if (!is_small) {
    add(right, options.right, 1);
  } else if (dice.one_in(2)) {
    sample.add_dense(options.right, right, any_byte);
  } else {
    sample.add_somehow(dice, options.right, right, any_byte);
  }
  add(with_batches({kColumn, kRow}, false, options.ends != kRowEnds),
      options.integral ? DType::kInt32 : any_product_type(dice), 1);
  const auto per_group = [&] {
    return with_batches(dice.one_in(6) ? std::vector<size_t>{} : std::vector<size_t>{kGroup, kColumn}, true);
  };
  if (scaled) add(per_group(), any_product_type(dice), options.right == DType::kInt8 ? 0x1p-8 : 0x1p-4);
  if (scaled && dice.one_in(3)) add(per_group(), any_product_type(dice), 4);
  if (options.ends) add_bounds(sample, dice, *options.ends);
  if (!options.ends && !options.integral && dice.one_in(3)) {
    while (sample.arrays.size() < kBias) sample.add_absent();
    add(with_batches(dice.pick(std::vector<std::vector<size_t>>{{}, {kColumn}, {kRow}, {kColumn, kRow}}), true),
        any_product_type(dice), 1);
  }
  while (sample.arrays.size() < kSlots) sample.add_absent();
  sample.arguments = {Value::of(group_size)};
  sample.set_program(Kind::kContract, {kResult}, {DType::kInt64});
  return sample;
}

void expect_products(int rounds, std::initializer_list<DType> weights, bool few_rows) {
  for_random_rounds(rounds, [&](Dice& dice) {
    const ProductOptions options{.right = dice.pick(weights), .few_rows = few_rows, .exact = dice.one_in(2)};
    const Sample sample = random_product(dice, options);
    // Each addition errs by half a unit of a sum that grows like the root of the depth, and the errors' signs vary.
    const auto depth = static_cast<double>(sample.extents[contract::kDepth]);
    expect_as_interpreted(sample, options.exact ? 0 : depth * 0x1p-23);
  });
}

TEST(Contract, MultipliesManyRowsByFloats) {
  expect_products(120, {DType::kFloat, DType::kFloat16, DType::kBFloat16}, false);
}

TEST(Contract, MultipliesAFewRowsByFloats) {
  expect_products(200, {DType::kFloat, DType::kFloat16, DType::kBFloat16}, true);
}

TEST(Contract, MultipliesManyRowsByScaledIntegers) { expect_products(130, {DType::kInt8, DType::kInt4}, false); }

TEST(Contract, MultipliesAFewRowsByScaledIntegers) { expect_products(250, {DType::kInt8, DType::kInt4}, true); }

TEST(Contract, MultipliesIntegersExactly) {
  for_random_rounds(150, [](Dice& dice) {
    const DType right = dice.pick({DType::kInt8, DType::kInt8, DType::kInt8, DType::kInt4});
    expect_as_interpreted(random_product(dice, {.right = right, .few_rows = dice.one_in(2), .integral = true}));
  });
}

// Whole panels and ragged edges of a weight that is plain, transposed, or in the strips of FRACTAL_NZ.
TEST(Contract, MultipliesIntegersInEveryLayoutOfAWeight) {
  using namespace contract;
  constexpr int64_t kDepthOfWeight = 330;
  std::seed_seq seeds{2};
  Dice dice(seeds);
  const auto any_byte = [&] { return Value::of(dice.between(0, 255)); };
  for (const Sizes& right : {Sizes{160, 0, 1, 0}, {1, 0, kDepthOfWeight, 0}, {32, 0, 1, 0, 32 * 336}}) {
    for (const int64_t rows : {1, 7, 13}) {
      Sample sample;
      sample.extents =
          right.size() > kFirstBatch ? Sizes{kDepthOfWeight, 1, 32, rows, 5} : Sizes{kDepthOfWeight, 1, 160, rows};
      sample.add_dense(DType::kInt8, {kDepth, kRow}, any_byte);
      sample.add(DType::kInt8, right, 0, any_byte);
      Sizes result{0, 0, 1, 160, 32};
      result.resize(right.size());
      sample.add(DType::kInt32, result, 0, any_byte);
      while (sample.arrays.size() < kSlots) sample.add_absent();
      sample.arguments = {Value::of(kDepthOfWeight)};
      sample.set_program(Kind::kContract, {kResult}, {DType::kInt64});
      expect_as_interpreted(sample);
    }
  }
}

// Sums that FLOAT cannot hold, of products that saturating instructions would clip. The first passes 2^31.
TEST(Contract, WrapsASumOfIntegersAround) {
  using namespace contract;
  for (const auto& [rows, depth] : {std::pair(1, 140'001), {9, 2001}}) {
    Sample sample;
    sample.extents = {depth, 1, 2, rows};
    sample.add_dense(DType::kInt8, {kDepth, kRow}, [] { return value_of(-127, DType::kInt8); });
    sample.add_dense(DType::kInt8, {kDepth, kColumn}, [] { return value_of(127, DType::kInt8); });
    sample.add_dense(DType::kInt32, {kColumn, kRow}, [] { return Value(); });
    while (sample.arrays.size() < kSlots) sample.add_absent();
    sample.arguments = {Value::of(sample.extents[kDepth])};
    sample.set_program(Kind::kContract, {kResult}, {DType::kInt64});
    expect_as_interpreted(sample);
  }
}

TEST(Contract, MultipliesEachSegmentOfTheRowsByItsOwnWeight) {
  for_random_rounds(125, [](Dice& dice) {
    const DType right = dice.pick({DType::kFloat, DType::kBFloat16, DType::kInt8, DType::kInt8, DType::kInt4});
    const ProductOptions options{.right = right,
                                 .few_rows = dice.one_in(3),
                                 .exact = true,
                                 .integral = right == DType::kInt8 && dice.one_in(2),
                                 .ends = contract::kRowEnds};
    expect_as_interpreted(random_product(dice, options), 0);
  });
}

TEST(Contract, GivesAResultForEachSegmentOfTheDepth) {
  for_random_rounds(50, [](Dice& dice) {
    const ProductOptions options{
        .right = any_product_type(dice), .few_rows = dice.one_in(3), .exact = true, .ends = contract::kDepthEnds};
    expect_as_interpreted(random_product(dice, options), 0);
  });
}

TEST(Contract, ReportsTheFirstBadEndOfASegment) {
  using namespace contract;
  for (const Slot slot : {kRowEnds, kDepthEnds}) {
    for (const Sizes& ends : {Sizes{2, -1, 7}, {4, 2, 9}, {1, 6, 5}}) {
      Sample sample;
      sample.extents = {5, 1, 3, 5, 3};
      const auto one = [] { return value_of(1, DType::kFloat); };
      const auto dims = [](std::vector<size_t> own, bool by_segment) {
        if (by_segment) own.push_back(kSegment);
        return own;
      };
      sample.add_dense(DType::kFloat, {kDepth, kRow}, one);
      sample.add_dense(DType::kFloat, dims({kColumn, kDepth}, slot == kRowEnds), one);
      sample.add_dense(DType::kFloat, dims({kColumn, kRow}, slot == kDepthEnds), one);
      while (sample.arrays.size() < slot) sample.add_absent();
      sample.add_dense(DType::kInt64, {kSegment}, [&, n = 0]() mutable { return Value::of(ends[n++]); });
      while (sample.arrays.size() < kSlots) sample.add_absent();
      sample.arguments = {Value::of(int64_t{5})};
      sample.set_program(Kind::kContract, {kResult}, {DType::kInt64});
      Memory memory = sample.memory;
      Arena arena;
      const std::optional<Fault> fault = interpret(sample.task_on(memory, arena));
      ASSERT_TRUE(fault);
      EXPECT_EQ(fault->index, ends[0] == 4 ? -2 : ends[1]);
      expect_as_interpreted(sample);
    }
  }
}

TEST(Contract, KeepsAnInfinityOrANanToItsOwnRow) {
  for_random_rounds(60, [](Dice& dice) {
    Sample sample = random_product(dice, {.right = any_product_type(dice), .few_rows = dice.one_in(2), .exact = true});
    const Array& left = sample.arrays[contract::kLeft];
    const Value odd = value_of(dice.pick({HUGE_VAL, std::nan("")}), left.type);
    std::copy_n(odd.bytes.begin(), size_of(left.type), &sample.memory[left.block][left.offset * size_of(left.type)]);
    expect_as_interpreted(sample, 0);
  });
}

// BFLOAT16 dot products would drop the first pair's factors and the second's products, and overflow on the third's
// limbs.
TEST(Contract, IsExactForTinyAndHugeNumbers) {
  using namespace contract;
  for (const auto& [left, right] : {std::pair(0x1p-130, 0x1p100), {0x1p-70, 0x1p-70}, {0x1.ffp127, 0x1p-100}}) {
    for (const DType type : {DType::kFloat, DType::kBFloat16}) {
      Sample sample;
      sample.extents = {64, 1, 40, 40};
      sample.add_dense(DType::kFloat, {kDepth, kRow}, [x = left] { return value_of(x, DType::kFloat); });
      sample.add_dense(type, {kDepth, kColumn}, [x = right, type] { return value_of(x, type); });
      sample.add_dense(DType::kFloat, {kColumn, kRow}, [] { return Value(); });
      while (sample.arrays.size() < kSlots) sample.add_absent();
      sample.arguments = {Value::of(int64_t{64})};
      sample.set_program(Kind::kContract, {kResult}, {DType::kInt64});
      expect_as_interpreted(sample);
    }
  }
}

// Both sides are BFLOAT16 and dense in depth, as in a server's batch.
Sample thin_product(const std::array<int64_t, 3>& sizes, const std::function<double()>& left,
                    const std::function<double()>& right) {
  using namespace contract;
  const auto [rows, depth, columns] = sizes;
  Sample sample;
  sample.extents = {depth, 1, columns, rows, 2};
  sample.add_dense(DType::kBFloat16, {kDepth, kRow, kFirstBatch}, [&] { return value_of(left(), DType::kBFloat16); });
  sample.add_dense(DType::kBFloat16, {kDepth, kColumn, kFirstBatch},
                   [&] { return value_of(right(), DType::kBFloat16); });
  sample.add_dense(DType::kFloat, {kColumn, kRow, kFirstBatch}, [] { return Value(); });
  while (sample.arrays.size() < kSlots) sample.add_absent();
  sample.arguments = {Value::of(depth)};
  sample.set_program(Kind::kContract, {kResult}, {DType::kInt64});
  return sample;
}

TEST(Contract, MultipliesUpTo32RowsOfBFloat16) {
  for_random_rounds(20, [](Dice& dice) {
    const auto draw = [&] { return static_cast<double>(dice.between(-8, 8)) / 4; };
    const int64_t steps = dice.one_in(5) ? dice.between(33, 40) : dice.between(1, 4);
    Sample sample = thin_product({dice.between(8, 33), 32 * steps, dice.between(15, 140)}, draw, draw);
    expect_as_interpreted(sample, 0);
  });
}

TEST(Contract, KeepsOneSubnormalAmongUpTo32RowsOfBFloat16) {
  for_random_rounds(20, [](Dice& dice) {
    const std::array<int64_t, 3> sizes{dice.between(9, 32), 64, dice.between(16, 40)};
    const bool in_left = dice.one_in(2);
    int64_t before = dice.between(0, 2 * 64 * sizes[in_left ? 0 : 2] - 1);
    const std::function<double()> lone = [&] { return before-- == 0 ? -0x1p-130 : 0; };
    const std::function<double()> large = [] { return 0x1p60; };
    Sample sample = thin_product(sizes, in_left ? lone : large, in_left ? large : lone);
    expect_as_interpreted(sample, 0);
  });
}

// As clients lay them out: whole vectors, transposed or not, and with the heads of a group sharing a weight.
TEST(Contract, MultipliesDenseBatchesInEveryOrder) {
  using namespace contract;
  std::seed_seq seeds{1};
  Dice dice(seeds);
  for (const DType right : {DType::kBFloat16, DType::kInt4}) {
    for (int turns = 0; turns < 16; ++turns) {
      Sample sample;
      sample.extents = {96, right == DType::kInt4 ? 3 : 1, 19, turns < 8 ? 70 : 5, 2, 3};
      const auto add = [&](DType type, std::vector<size_t> dims, bool turned) {
        if (turned) std::swap(dims[0], dims[1]);
        sample.add_dense(type, dims, [&] {
          return type == DType::kInt4 ? Value::of(dice.between(0, 255))
                                      : value_of(static_cast<double>(dice.between(-2, 2)) / 2, type);
        });
      };
      add(DType::kBFloat16, {kDepth, kRow, kFirstBatch, kFirstBatch + 1}, (turns & 1) != 0);
      add(right, {kDepth, kColumn, kFirstBatch + 1}, (turns & 2) != 0);
      add(DType::kFloat, {kColumn, kRow, kFirstBatch, kFirstBatch + 1}, (turns & 4) != 0);
      if (right == DType::kInt4) add(DType::kFloat16, {kGroup, kColumn}, false);
      while (sample.arrays.size() < kBias) sample.add_absent();
      if (turns % 3 != 0) add(DType::kFloat, {turns % 3 == 1 ? kColumn : kRow}, false);
      while (sample.arrays.size() < kSlots) sample.add_absent();
      sample.arguments = {Value::of(96 / sample.extents[kGroup])};
      sample.set_program(Kind::kContract, {kResult}, {DType::kInt64});
      expect_as_interpreted(sample, 0);
    }
  }
}

TEST(Wave, RunsProductsSideBySide) {
  for_random_rounds(20, [](Dice& dice) {
    std::vector<Sample> wave(dice.between(2, 4));
    for (Sample& sample : wave) {
      const DType right = dice.pick({DType::kFloat16, DType::kInt8, DType::kInt4});
      sample = random_product(dice, {.right = right, .few_rows = !dice.one_in(4), .exact = true});
    }
    expect_as_interpreted(wave, 0);
  });
}

}  // namespace
}  // namespace foothill::test

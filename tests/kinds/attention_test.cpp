#include <gtest/gtest.h>

#include <cmath>

#include "kinds/compare.h"

namespace foothill::test {
namespace {

constexpr int64_t kNoLimit = INT32_MAX;
// Values are at most 1 and scores a few tens, which FLOAT holds to about this.
constexpr double kAttentionTolerance = 1e-5;

struct AttentionOptions {
  int64_t most_queries = 1;
  bool hides_keys = false;
  // A few keys and values are infinite or NaN, which may reach only the queries that see them.
  bool poisoned = false;
};

// Long runs of one answer, as in the masks of a cache.
auto in_runs(Dice& dice) {
  return [&dice, hidden = dice.one_in(2), length = dice.pick({2, 30, 400})]() mutable {
    return hidden ^= dice.one_in(length);
  };
}

Sample random_attention(Dice& dice, const AttentionOptions& options) {
  using namespace attention;
  int64_t room = 8000;
  const auto draw_size = [&](int64_t most) {
    const int64_t size = dice.size(std::clamp<int64_t>(room, 1, most));
    room /= size;
    return size;
  };
  Sample sample;
  const int64_t depth = dice.size(80);
  const int64_t queries = draw_size(options.most_queries);
  sample.extents = {depth,       dice.one_in(2) ? depth : dice.size(80), draw_size(700),
                    queries,     draw_size(dice.one_in(10) ? 120 : 5),   draw_size(3),
                    draw_size(2)};

  const auto any_type = [&] { return dice.pick({DType::kFloat, DType::kFloat16, DType::kFloat16, DType::kBFloat16}); };
  const auto add = [&](DType type, const std::vector<size_t>& dims, const std::function<double()>& draw) {
    sample.add_somehow(dice, type, dims, [&] { return value_of(draw(), type); });
  };
  const auto moderate = [&] { return dice.uniform(-1, 1); };
  const auto sometimes = [&](double odd) {
    return [&, odd] { return options.poisoned && dice.one_in(4000) ? odd : moderate(); };
  };
  const auto pairs = [&] {
    std::vector<size_t> dims{kKeyRow};
    for (const Dim dim : {kQueryRow, kMember, kGroup, kBatch}) {
      if (dice.one_in(2)) dims.push_back(dim);
    }
    return dims;
  };
  add(any_type(), {kDepth, kMember, kGroup, kQueryRow, kBatch}, moderate);
  add(any_type(), {kDepth, kGroup, kKeyRow, kBatch}, sometimes(std::nan("")));
  add(any_type(), {kValueDepth, kGroup, kKeyRow, kBatch}, sometimes(dice.pick({HUGE_VAL, std::nan("")})));
  add(any_type(), {kValueDepth, kMember, kGroup, kQueryRow, kBatch}, moderate);
  auto is_hidden = in_runs(dice);
  if (dice.one_in(3)) {
    sample.add_absent();
  } else {
    add(any_type(), pairs(), [&] { return options.hides_keys && is_hidden() ? -HUGE_VAL : 4 * moderate(); });
  }
  if (options.hides_keys && dice.one_in(2)) {
    add(dice.pick({DType::kBool, DType::kInt8, DType::kUInt8}), pairs(), [&] { return is_hidden() ? 3 : 0; });
  } else {
    sample.add_absent();
  }
  std::vector<size_t> outputs{kResult};
  const bool with_statistics = dice.one_in(2);
  for (const Slot slot : {kLargest, kTotal}) {
    if (with_statistics) {
      add(DType::kFloat, {kQueryRow, kMember, kGroup, kBatch}, moderate);
      outputs.push_back(slot);
    } else {
      sample.add_absent();
    }
  }
  while (sample.arrays.size() < kSlots) sample.add_absent();

  const auto limit = [&] { return options.hides_keys && dice.one_in(2) ? dice.size(300) - 10 : kNoLimit; };
  const double scale = dice.pick({1.0, 4.0, -1.0}) / std::sqrt(static_cast<double>(depth));
  sample.arguments = {value_of(scale, DType::kFloat), Value::of(-limit()), Value::of(limit())};
  sample.set_program(Kind::kAttention, outputs, {DType::kFloat, DType::kInt64, DType::kInt64});
  return sample;
}

void expect_attention(int rounds, const AttentionOptions& options) {
  for_random_rounds(rounds,
                    [&](Dice& dice) { expect_as_interpreted(random_attention(dice, options), kAttentionTolerance); });
}

TEST(Attention, AttendsToEveryKey) { expect_attention(60, {.most_queries = 200}); }

TEST(Attention, IsCausalForDenseHeadsWithLongValues) {
  using namespace attention;
  std::seed_seq seeds{1};
  Dice dice(seeds);
  for (const int64_t queries : {1, 70}) {
    constexpr int64_t kKeys = 300;
    Sample sample;
    sample.extents = {16, 136, kKeys, queries, 2, 1, 1};
    const auto draw = [&] { return value_of(dice.uniform(-1, 1), DType::kFloat16); };
    sample.add_dense(DType::kFloat16, {kDepth, kMember, kQueryRow}, draw);
    sample.add_dense(DType::kFloat16, {kDepth, kKeyRow}, draw);
    sample.add_dense(DType::kFloat16, {kValueDepth, kKeyRow}, draw);
    sample.add_dense(DType::kFloat16, {kValueDepth, kMember, kQueryRow}, draw);
    while (sample.arrays.size() < kSlots) sample.add_absent();
    sample.arguments = {Value::of(0.25F), Value::of(-kNoLimit), Value::of(kKeys - queries)};
    sample.set_program(Kind::kAttention, {kResult}, {DType::kFloat, DType::kInt64, DType::kInt64});
    expect_as_interpreted(sample, kAttentionTolerance);
  }
}

TEST(Attention, HidesKeysFromAFewQueriesByBiasMaskAndBand) {
  expect_attention(200, {.most_queries = 3, .hides_keys = true});
}

TEST(Attention, HidesKeysFromManyQueriesByBiasMaskAndBand) {
  expect_attention(150, {.most_queries = 200, .hides_keys = true});
}

TEST(Attention, TakesNothingFromAHiddenKeyOrValue) {
  expect_attention(100, {.most_queries = 3, .hides_keys = true, .poisoned = true});
  expect_attention(80, {.most_queries = 100, .hides_keys = true, .poisoned = true});
}

}  // namespace
}  // namespace foothill::test

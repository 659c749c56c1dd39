// Attention with sequences, pages, further parts of the scores, and integer caches.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "ir/interpreter.h"
#include "kinds/compare.h"

namespace foothill::test {
namespace {

constexpr double kSequenceTolerance = 1e-5;

struct SequenceOptions {
  int64_t most_queries = 1;  // of a sequence, on average
  bool paged = false;
  bool has_parts = false;
  bool has_integers = false;
  bool has_bad_pages = false;
};

class RandomSequences {
 public:
  RandomSequences(Dice& dice, const SequenceOptions& options) : dice_(dice), options_(options) {
    using namespace attention;
    choose_extents();
    const std::vector<size_t> heads{kQueryRow, kMember, kGroup, kBatch};
    add_reals(along(kDepth, heads));
    add_cache(kDepth);
    add_cache(kValueDepth);
    add_reals(along(kValueDepth, heads));
    add_if(dice.one_in(3), [&] { add_reals(pairs()); });
    add_if(dice.one_in(3), [&] { add(DType::kBool, pairs(), [&] { return dice.one_in(4); }); });
    for (int statistic = 0; statistic < 2; ++statistic) add(DType::kFloat, heads, [] { return 7; });
    add_if(options.has_parts, [&] { add_reals(along(kPartDepth, heads)); });
    add_if(options.has_parts, [&] { add_reals(along(kPartDepth, cache_rows())); });
    for (const Dim depth : {kDepth, kValueDepth}) {
      const std::vector<size_t> dims =
          dice.pick({std::vector<size_t>{depth, kGroup}, cache_rows(), std::vector<size_t>{kKeyRow, kBatch}});
      add_if(options.has_integers, [&] { add(DType::kFloat, dims, [&] { return dice.uniform(-0.1, 0.1); }); });
      add_if(options.has_integers && dice.one_in(2), [&] { add_reals(dims); });
    }
    add_bounds();
    add_if(options.paged, [&] { add_table(); });
    sample.arguments = {value_of(1 / std::sqrt(static_cast<double>(size(kDepth))), DType::kFloat), {}, {}};
    sample.set_program(Kind::kAttention, {kResult, kLargest, kTotal}, {DType::kFloat, DType::kInt64, DType::kInt64});
  }

  Sample sample;

 private:
  int64_t& size(attention::Dim dim) { return sample.extents[dim]; }
  static std::vector<size_t> along(size_t first, std::vector<size_t> others) {
    others.insert(others.begin(), first);
    return others;
  }

  void choose_extents() {
    using namespace attention;
    sample.extents.assign(kAllDims, 1);
    sample.indexed_rank = kAllDims - kDims;
    for (const Dim dim : {kDepth, kValueDepth, kPartDepth}) size(dim) = dice_.size(40);
    for (const Dim dim : {kGroup, kBatch}) size(dim) = dice_.size(2);
    size(kMember) = dice_.size(4);
    size(kSequence) = dice_.size(5);
    size(kBound) = kBounds;
    size(kQueryRow) = size(kOwnQuery) = size(kSequence) * dice_.size(options_.most_queries);
    size(kPageRow) = dice_.pick({1, 7, 16, 48, 160});
    size(kPage) = dice_.size(6);
    size(kKeyRow) = size(kOwnKey) = dice_.size(options_.most_queries > 8 ? 150 : 400);
    size(kTableColumn) = (size(kKeyRow) - 1) / size(kPageRow) + dice_.between(1, 2);
  }

  std::vector<size_t> cache_rows() const {
    using namespace attention;
    return options_.paged ? std::vector<size_t>{kGroup, kPageRow, kPage} : std::vector<size_t>{kGroup, kKeyRow, kBatch};
  }
  std::vector<size_t> pairs() {
    using namespace attention;
    return dice_.one_in(2) ? std::vector<size_t>{kOwnKey, kOwnQuery} : std::vector<size_t>{kKeyRow, kQueryRow, kMember};
  }

  void add(DType type, const std::vector<size_t>& dims, const std::function<double()>& draw) {
    sample.add_somehow(dice_, type, dims, [&] { return value_of(draw(), type); });
  }
  void add_if(bool is_present, const std::function<void()>& add_it) {
    if (is_present) return add_it();
    sample.add_absent();
  }
  void add_reals(const std::vector<size_t>& dims) {
    add(dice_.pick({DType::kFloat, DType::kFloat16, DType::kBFloat16}), dims, [&] { return dice_.uniform(-1, 1); });
  }
  void add_cache(attention::Dim depth) {
    const std::vector<size_t> dims = along(depth, cache_rows());
    if (!options_.has_integers) return add_reals(dims);
    if (dice_.one_in(2)) return add(DType::kInt8, dims, [&] { return dice_.between(-9, 9); });
    sample.add_somehow(dice_, DType::kInt4, dims,
                       [&] { return Value::of(static_cast<uint8_t>(dice_.between(0, 255))); });
  }

  void add_bounds() {
    using namespace attention;
    Sizes bounds;
    for (int64_t batch = 0; batch < size(kBatch); ++batch) {
      Sizes starts{size(kQueryRow)};
      for (int64_t s = 0; s < size(kSequence); ++s)
        starts.push_back(s == 0 && dice_.one_in(2) ? 0 : dice_.between(0, size(kQueryRow)));
      std::ranges::sort(starts);
      for (int64_t s = 0; s < size(kSequence); ++s) {
        const int64_t room = starts[s + 1] - starts[s];
        const int64_t keys = dice_.one_in(6) ? 0 : dice_.between(1, size(kKeyRow));
        const int64_t low = dice_.one_in(2) ? -INT32_MAX : dice_.between(-40, keys);
        const int64_t high = dice_.pick({int64_t{INT32_MAX}, keys - room, dice_.between(-10, keys)});
        bounds.insert(bounds.end(), {starts[s], dice_.one_in(4) ? dice_.between(0, room) : room,
                                     dice_.one_in(2) ? 0 : dice_.between(0, size(kKeyRow) - keys), keys, low, high,
                                     dice_.one_in(3) ? dice_.between(0, keys) : 0});
      }
    }
    auto next = bounds.begin();
    sample.add_dense(DType::kInt64, {kBound, kSequence, kBatch}, [&] { return Value::of(*next++); });
  }

  void add_table() {
    using namespace attention;
    add(DType::kInt32, {kTableColumn, kSequence, kBatch}, [&] {
      return options_.has_bad_pages && dice_.one_in(8) ? dice_.pick({int64_t{-1}, size(kPage), int64_t{1} << 30})
                                                       : dice_.between(0, size(kPage) - 1);
    });
  }

  Dice& dice_;
  SequenceOptions options_;
};

void expect_sequences(int rounds, const SequenceOptions& options) {
  for_random_rounds(
      rounds, [&](Dice& dice) { expect_as_interpreted(RandomSequences(dice, options).sample, kSequenceTolerance); });
}

TEST(AttentionSequences, KeepToTheirOwnQueriesKeysAndBands) {
  expect_sequences(40, {.most_queries = 2});
  expect_sequences(20, {.most_queries = 40});
}

TEST(AttentionSequences, ReadPagesWhereTheyLie) {
  expect_sequences(40, {.most_queries = 2, .paged = true});
  expect_sequences(20, {.most_queries = 40, .paged = true});
}

TEST(AttentionSequences, AddTheProductsOfFurtherParts) {
  expect_sequences(25, {.most_queries = 2, .paged = true, .has_parts = true});
  expect_sequences(15, {.most_queries = 40, .has_parts = true});
}

TEST(AttentionSequences, ScaleIntegerKeysAndValues) {
  expect_sequences(25, {.most_queries = 2, .paged = true, .has_integers = true});
  expect_sequences(15, {.most_queries = 20, .has_parts = true, .has_integers = true});
}

TEST(AttentionSequences, ReportTheFirstBadPageAndDoNotReadIt) {
  expect_sequences(50, {.most_queries = 12, .paged = true, .has_bad_pages = true});
}

// The interpreter itself, on a case that is worked out by hand. All scores are 0, so a result is a mean of values.
TEST(AttentionSequences, FollowTheTableAndGiveZerosWithoutKeys) {
  using namespace attention;
  Sample sample;
  sample.extents = {1, 1, 4, 2, 1, 1, 1, 1, kBounds, 2, 1, 1, 2, 3, 2};
  sample.indexed_rank = kAllDims - kDims;
  const auto add = [&](DType type, const std::vector<size_t>& dims, const std::vector<double>& numbers) {
    auto next = numbers.begin();
    sample.add_dense(type, dims, [&] { return value_of(*next++, type); });
  };
  add(DType::kFloat, {kQueryRow}, {0, 0});
  add(DType::kFloat, {kPageRow, kPage}, {1, 1, 1, 1, 1, 1});
  add(DType::kFloat, {kPageRow, kPage}, {1, 10, 100, 1000, 2, 6});
  add(DType::kFloat, {kQueryRow}, {7, 7});
  while (sample.arrays.size() < kSequences) sample.add_absent();
  add(DType::kInt64, {kBound, kSequence}, {0, 1, 0, 3, -9, 9, 0, 1, 1, 0, 0, -9, 9, 0});
  add(DType::kInt32, {kTableColumn, kSequence}, {2, 0, -1, -1});
  sample.arguments = {Value::of(1.0F), {}, {}};
  sample.set_program(Kind::kAttention, {kResult}, {DType::kFloat, DType::kInt64, DType::kInt64});

  Memory memory = sample.memory;
  Arena arena;
  EXPECT_FALSE(interpret(sample.task_on(memory, arena)).has_value());
  EXPECT_FLOAT_EQ(Value::at(memory[kResult].data(), DType::kFloat).as<float>(), (2 + 6 + 1) / 3.0F);
  EXPECT_EQ(Value::at(&memory[kResult][sizeof(float)], DType::kFloat).as<float>(), 0);
  expect_as_interpreted(sample, kSequenceTolerance);
}

}  // namespace
}  // namespace foothill::test

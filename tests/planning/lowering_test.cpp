#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "core/error.h"
#include "lower/values/math.h"
#include "lower/values/moves.h"
#include "lower/values/rows.h"
#include "planning/host_call.h"

namespace foothill::test {
namespace {

using namespace lower;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Numbers counting(int64_t count) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// The first 40 matrices of [2, 3] in `all`, each a view of its own. Element e of their sum is 4680 + 40 e.
Val sum_of_forty(const Val& all) {
  Val whole = all.at(0, 0);
  for (int64_t i = 1; i < 40; ++i) whole = whole + all.at(0, i);
  return whole;
}

TEST(Spilling, AFormulaMayHaveAnyNumberOfViews) {
  HostCall call(counting(246));
  const Val all = call.tensor(0, {40, 2, 3});
  const Val out = call.tensor(240, {2, 3});
  EXPECT_EQ(call.plan([&] { store(out, sum_of_forty(all)); }).tasks.size(), 3U);
  call.run();
  EXPECT_THAT(std::span(call.memory).last(6), ElementsAre(4680, 4720, 4760, 4800, 4840, 4880));
}

TEST(Spilling, WorksUnderAndAboveAReduction) {
  HostCall call(counting(246));
  const Val all = call.tensor(0, {40, 2, 3});
  const Val out = call.tensor(240, {2, 3});
  call.plan([&] {
    Val value = sum(sum_of_forty(all), {-1});
    for (int64_t i = 0; i < 40; ++i) value = value - all.at(0, i).slice(-1, 0, 1);
    store(out, value - sum_of_forty(all));
  });
  call.run();
  EXPECT_THAT(std::span(call.memory).last(6), ElementsAre(4800, 4760, 4720, 4920, 4880, 4840));
}

TEST(Spilling, WorksInTheIndicesAndValuesOfAScatter) {
  HostCall call(counting(246));
  const Val all = call.tensor(0, {40, 2, 3});
  const Val out = call.tensor(240, {6});
  call.plan([&] {
    const Val backwards = (4880 - sum_of_forty(all)) / 40;
    store(take(out, 0, backwards), sum_of_forty(all) + take(all.flat(), 0, backwards));
  });
  call.run();
  EXPECT_THAT(std::span(call.memory).last(6), ElementsAre(4880, 4841, 4802, 4763, 4724, 4685));
}

// Running sums, of which two cells of scratch memory hold the latest in turn.
void store_running_sums(const Val& x, const Val& out) {
  const std::array sums{scratch({}, DType::kInt64), scratch({}, DType::kInt64)};
  repeat(x.count(), 2, [&](int64_t i) {
    const Val term = stored_copy(x.at(0, i));
    store(sums[i % 2], i > 0 ? sums[1 - i % 2] + term : term);
    store(out.at(0, x.count() - 1 - i), sums[i % 2]);
  });
}

TEST(Repeats, RunEveryTurnAndPlanOnlyAFew) {
  for (const int64_t count : {1, 8, 9, 10, 11, 1000}) {
    // The second output lies on the input, which is then staged.
    for (const int64_t start : {count, int64_t{0}}) {
      HostCall call(counting(2 * count));
      const Val x = call.tensor(0, {count});
      const Val out = call.tensor(start, {count});
      EXPECT_LE(call.plan([&] { store_running_sums(x, out); }).tasks.size(), 24U);
      call.run();
      for (int64_t i = 0; i < count; ++i) ASSERT_EQ(call.memory[start + count - 1 - i], i * (i + 1) / 2) << count;
    }
  }
}

TEST(Repeats, TurnsThatDifferArePlannedOneByOne) {
  HostCall call(counting(10));
  const Val out = call.tensor(0, {10});
  call.plan([&] { repeat(10, 1, [&](int64_t i) { store(out.at(0, i), argument(Value::of(i * i), DType::kInt64)); }); });
  call.run();
  EXPECT_THAT(call.memory, ElementsAre(0, 1, 4, 9, 16, 25, 36, 49, 64, 81));
}

TEST(Repeats, TooManyAreRefusedAtOnce) {
  HostCall call(counting(1));
  const Val x = call.tensor(0, {int64_t{1} << 40});
  EXPECT_THAT([&] { call.plan([&] { store_running_sums(x, x); }); }, ThrowsMessage<Error>(HasSubstr("4194304 tasks")));
}

// Copies the first `count` numbers to as many outputs, in reverse.
const Plan& plan_reversal(HostCall& call, int64_t count, const std::function<int64_t(int64_t)>& start_of_output) {
  const Val x = call.tensor(0, {count});
  std::vector<Val> outputs;
  outputs.reserve(count);
  for (int64_t i = 0; i < count; ++i) outputs.push_back(call.tensor(start_of_output(i), {}));
  return call.plan([&] {
    for (int64_t i = 0; i < count; ++i) store(outputs[i], x.at(0, count - 1 - i));
  });
}

TEST(ManyOutputs, TakeAPlanInProportionAndMayOverlapTheInput) {
  for (const int64_t count : {16, 17, 1000}) {
    for (const int64_t start : {count, count - 1, int64_t{0}}) {
      HostCall call(counting(2 * count));
      const Plan& plan = plan_reversal(call, count, [&](int64_t i) { return start + i; });
      EXPECT_LE(plan.hazards.size() + plan.crowds.size(), static_cast<size_t>(17 * count));
      call.run();
      for (int64_t i = 0; i < count; ++i) ASSERT_EQ(call.memory[start + i], count - 1 - i) << count;
    }
  }
}

TEST(ManyOutputs, TwoThatShareMemoryAreRefused) {
  HostCall call(counting(200));
  plan_reversal(call, 100, [](int64_t i) { return 100 + (i == 90 ? 3 : i); });
  EXPECT_THAT([&] { call.run(); }, ThrowsMessage<Error>(HasSubstr("tensor[91] and tensor[4] share memory")));
}

TEST(ScratchPacking, BlocksShareBytesOnlyAtDifferentTimes) {
  std::mt19937 random(1);
  std::vector<ScratchBlock> blocks;
  blocks.reserve(500);
  constexpr int64_t kLargest = 50'000;
  for (size_t task = 0; task < 500; ++task)
    blocks.push_back({static_cast<int64_t>(5000 + random() % (kLargest - 5000)), task, task + random() % 10});
  const int64_t bytes = pack(blocks);
  EXPECT_LT(bytes, 15 * kLargest);
  for (const ScratchBlock& a : blocks) {
    ASSERT_LE(a.offset + a.bytes, bytes);
    for (const ScratchBlock& b : blocks) {
      const bool at_once = a.first_task < b.first_task && b.first_task <= a.last_task;
      ASSERT_FALSE(at_once && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes);
    }
  }
}

}  // namespace
}  // namespace foothill::test

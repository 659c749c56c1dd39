#include <gtest/gtest.h>

#include <map>

#include "core/error.h"
#include "ir/scatter_order.h"
#include "kinds/compare.h"
#include "kinds/random_code.h"

namespace foothill::test {
namespace {

TEST(Map, GivesTheInterpretersBits) {
  for_random_rounds(300, [](Dice& dice) { expect_as_interpreted(random_code(dice, Kind::kMap)); });
}

// Transposes, slices with a step, padding and fills.
TEST(Map, MovesAndRepeatsElementsOfEverySize) {
  for_random_rounds(120, [](Dice& dice) {
    using enum DType;
    const DType type = dice.pick({kUInt8, kInt16, kInt16, kInt32, kInt32, kInt64});
    const auto draw = [&] { return dice.value(type, true); };
    Sample sample;
    sample.extents = {dice.size(600), dice.size(70), dice.size(3)};
    const bool fills = dice.one_in(4);
    sample.add_somehow(dice, type, fills ? std::vector<size_t>{} : std::vector<size_t>{0, 1, 2}, draw);
    const int64_t pitch = sample.extents[0] + dice.between(0, 2);
    sample.add(type, {1, pitch, pitch * sample.extents[1]}, dice.between(0, 3), draw);
    ProgramBuilder code;
    const ValueId x = code.load(code.add_operand(type, fills ? Level::kTask : Level::kElement));
    code.store(code.add_operand(type), x);
    sample.program = code.finish();
    expect_as_interpreted(sample);
  });
}

TEST(Rows, GivesTheInterpretersBits) {
  for_random_rounds(400, [](Dice& dice) { expect_as_interpreted(random_code(dice, Kind::kRows)); });
}

TEST(Scatter, GivesTheInterpretersBits) {
  for_random_rounds(350, [](Dice& dice) { expect_as_interpreted(random_code(dice, Kind::kScatter)); });
}

// Random code has no transcendental function, since the interpreter's differ in their last bits.
TEST(Rows, ComputesASoftmaxInPlaceForRowsOfAnyLength) {
  for_random_rounds(40, [](Dice& dice) {
    using enum Primitive;
    Sample sample;
    const int64_t length = dice.size(2 * kReductionRun);
    sample.extents = {length, dice.size(2 * kReductionRun / length)};
    sample.add_somehow(dice, DType::kFloat, {0, 1}, [&] { return dice.value(DType::kFloat, false); });
    ProgramBuilder code;
    const uint16_t slot = code.add_operand(DType::kFloat);
    const ValueId x = code.load(slot);
    const ValueId power = code.apply(kExp, {code.apply(kSub, {x, code.reduce(kMax, x)})});
    code.store(slot, code.apply(kDiv, {power, code.reduce(kAdd, power)}));
    sample.program = code.finish();
    expect_as_interpreted(sample, 0x1p-21 * std::min(1.0, 16 / static_cast<double>(length)));
  });
}

TEST(Rows, KeepsTheOrderOfItsSumsWhenRowsAreColumnsInMemory) {
  for_random_rounds(40, [](Dice& dice) {
    using enum Primitive;
    Sample sample;
    const int64_t length = dice.one_in(10) ? kReductionRun + dice.size(300) : dice.size(300);
    sample.extents = {length, 31 + dice.size(std::max<int64_t>(100'000 / length, 1))};
    const auto draw = [&] { return dice.value(DType::kFloat, false); };
    sample.add_dense(DType::kFloat, {1, 0}, draw);
    sample.add_dense(DType::kFloat, {1}, draw);
    ProgramBuilder code;
    const uint16_t slot = code.add_operand(DType::kFloat);
    const ValueId rest = code.apply(kSub, {code.load(slot), code.reduce(kAdd, code.load(slot))});
    code.store(slot, rest);
    code.store(code.add_operand(DType::kFloat, Level::kRow), code.reduce(kMax, rest));
    sample.program = code.finish();
    expect_as_interpreted(sample);
  });
}

TEST(Rows, SumsEachFloatTypeInOrderAlongRowsAndAlongColumns) {
  for_random_rounds(60, [](Dice& dice) {
    const DType type = dice.pick({DType::kFloat, DType::kFloat16, DType::kBFloat16});
    Sample sample;
    const int64_t length = dice.one_in(10) ? kReductionRun + dice.size(300) : dice.between(1, 1500);
    sample.extents = {length, 31 + dice.size(std::max<int64_t>(50'000 / length, 1))};
    const auto draw = [&] { return dice.value(type, false); };
    sample.add_dense(type, dice.one_in(2) ? std::vector<size_t>{0, 1} : std::vector<size_t>{1, 0}, draw);
    sample.add_dense(DType::kFloat, {1}, [] { return Value(); });
    ProgramBuilder code;
    const ValueId terms = code.convert(code.load(code.add_operand(type)), DType::kFloat);
    code.store(code.add_operand(DType::kFloat, Level::kRow), code.reduce(Primitive::kAdd, terms));
    sample.program = code.finish();
    expect_as_interpreted(sample);
  });
}

// As a total and as a row. The terms repeat, so that they fit in little.
TEST(Rows, CombinesTheRunsOfAVeryLongSumInGroups) {
  constexpr int64_t kPeriod = 10'007;
  std::seed_seq seeds{1};
  Dice dice(seeds);
  for (const bool is_total : {true, false}) {
    Sample sample;
    sample.extents = {kPeriod, (kReductionGroup + 3 * kReductionRun) / kPeriod};
    sample.row_rank = is_total ? 1 : 2;
    sample.add_dense(DType::kFloat, {0}, [&] { return value_of(dice.uniform(0, 1), DType::kFloat); });
    sample.add_dense(DType::kFloat, {}, [] { return Value(); });
    ProgramBuilder code;
    const ValueId terms = code.load(code.add_operand(DType::kFloat));
    if (is_total) code.total(code.add_operand(DType::kFloat, Level::kTask), Primitive::kAdd, terms);
    if (!is_total) code.store(code.add_operand(DType::kFloat, Level::kRow), code.reduce(Primitive::kAdd, terms));
    sample.program = code.finish();
    expect_as_interpreted(sample);
  }
}

// A back end may compute what is the same in all rows once, and keep it while it reuses other memory.
TEST(Rows, KeepsWhatAllRowsShareFromOneRowToTheNext) {
  for_random_rounds(40, [](Dice& dice) {
    using enum Primitive;
    Sample sample;
    const int64_t length = dice.size(3000);
    sample.extents = {length, 1 + dice.size(60'000 / length)};
    const auto draw = [&] { return dice.value(DType::kBFloat16, false); };
    sample.add_dense(DType::kBFloat16, {0, 1}, draw);
    sample.add_dense(DType::kBFloat16, {0}, draw);
    sample.add_dense(DType::kInt64, {0}, [] { return Value(); });
    ProgramBuilder code;
    const uint16_t slot = code.add_operand(DType::kBFloat16);
    const ValueId x = code.convert(code.load(slot), DType::kFloat);
    const ValueId weight = code.convert(code.load(code.add_operand(DType::kBFloat16)), DType::kFloat);
    const ValueId place = code.convert(code.position(code.add_operand(DType::kInt64)), DType::kFloat);
    const ValueId rest = code.apply(kSub, {x, code.reduce(kAdd, code.apply(kMul, {x, weight}))});
    code.store(slot, code.apply(kDiv, {code.apply(kNeg, {rest}), code.apply(kAdd, {weight, place})}));
    sample.program = code.finish();
    expect_as_interpreted(sample);
  });
}

// Each way in which a back end may share out rows, with a scan or a second stage, and a value that the row replaces.
TEST(Rows, OfEveryLengthAndLayoutKeepTheirOrder) {
  for (const auto& [length, rows] :
       {std::pair<int64_t, int64_t>{3, 300}, {13, 70}, {100, 9}, {1100, 3}, {2 * kReductionRun + 5, 9}}) {
    for (const int form : {0, 1, 2, 3}) {
      using enum Primitive;
      std::seed_seq seeds{form};
      Dice dice(seeds);
      Sample sample;
      sample.extents = {length, form == 2 && length > kReductionRun ? 1 : rows};
      const auto draw = [&] { return dice.value(DType::kFloat, false); };
      sample.add_dense(DType::kFloat, form % 2 == 0 ? std::vector<size_t>{0, 1} : std::vector<size_t>{1, 0}, draw);
      sample.add_dense(DType::kFloat, {1}, draw);
      ProgramBuilder code;
      const uint16_t slot = code.add_operand(DType::kFloat);
      const uint16_t kept = code.add_operand(DType::kFloat, Level::kRow);
      const ValueId x = code.apply(kAdd, {code.load(slot), code.load(kept)});
      const ValueId rest = form < 2 ? code.apply(kSub, {x, code.reduce(kAdd, x)}) : code.scan(kAdd, x);
      code.store(slot, rest);
      if (form < 3) code.store(kept, code.reduce(kMax, rest));
      sample.program = code.finish();
      expect_as_interpreted(sample);
    }
  }
}

TEST(ScatterOrder, IsCutOnlyAlongADimensionWhoseElementsNeverMeet) {
  int cuts = 0;
  for_random_rounds(3000, [&](Dice& dice) {
    Sizes layout(6);
    for (size_t d = 0; d < 3; ++d)
      std::tie(layout[d], layout[3 + d]) = std::pair(dice.between(1, 4), dice.size(24) - 1);
    const Task task{.rank = 3, .layout = layout.data()};
    if (!lands_apart(task, 0, 0)) return;
    ++cuts;
    std::map<int64_t, int64_t> index_at;
    for (int64_t n = 0; n < task.extent_of(0, 3); ++n) {
      const int64_t index = n % task.extent(0);
      ASSERT_EQ(index_at.try_emplace(task.offset_of(0, 0, 3, n), index).first->second, index);
    }
  });
  EXPECT_GT(cuts, 100);
}

// Threads share the columns of the first target, and the batches of the second.
TEST(Scatter, AddsToTheSamePlacesInOrderWhenThreadsShareIt) {
  for_random_rounds(20, [](Dice& dice) {
    const bool batched = dice.one_in(2);
    Sample sample;
    sample.extents = {dice.between(600, 3000) / (batched ? 20 : 1), 40, batched ? 20 : 1, 3};
    sample.indexed_rank = 1;
    const auto number = [&] { return dice.value(DType::kFloat, false); };
    sample.add_dense(DType::kFloat, {0, 1, 2}, number);
    sample.add_dense(DType::kInt64, {1, 2}, [&] { return Value::of(dice.between(0, 2)); });
    sample.add_dense(DType::kFloat, {0, 3, 2}, number);
    ProgramBuilder code;
    const ValueId term = code.load(code.add_operand(DType::kFloat));
    const ValueId index = code.load(code.add_operand(DType::kInt64, Level::kRow));
    const uint16_t target = code.add_operand(DType::kFloat);
    code.accumulate(target, code.offset(target, {&index, 1}), Primitive::kAdd, term);
    sample.program = code.finish();
    expect_as_interpreted(sample);
  });
}

TEST(BadIndex, TouchesNothingAndIsTheFaultThatTheInterpreterMeetsFirst) {
  for_random_rounds(250, [](Dice& dice) {
    expect_as_interpreted(random_code(dice, dice.pick({Kind::kMap, Kind::kRows, Kind::kScatter}), true));
  });
}

TEST(BadIndex, FailsOneFinishAndLeavesLaterTasksToRun) {
  ProgramBuilder code;
  const uint16_t table = code.add_operand(DType::kInt64, Level::kTask);
  const ValueId index = code.argument(DType::kInt64);
  code.store(code.add_operand(DType::kInt64), code.gather(table, code.offset(table, {&index, 1})));
  Sample sample;
  sample.program = code.finish();
  sample.extents = {1, 3};
  sample.indexed_rank = 1;
  sample.add_dense(DType::kInt64, {1}, [] { return Value::of(int64_t{42}); });
  sample.add_dense(DType::kInt64, {0}, [] { return Value(); });

  std::vector<Sample> samples;
  for (const int64_t wanted : {3, 7, 2}) samples.emplace_back(sample).arguments = {Value::of(wanted)};
  Placed placed(any_backend(), samples);
  const std::unique_ptr<Queue> queue = any_backend().make_queue(0);
  queue->run_in_turn(placed.tasks());
  try {
    queue->finish();
    FAIL() << "there was no fault";
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), 507035);
    EXPECT_STREQ(error.what(), "the sample found the index 3, but the dimension that it indexes has size 3");
  }
  EXPECT_EQ(Value::at(placed.memories()[2][1].data(), DType::kInt64).as<int64_t>(), 42);
  EXPECT_NO_THROW(queue->finish());
}

TEST(Wave, RunsCodeOfEveryKindSideBySide) {
  for_random_rounds(30, [](Dice& dice) {
    std::vector<Sample> wave(dice.between(2, 6));
    for (Sample& sample : wave)
      sample = random_code(dice, dice.pick({Kind::kMap, Kind::kRows, Kind::kScatter}), dice.one_in(4));
    expect_as_interpreted(wave);
  });
}

}  // namespace
}  // namespace foothill::test

// The wave sorter with every kind of task. The reference interpreter runs them, so no back end takes part.
#include <gtest/gtest.h>

#include <ranges>

#include "ir/interpreter.h"
#include "ir/verify.h"
#include "schedule/fuse.h"
#include "support/random.h"

namespace foothill {
namespace {

using enum DType;

constexpr Operand kFloatIn{.type = kFloat, .read = true};
constexpr Operand kFloatOut{.type = kFloat, .written = true};
constexpr Operand kAbsent{.type = kFloat};

// Every operand is four elements, as a vector or a square.
struct Slices {
  std::array<std::array<float, 4>, 8> floats{};
  std::array<std::array<int64_t, 4>, 3> indices{};

  bool operator==(const Slices&) const = default;
};

// A task of each kind from `a` and `b` to `out`, with indices from or to `index`.
class Samples {
 public:
  static constexpr int kCount = 7;

  Task make(int which, float* out, float* a, float* b, int64_t* index) {
    switch (which) {
      case 0: return task(*mean_, 1, {4, 1, 1, 1}, {out, a, b});
      case 1: return task(*iota_, 1, {4, 1, 1}, {index, nullptr});
      case 2: return task(*gather_, 1, {4, 4, 1, 0, 0, 1, 1, 0}, {out, a, index});
      case 3: return task(*scatter_, 1, {4, 4, 0, 1, 1, 0, 1, 0}, {out, a, index});
      case 4: return task(*less_largest_, 1, {4, 1, 1}, {out, a});
      case 5: return task(*sort_, 1, {4, 4, 1, 0, 0, 1, 0, 0}, {a, index, nullptr}, {Value::of(false)});
      default: return multiply(out, a, b);
    }
  }

  Task multiply(float* out, float* left, float* right) {
    std::vector<int64_t> layout{2, 1, 2, 2, 1, 0, 0, 2, 2, 0, 1, 0, 0, 0, 1, 2};
    layout.resize(size_t{contract::kFirstBatch} * (contract::kSlots + 1));
    std::vector<void*> addresses{left, right, out};
    addresses.resize(contract::kSlots);
    return task(*contract_, contract::kFirstBatch, layout, addresses, {Value::of(int64_t{2})});
  }

  // One head of two queries and two keys, with no bias, mask or log-sum-exp.
  Task attend(float* out, float* query, float* keys) {
    std::vector<int64_t> layout{2, 2, 2, 2, 1, 1, 1};
    for (const auto& strides : {std::array{1, 0, 0, 2}, {1, 0, 2, 0}, {0, 1, 2, 0}, {0, 1, 0, 2}}) {
      layout.insert(layout.end(), strides.begin(), strides.end());
      layout.insert(layout.end(), 3, 0);
    }
    layout.resize(size_t{attention::kDims} * (attention::kSlots + 1));
    std::vector<void*> addresses{query, keys, keys, out};
    addresses.resize(attention::kSlots);
    return task(*attention_, attention::kDims, layout, addresses,
                {Value::of(1.0F), Value::of(int64_t{-2}), Value::of(int64_t{2})});
  }

 private:
  template <class Build>
  static std::unique_ptr<const Program> program(std::initializer_list<DType> operands, Build build) {
    ProgramBuilder builder;
    for (const DType type : operands) builder.add_operand(type);
    build(builder);
    return builder.finish();
  }

  Task task(const Program& program, size_t rank, const std::vector<int64_t>& layout, const std::vector<void*>& operands,
            const std::vector<Value>& arguments = {}) {
    Task made{.program = &program,
              .rank = rank,
              .indexed_rank = static_cast<uint8_t>(layout.size() / (operands.size() + 1) - rank),
              .layout = layout.data(),
              .addresses = reinterpret_cast<std::byte* const*>(operands.data()),
              .arguments = arguments.data()};
    made.count = made.extent_of(0, rank);
    verify(program);
    verify(made);
    return made.copy_to(arena_);
  }

  Arena arena_;
  std::unique_ptr<const Program> mean_ = program({kFloat, kFloat, kFloat}, [](ProgramBuilder& code) {
    const ValueId sum = code.apply(Primitive::kAdd, {code.load(1), code.load(2)});
    code.store(0, code.apply(Primitive::kMul, {sum, code.constant(Value::of(0.5F), kFloat)}));
  });
  std::unique_ptr<const Program> iota_ =
      program({kInt64, kInt64}, [](ProgramBuilder& code) { code.store(0, code.position(1)); });
  std::unique_ptr<const Program> gather_ = program({kFloat, kFloat, kInt64}, [](ProgramBuilder& code) {
    code.store(0, code.gather(1, code.offset(1, std::array{code.load(2)})));
  });
  std::unique_ptr<const Program> scatter_ = program({kFloat, kFloat, kInt64}, [](ProgramBuilder& code) {
    code.scatter(0, code.offset(0, std::array{code.load(2)}), code.load(1));
  });
  std::unique_ptr<const Program> less_largest_ = program({kFloat, kFloat}, [](ProgramBuilder& code) {
    code.store(0, code.apply(Primitive::kSub, {code.load(1), code.reduce(Primitive::kMax, code.load(1))}));
  });
  std::unique_ptr<const Program> sort_ =
      make_program(Kind::kSort, {kFloatIn, {.type = kInt64, .written = true}, kAbsent}, {kBool});
  std::unique_ptr<const Program> contract_ = [] {
    std::vector<Operand> operands{kFloatIn, kFloatIn, kFloatOut};
    operands.resize(contract::kSlots);
    return make_program(Kind::kContract, operands, {kInt64});
  }();
  std::unique_ptr<const Program> attention_ = [] {
    std::vector<Operand> operands{kFloatIn, kFloatIn, kFloatIn, kFloatOut};
    operands.resize(attention::kSlots);
    return make_program(Kind::kAttention, operands, {kFloat, kInt64, kInt64});
  }();
};

TEST(Waves, OfEveryKindGiveWhatTheTasksGiveInTurn) {
  test::Random random;
  Samples samples;
  size_t saved_waves = 0;
  for (int round = 0; round < 300; ++round) {
    Slices memory;
    for (auto& slice : memory.floats)
      std::ranges::generate(slice, [&] { return static_cast<float>(random.uniform(-0.4, 0.4)); });
    std::vector<Task> tasks;
    while (tasks.size() < 12) {
      const auto any = [&] { return memory.floats[random.between(0, 7)].data(); };
      const std::array slices{any(), any(), any()};
      int64_t* index = memory.indices[random.between(0, 2)].data();
      const auto which = static_cast<int>(random.between(0, Samples::kCount));
      if (slices[0] == slices[1] || slices[0] == slices[2]) continue;
      tasks.push_back(which < Samples::kCount ? samples.make(which, slices[0], slices[1], slices[2], index)
                                              : samples.attend(slices[0], slices[1], slices[2]));
    }
    const Slices start = memory;
    for (const Task& task : tasks) ASSERT_FALSE(interpret(task));
    const Slices in_turn = std::exchange(memory, start);

    schedule::JoinedPrograms programs;
    const schedule::Waves waves = schedule::fuse(tasks, &programs);
    for (size_t wave = 0; wave < waves.ends.size(); ++wave) {
      for (const Task& task : waves.wave(wave) | std::views::reverse) ASSERT_FALSE(interpret(task));
    }
    ASSERT_TRUE(memory == in_turn) << "round " << round;
    saved_waves += tasks.size() - waves.ends.size();
  }
  EXPECT_GT(saved_waves, 0U);
}

// Their addresses mean nothing, even where another task writes.
TEST(Waves, AreNotPartedByOperandsWithoutMemory) {
  Samples samples;
  Slices memory;
  const auto slice = [&](size_t i) { return memory.floats[i].data(); };
  std::vector<Task> tasks{samples.make(0, slice(0), slice(6), slice(7), nullptr),
                          samples.make(6, slice(1), slice(6), slice(7), nullptr),
                          samples.make(1, nullptr, nullptr, nullptr, memory.indices[0].data())};
  const auto first_output = reinterpret_cast<std::byte*>(slice(0));
  const std::array on_the_output{tasks[1].addresses[0], tasks[1].addresses[1], tasks[1].addresses[2], first_output,
                                 first_output};
  const std::array positions_on_the_output{tasks[2].addresses[0], first_output};
  tasks[1].addresses = on_the_output.data();
  tasks[2].addresses = positions_on_the_output.data();
  EXPECT_EQ(schedule::fuse(tasks, nullptr).ends.size(), 1U);
}

}  // namespace
}  // namespace foothill

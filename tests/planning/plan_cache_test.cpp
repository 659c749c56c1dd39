#include "lower/plan_cache.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <thread>
#include <variant>

#include "ops/planner.h"

namespace foothill::test {
namespace {

TEST(PlanCache, DropsWhatWasUsedLeastRecently) {
  lower::PlanCache cache;
  const auto plan = std::make_shared<const lower::Plan>();
  const auto knows = [&](uint64_t key) { return cache.find({&key, 1}, {}) != nullptr; };
  for (uint64_t key = 1; key <= 10'000; ++key) {
    cache.insert({&key, 1}, {}, {}, plan);
    ASSERT_TRUE(knows(1));
  }
  EXPECT_FALSE(knows(2));
  EXPECT_TRUE(knows(2000));
}

// A FLOAT tensor of this shape, or a scalar.
using Given = std::variant<lower::Shape, double, int64_t>;

// As phase one does, but null for a call that is not in the cache unless `may_make`.
std::shared_ptr<const lower::Plan> plan_of(std::string_view name, const std::vector<Given>& given, bool may_make) {
  const ops::Operator& op = *std::ranges::find(ops::catalog(), name, &ops::Operator::name);
  std::deque<Tensor> tensors;
  Arena arena;
  std::vector<ops::Argument> arguments;
  for (const Given& each : given) {
    if (const auto* shape = std::get_if<lower::Shape>(&each)) {
      const Tensor* tensor = &tensors.emplace_back(*shape, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, Dims(), nullptr);
      arguments.push_back({.tensors = {arena.copy(&tensor, 1), 1}});
      continue;
    }
    const Scalar number = std::holds_alternative<double>(each)
                              ? Scalar{&info_of(DType::kDouble), Value::of(std::get<double>(each))}
                              : Scalar{&info_of(DType::kInt64), Value::of(std::get<int64_t>(each))};
    const Scalar* scalar = arena.copy(&number, 1);
    arguments.push_back({.scalars = {arena.copy(&scalar, 1), 1}});
  }
  const Soc soc = find_soc("Ascend910B3", "the test");
  const ops::Call call{op, arguments, soc};
  lower::BoundPlan bound;
  if (!ops::find_plan(call, bound) && may_make) ops::keep_plan(call, ops::make_plan(call), bound);
  return bound.plan;
}

bool share_a_plan(std::string_view name, const std::vector<Given>& first, const std::vector<Given>& second) {
  const auto plan = plan_of(name, first, true);
  return plan_of(name, second, false) == plan;
}

TEST(Planner, ValuesThatOnlyFeedArithmeticShareAPlan) {
  const lower::Shape x{3, 4};
  EXPECT_TRUE(share_a_plan("InplaceUniform", {x, 0.0, 1.0, 7L, 0L}, {x, -2.0, 5.0, 8L, 12L}));
  EXPECT_TRUE(share_a_plan("InplaceRandom", {x, 0L, 10L, 7L, 0L}, {x, -3L, 99L, 7L, 12L}));
  EXPECT_TRUE(share_a_plan("InplaceBernoulli", {x, 0.5, 7L, 0L}, {x, 0.25, 7L, 12L}));
  EXPECT_TRUE(share_a_plan("Arange", {0L, 4L, 1L, lower::Shape{4}}, {100L, 108L, 2L, lower::Shape{4}}));
  EXPECT_TRUE(share_a_plan("PowTensorScalar", {x, 3.0, x}, {x, 0.7, x}));
  EXPECT_TRUE(share_a_plan("Tril", {x, 0L, x}, {x, 2L, x}));
}

TEST(Planner, AValueThatChangesTheAnswerFindsNoPlan) {
  const lower::Shape x{3, 5};
  EXPECT_FALSE(share_a_plan("InplaceBernoulli", {x, 0.5, 7L, 0L}, {x, 1.5, 7L, 0L}));
  EXPECT_FALSE(share_a_plan("Arange", {0L, 5L, 1L, lower::Shape{5}}, {0L, 9L, 1L, lower::Shape{5}}));
  EXPECT_FALSE(share_a_plan("PowTensorScalar", {x, 3.0, x}, {x, 2.0, x}));
  EXPECT_NE(plan_of("PowTensorScalar", {x, 2.0, x}, true), plan_of("PowTensorScalar", {x, 3.0, x}, true));
}

TEST(Planner, ThreadsThatPlanAtOnceGetTheSamePrograms) {
  const ops::Operator& op = *std::ranges::find(ops::catalog(), "Inverse", &ops::Operator::name);
  const Tensor matrix(lower::Shape{20, 20}, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, {}, nullptr);
  const Tensor* pointer = &matrix;
  const Soc soc = find_soc("Ascend910B3", "the test");
  std::array<std::vector<const Program*>, 4> programs;
  std::vector<std::jthread> threads;
  threads.reserve(programs.size());
  for (std::vector<const Program*>& own : programs) {
    threads.emplace_back([&] {
      std::vector<ops::Argument> arguments(2, {.tensors = {&pointer, 1}});
      const auto plan = ops::make_plan({op, arguments, soc});
      plan->for_each_task([&](const lower::PlannedTask& planned) { own.push_back(planned.task.program); });
    });
  }
  threads.clear();
  EXPECT_EQ(std::ranges::count(programs, programs[0]), 4);
}

}  // namespace
}  // namespace foothill::test

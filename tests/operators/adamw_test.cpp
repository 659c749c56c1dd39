#include <gtest/gtest.h>

#include "aclnnop/aclnn_ops_math.h"
#include "operators/model.h"

namespace foothill::test {
namespace {

constexpr float kRate = 0.01F;
constexpr float kBeta1 = 0.9F;
constexpr float kBeta2 = 0.999F;
constexpr float kDecay = 0.1F;
constexpr float kEpsilon = 1e-3F;

struct State {
  View var, m, v, largest_v, grad, step;
};

State random_state(aclDataType type, aclDataType grad_type, const View& step, Random& random) {
  const Shape shape{3, random.between(20, 90)};
  const auto draw = [&](aclDataType of, double low) {
    Numbers numbers(count_of(shape));
    for (Number& number : numbers) number = random.uniform(low, 2);
    const View view = random.view(of, shape);
    view.write(numbers);
    return view;
  };
  return {draw(type, -2), draw(type, -2), draw(type, 0), draw(type, 0), draw(grad_type, -2), step};
}

aclnnStatus take_step(const State& s, bool amsgrad = false, bool maximize = false) {
  return call(PHASES(ApplyAdamWV2), s.var, s.m, s.v, s.largest_v, s.grad, s.step, kRate, kBeta1, kBeta2, kDecay,
              kEpsilon, amsgrad, maximize);
}

// What var, m, v and the largest v become, with each step rounded to FLOAT.
std::array<Numbers, 4> reference_step(const State& s, bool amsgrad, bool maximize) {
  const double t = s.step.values()[0] + 1;
  const auto correction1 = static_cast<float>(1 - std::pow(double{kBeta1}, t));
  const auto correction2 = static_cast<float>(1 - std::pow(double{kBeta2}, t));
  std::array results{s.var.read(), s.m.read(), s.v.read(), s.largest_v.read()};
  const Numbers grad = s.grad.read();
  for (size_t i = 0; i < grad.size(); ++i) {
    const auto old = [&](size_t which) { return static_cast<float>(results[which][i].real()); };
    const auto g = static_cast<float>(maximize ? -grad[i].real() : grad[i].real());
    const float m = kBeta1 * old(1) + (1 - kBeta1) * g;
    const float v = kBeta2 * old(2) + (1 - kBeta2) * (g * g);
    const float largest = amsgrad ? std::max(old(3), v) : old(3);
    const float update = m / correction1 / (std::sqrt((amsgrad ? largest : v) / correction2) + kEpsilon);
    const std::array updated{old(0) - (kRate * update + kRate * kDecay * old(0)), m, v, largest};
    for (size_t which = 0; which < results.size(); ++which) results[which][i] = convert(updated[which], s.var.type);
  }
  return results;
}

TEST(AdamW, FollowsItsFormulaForEveryTypeAndOption) {
  Random random;
  for (const aclDataType type : kF3) {
    for (const aclDataType grad_type : kF3) {
      for (const auto& [amsgrad, maximize] : {std::pair{false, false}, {true, false}, {false, true}, {true, true}}) {
        const View step = filled(random.one_in(2) ? ACL_INT64 : ACL_FLOAT, {1}, random.pick(std::array{0, 1, 9, 5000}));
        const State state = random_state(type, grad_type, step, random);
        const auto [var, m, v, largest_v] = reference_step(state, amsgrad, maximize);
        ASSERT_EQ(take_step(state, amsgrad, maximize), ACLNN_SUCCESS) << recent_error();
        EXPECT_TRUE(holds(state.var, var));
        EXPECT_TRUE(holds(state.m, m));
        EXPECT_TRUE(holds(state.v, v));
        EXPECT_TRUE(holds(state.largest_v, largest_v));
      }
    }
  }
}

TEST(AdamW, NeedsTheRunningMaximumOnlyForAmsgrad) {
  Random random;
  const State s = random_state(ACL_FLOAT, ACL_FLOAT, filled(ACL_INT64, {}, 0), random);
  const auto step_without_it = [&](bool amsgrad) {
    return call(PHASES(ApplyAdamWV2), s.var, s.m, s.v, nullptr, s.grad, s.step, kRate, kBeta1, kBeta2, kDecay, kEpsilon,
                amsgrad, false);
  };
  EXPECT_EQ(step_without_it(false), ACLNN_SUCCESS);
  EXPECT_TRUE(is_refusal(step_without_it(true), ACLNN_ERR_PARAM_NULLPTR, {"maxGradNormOptionalRef", "amsgrad"}));
}

TEST(AdamW, RefusesTensorsThatDoNotFit) {
  Random random;
  const State good = random_state(ACL_FLOAT, ACL_FLOAT, filled(ACL_INT64, {1}, 0), random);
  const auto refused = [&](View State::* which, const View& view, const std::vector<std::string>& words) {
    State state = good;
    state.*which = view;
    return is_refusal(take_step(state, true), ACLNN_ERR_PARAM_INVALID, words);
  };
  EXPECT_TRUE(refused(&State::var, dense(ACL_DOUBLE, good.var.shape), {"varRef", "DOUBLE"}));
  EXPECT_TRUE(refused(&State::m, dense(ACL_FLOAT16, good.var.shape), {"mRef", "FLOAT16"}));
  EXPECT_TRUE(refused(&State::v, dense(ACL_FLOAT, {3, 1}), {"vRef", "[3, 1]"}));
  EXPECT_TRUE(refused(&State::largest_v, dense(ACL_FLOAT, {3}), {"maxGradNormOptionalRef", "[3]"}));
  EXPECT_TRUE(refused(&State::grad, dense(ACL_FLOAT, {}), {"grad", "[]"}));
  EXPECT_TRUE(refused(&State::step, dense(ACL_INT32, {1}), {"step", "INT32"}));
  EXPECT_TRUE(refused(&State::step, dense(ACL_INT64, {2}), {"step", "[2]"}));
  EXPECT_TRUE(refused(&State::v, good.m, {"mRef", "vRef", "share memory"}));
}

}  // namespace
}  // namespace foothill::test

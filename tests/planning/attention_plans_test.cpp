// Attention's lengths are data, so the calls of a growing sequence share one plan.
#include <gmock/gmock.h>

#include <algorithm>
#include <deque>

#include "core/error.h"
#include "ops/planner.h"

namespace foothill::test {
namespace {

// Its arguments go by name. The others are null, or 0.
class AttentionCall {
 public:
  explicit AttentionCall(std::string_view name)
      : op_(*std::ranges::find(ops::catalog(), name, &ops::Operator::name)), arguments_(op_.parameters.size()) {
    for (size_t p = 0; p < arguments_.size(); ++p) {
      arguments_[p].present = !op_.parameters[p].optional;
      if (op_.parameters[p].is_real()) arguments_[p].scalars = {&one_pointer_, 1};
    }
  }

  void tensor(const char* name, aclDataType type, const lower::Shape& shape, const int64_t* strides = nullptr) {
    const Tensor* made = &tensors_.emplace_back(shape, type, strides, 0, ACL_FORMAT_ND, Dims(), nullptr);
    argument(name) = {.tensors = {arena_.copy(&made, 1), 1}};
  }
  void lengths(const char* name, const lower::Shape& values) {
    ASSERT_TRUE(op_.parameters[op_.place_of(name)].as_scalars);
    argument(name) = {.scalars = ops::as_scalars(values, arena_)};
  }
  ops::Argument& argument(const char* name) { return arguments_[op_.place_of(name)]; }

  // As phase one does.
  std::shared_ptr<const lower::Plan> plan() {
    std::vector<ops::Argument> arguments = arguments_;
    const Soc soc = find_soc("Ascend910B3", "the test");
    const ops::Call call{op_, arguments, soc};
    lower::BoundPlan bound;
    if (ops::find_plan(call, bound)) return bound.plan;
    ++plans_made;
    ops::keep_plan(call, ops::make_plan(call), bound);
    return bound.plan;
  }

  int plans_made = 0;

 private:
  const Scalar one_{&info_of(DType::kDouble), Value::of(1.0)};
  const Scalar* one_pointer_ = &one_;
  const ops::Operator& op_;
  std::vector<ops::Argument> arguments_;
  std::deque<Tensor> tensors_;
  Arena arena_;
};

// Each task that touches the parameter's tensor is an Attention, and there is just one.
void expect_one_attention_reads(const lower::Plan& plan, std::string_view parameter) {
  std::vector<Kind> readers;
  plan.for_each_task([&](const lower::PlannedTask& planned) {
    const auto is_it = [&](const lower::Place& place) {
      return place.in_tensor() && plan.bindings[place.binding].name == parameter;
    };
    if (std::ranges::any_of(std::span(planned.places, planned.task.operand_count()), is_it))
      readers.push_back(planned.task.program->kind);
  });
  EXPECT_THAT(readers, testing::ElementsAre(Kind::kAttention)) << parameter;
}

// As vLLM's: three sequences, and caches whose blocks alternate in one buffer.
void describe_paged_call(AttentionCall& call, int64_t heads, int64_t depth) {
  const int64_t strides[] = {depth * 128 * 2, depth, 1};
  for (const char* name : {"query", "attentionOut"}) call.tensor(name, ACL_BF16, {5, heads, depth});
  for (const char* name : {"key", "value"}) call.tensor(name, ACL_BF16, {2000, 128, depth}, strides);
  call.tensor("blockTable", ACL_INT32, {3, 1024});
  call.argument("inputLayout").text = "TND";
  call.argument("numHeads").integer = heads;
  call.argument("numKeyValueHeads").integer = 1;
  call.argument("blockSize").integer = 128;
}

TEST(AttentionPlans, PagedCallsPlanOnceAndCopyNoPage) {
  AttentionCall call("FusedInferAttentionScoreV3");
  describe_paged_call(call, 4, 128);
  for (int64_t token = 0; token < 300; ++token) {
    call.lengths("actualSeqLengths", {1, 2 + token % 3, 5});
    call.lengths("actualSeqLengthsKv", {token, 0, 60'000 + token});
    const auto plan = call.plan();
    for (const char* cache : {"key", "value"}) expect_one_attention_reads(*plan, cache);
    ASSERT_LE(plan->scratch_bytes, 4096);
  }
  EXPECT_EQ(call.plans_made, 1);
}

TEST(AttentionPlans, RotaryPartsOfALatentCacheAreNotCopied) {
  AttentionCall call("FusedInferAttentionScoreV4");
  describe_paged_call(call, 16, 512);
  call.tensor("queryRope", ACL_BF16, {5, 16, 64});
  call.tensor("keyRope", ACL_BF16, {2000, 128, 64});
  call.lengths("actualSeqLengths", {1, 2, 5});
  call.lengths("actualSeqLengthsKv", {7, 300, 9});
  for (const char* cache : {"key", "keyRope", "value"}) expect_one_attention_reads(*call.plan(), cache);
}

TEST(AttentionPlans, LengthsAreCheckedAlthoughThereIsAPlan) {
  AttentionCall call("FusedInferAttentionScoreV3");
  describe_paged_call(call, 2, 64);
  const auto plan_with = [&](const lower::Shape& queries, const lower::Shape& keys) {
    call.lengths("actualSeqLengths", queries);
    call.lengths("actualSeqLengthsKv", keys);
    return call.plan();
  };
  const auto plan = plan_with({1, 2, 5}, {1, 2, 3});
  EXPECT_THROW(plan_with({1, 2, 4}, {1, 2, 3}), Error);
  EXPECT_THROW(plan_with({3, 2, 5}, {1, 2, 3}), Error);
  EXPECT_THROW(plan_with({1, 2, 5}, {1, -1, 3}), Error);
  EXPECT_THROW(plan_with({1, 2, 5}, {1, 1024 * 128 + 1, 3}), Error);
  EXPECT_EQ(plan_with({0, 0, 5}, {9, 8, 7}), plan);
}

TEST(AttentionPlans, PackedTrainingPlansOnceAndIsOneAttention) {
  AttentionCall call("FlashAttentionVarLenScore");
  for (const char* name : {"query", "key", "value", "attentionOutOut"}) call.tensor(name, ACL_FLOAT16, {100, 2, 64});
  for (const char* name : {"softmaxMaxOut", "softmaxSumOut"}) call.tensor(name, ACL_FLOAT, {100, 2, 8});
  call.tensor("attenMask", ACL_BOOL, {2048, 2048});
  call.argument("inputLayout").text = "TND";
  call.argument("headNum").integer = 2;
  call.argument("sparseMode").integer = 3;
  for (int64_t cut = 1; cut < 50; ++cut) {
    for (const char* name : {"actualSeqQLen", "actualSeqKvLen"}) call.lengths(name, {cut, 2 * cut, 100});
    expect_one_attention_reads(*call.plan(), "key");
  }
  EXPECT_EQ(call.plans_made, 1);
}

}  // namespace
}  // namespace foothill::test

// The operators that are attention for training, and their parameters.
#include <cmath>

#include "ops/attention/attention_limits.h"
#include "ops/attention/families.h"
#include "ops/attention/score_blocks.h"
#include "ops/attention/versions.h"

namespace foothill::ops {
namespace {

// clang-format off
template <class A>
Fields<A> training_fields(const std::string& names, Fields<A> all) {
  constexpr const char* kFloat8 = "FLOAT8 inputs";
  const Fields<A> shared{
      {&A::query, "query"}, {&A::value, "value"}, {&A::query_rope, "queryRope"}, {&A::key_rope, "keyRope"},
      {&A::dropout_mask, "dropMask", {kUInt8}}, {&A::padding_mask, "paddingMask"}, {&A::mask, "attenMask", {kBool, kUInt8}},
      {&A::sink, "sink", {kFloat}}, {&A::prefix, "prefix"}, {&A::query_totals, "actualSeqQLen"}, {&A::key_totals, "actualSeqKvLen"},
      {&A::query_start, "qStartIdx"}, {&A::key_start, "kvStartIdx"},
      {"dScaleQ", kFloat8}, {"dScaleK", kFloat8}, {"dScaleV", kFloat8}, {"dScaleDy", kFloat8}, {"dScaleO", kFloat8},
      {&A::scale, "scaleValue"}, {&A::keep_probability, "keepProb"}, {&A::pre_tokens, "preTokens"}, {&A::next_tokens, "nextTokens"},
      {&A::heads, "headNum"}, {&A::layout, "inputLayout"}, {&A::inner_precise, "innerPrecise"}, {&A::sparse_mode, "sparseMode"},
      {&A::bias_type, "pseType"}, {&A::statistic_layout, "softmaxLayout"}, {&A::out_type, "outDtype"}, {&A::seed, "seed"},
      {&A::offset, "offset"}};
  all.insert(all.end(), shared.begin(), shared.end());
  return fields_named(all, names);
}

// The runs of parameters that versions share.
constexpr const char* kMaskNames = "dropMask paddingMask attenMask";
constexpr const char* kTotalNames = "actualSeqQLen actualSeqKvLen";
constexpr const char* kStartNames = "qStartIdx kvStartIdx";
constexpr const char* kOptionNames = "scaleValue keepProb preTokens nextTokens headNum inputLayout innerPrecise sparseMode";
constexpr const char* kSavedNames = "softmaxMax softmaxSum softmaxIn attentionIn";

std::string expanded_names(const char* pattern) {
  return fmt::format(fmt::runtime(pattern), fmt::arg("masks", kMaskNames), fmt::arg("totals", kTotalNames),
                     fmt::arg("starts", kStartNames), fmt::arg("options", kOptionNames), fmt::arg("saved", kSavedNames));
}

Body forward_version(const char* pattern) {
  using A = ForwardArguments;
  return composite("attentionOutOut = dropout(softmax(scaleValue * (query @ key^T + realShift))) @ value", flash_attention_score,
      training_fields<A>(expanded_names(pattern) + " softmaxMaxOut softmaxSumOut softmaxOutOut attentionOutOut", {
          {&A::key, "key"}, {&A::bias, "realShift"}, {&A::largest, "softmaxMaxOut", {kFloat}}, {&A::total, "softmaxSumOut", {kFloat}},
          {&A::softmax, "softmaxOutOut"}, {&A::result, "attentionOutOut"}}));
}

Body backward_version(const char* pattern) {
  using A = BackwardArguments;
  return composite("dqOut, dkOut, dvOut and the other outputs = the gradients of that attention", flash_attention_score_grad,
      training_fields<A>(expanded_names(pattern), {
          {&A::key, "keyIn"}, {&A::result_grad, "dy"}, {&A::bias, "pseShift"}, {&A::largest, "softmaxMax", {kFloat}},
          {&A::total, "softmaxSum", {kFloat}}, {&A::softmax, "softmaxIn"}, {&A::result, "attentionIn"},
          {&A::query_grad, "dqOut"}, {&A::key_grad, "dkOut"}, {&A::value_grad, "dvOut"}, {&A::query_rope_grad, "dqRopeOut"},
          {&A::key_rope_grad, "dkRopeOut"}, {&A::bias_grad, "dpseOut"}, {&A::sink_grad, "dsinkOut", {kFloat}}}));
}
// clang-format on

// All that the lengths decide: some arrays of a block's scores, a block's gradients of keys for each head, the sums of
// keys that take several tasks, and the bounds of a card's 1,024 sequences.
int64_t training_margin(const Call& call) {
  const auto size_of_axis = [&](std::string_view parameter, size_t axis) {
    const Tensor& tensor = call[call.op.place_of(parameter)].tensor();
    return axis < tensor.rank() ? std::max(static_cast<double>(tensor.shape()[axis]), 1.0) : 1.0;
  };
  const double tokens = size_of_axis("query", 0);
  const double keys_of_all_heads = size_of_axis("query", 1) * size_of_axis("value", 0);
  const double depths = size_of_axis("query", 2) + size_of_axis("value", 2) +
                        elements_of(call, "queryRope") / tokens / size_of_axis("query", 1);
  const double scores = std::min(tokens * keys_of_all_heads, std::max(double{ScoreBlocks::kMostScores},
                                                                      ScoreBlocks::kLeastRows * keys_of_all_heads));
  const double floats = 8 * scores + (2 * keys_of_all_heads + 4 * tokens * size_of_axis("query", 1)) * (depths + 4);
  return bounded_bytes(floats * sizeof(float) + (1 << 17));
}

void transform_bias_rescale_qkv(In joined_heads, In bias, Int64 heads, Out query, Out key, Out value) {
  require_rank(joined_heads, 3);
  require_shape(bias, {joined_heads.size(2)});
  require_divisor({"three times numHeads", 3 * require_between(heads, 1)}, "the last size of qkv", bias.count());
  const int64_t depth = bias.count() / 3 / heads;
  const Val x = (joined_heads.widened() + bias.widened())
                    .split(2, 3, heads * depth)
                    .split(3, heads, depth)
                    .permute({2, 0, 3, 1, 4});
  query = (x.at(0, 0) * argument(1 / std::sqrt(static_cast<double>(depth)), kFloat)).to(joined_heads.type());
  key = x.at(0, 1).to(joined_heads.type());
  value = x.at(0, 2).to(joined_heads.type());
}

Operator later_version(const char* name, Body body, const char* first, const char* note,
                       const char* guessed_facts = "") {
  const bool by_tokens = std::string_view(first).find("AttentionScore") == std::string_view::npos;
  return {.name = name,
          .body = std::move(body),
          .computes = kFloats,
          .accepts = {like(first)},
          .note = note,
          .limits = by_tokens ? kPackedTrainingAttentionLimits : kTrainingAttentionLimits,
          .guessed = guessed_facts};
}

Operator tested_in_float16(Operator op) {
  op.accepts.push_back(tested({kFloat16}));
  return op;
}

Operator with_max_workspace(Operator op) {
  op.workspace_margin = training_margin;
  return op;
}

}  // namespace

std::vector<Operator> training_attention() {
  constexpr const char* kWhole = "FlashAttentionScore";
  constexpr const char* kWholeGrad = "FlashAttentionScoreGrad";
  constexpr const char* kPacked = "FlashAttentionVarLenScore";
  constexpr const char* kPackedGrad = "FlashAttentionUnpaddingScoreGrad";
  constexpr const char* kOn950 =
      "It takes every layout, and the plug-in calls it on Ascend 950 alone. FLOAT8, and dropout without a mask, are "
      "refused.";
  const auto alike = [](CardRule rule) { return rule.with("realShift", rule.types); };
  // clang-format off
  return with_guesses({
      {.name = kWhole, .header = guessed("flash_attention_score"),
       .body = forward_version("query key value realShift {masks} prefix {options}"), .computes = kFloats,
       .accepts = {alike(tested({kFloat16})), alike(documented({kBFloat16})), alike(documented({kFloat}))},
       .note = "It has the layouts BSH, SBH, BSND and BNSD, head groups, a mask in which non-zero hides a key, and the "
               "sparse modes 0 to 6. Without a mask the mode is ignored. The statistics are [B, N, S, 8], with each "
               "value 8 times. `paddingMask` is refused.",
       .limits = kTrainingAttentionLimits,
       .guessed = "a query that sees no key gives zeros"},
      {.name = kWholeGrad, .header = guessed("flash_attention_score_grad"),
       .body = backward_version("query keyIn value dy pseShift {masks} {saved} prefix {options} dqOut dkOut dvOut dpseOut"),
       .computes = kFloats, .accepts = {tested({kFloat16}), like(kWhole)},
       .limits = kTrainingAttentionLimits},
  }, {
      tested_in_float16(later_version("FlashAttentionScoreV2",
          forward_version("query key value realShift {masks} prefix {starts} {options} pseType"), kWhole,
          "`pseType` 1 adds the bias before the scale, and 0 after it. With 2 or 3, `realShift` has a FLOAT slope for each head, "
          "as [N] or [B, N], and a sequence has as many queries as keys.",
          "what the values of `pseType` other than 1 mean: with 2 the bias is -slope * abs(qStartIdx + i - kvStartIdx - j), "
          "and 3 takes the root of that distance")),
      later_version("FlashAttentionScoreV3",
          forward_version("query key value realShift {masks} sink prefix {starts} {options} pseType"), kWhole,
          "A sink is one more score for each head, whose value is zeros.", "the statistics count the sink"),
      later_version("FlashAttentionScoreV4",
          forward_version("query key value realShift {masks} queryRope keyRope dScaleQ dScaleK dScaleV sink prefix {totals} "
                          "{starts} {options} outDtype pseType softmaxLayout seed offset"), kWhole, kOn950),
      tested_in_float16(later_version("FlashAttentionScoreGradV2",
          backward_version("query keyIn value dy pseShift {masks} {saved} prefix {starts} {options} pseType dqOut dkOut dvOut dpseOut"),
          kWholeGrad, "")),
      later_version("FlashAttentionScoreGradV3",
          backward_version("query keyIn value dy pseShift {masks} {saved} sink prefix {starts} {options} pseType dqOut dkOut dvOut "
                           "dpseOut dsinkOut"), kWholeGrad, ""),
      later_version("FlashAttentionScoreGradV4",
          backward_version("query keyIn value dy pseShift {masks} {saved} sink queryRope keyRope dScaleQ dScaleK dScaleV dScaleDy "
                           "dScaleO prefix {totals} {starts} scaleValue keepProb preTokens nextTokens headNum inputLayout "
                           "softmaxLayout innerPrecise sparseMode pseType seed offset outDtype dqOut dkOut dvOut dqRopeOut "
                           "dkRopeOut dpseOut dsinkOut"), kWholeGrad, kOn950),

      {.name = kPacked, .header = guessed("flash_attention_score"),
       .body = forward_version("query key value realShift {masks} prefix {totals} {options}"), .computes = kFloats,
       .accepts = {tested({kFloat16}), documented(kFloats)},
       .note = "The layout is TND, and the lengths are running totals, which may repeat, and may end in zeros for "
               "sequences that take no part. The sparse modes are 0 to 4 and 6 to 8. `realShift` is refused. Without dropout "
               "or a mask that is read, calls share a plan whatever their lengths.",
       .limits = kPackedTrainingAttentionLimits,
       .guessed = "the statistics are [T, N, 8], but hold each sequence as [N, S, 8]"},
      later_version("FlashAttentionVarLenScoreV2",
          forward_version("query key value realShift {masks} prefix {totals} {starts} {options} pseType"), kPacked,
          "`realShift` may be slopes, as in FlashAttentionScoreV2."),
      later_version("FlashAttentionVarLenScoreV3",
          forward_version("query queryRope key keyRope value realShift {masks} prefix {totals} {starts} {options} pseType"), kPacked,
          "The rotary parts are further columns of the query and the key."),
      tested_in_float16(later_version("FlashAttentionVarLenScoreV4",
          forward_version("query key value realShift {masks} prefix {totals} {options} softmaxLayout"), kPacked,
          "With a `softmaxLayout` of `same_as_input`, the statistics lie as their shape says.")),
      with_max_workspace(later_version("FlashAttentionVarLenScoreV5",
          forward_version("query queryRope key keyRope value realShift {masks} sink prefix {totals} {starts} {options} pseType "
                          "softmaxLayout"), kPacked, "It has all that V2 to V4 have, and sinks.", "the statistics count the sink")),

      {.name = kPackedGrad, .header = guessed("flash_attention_score_grad"),
       .body = backward_version("query keyIn value dy pseShift {masks} {saved} prefix {totals} {options} dqOut dkOut dvOut dpseOut"),
       .computes = kFloats, .accepts = {tested({kFloat16}), like(kPacked)},
       .limits = kPackedTrainingAttentionLimits},
      later_version("FlashAttentionUnpaddingScoreGradV2",
          backward_version("query keyIn value dy pseShift {masks} {saved} prefix {totals} {starts} {options} pseType dqOut dkOut "
                           "dvOut dpseOut"), kPackedGrad, ""),
      later_version("FlashAttentionUnpaddingScoreGradV3",
          backward_version("query queryRope keyIn keyRope value dy pseShift {masks} {saved} prefix {totals} {starts} {options} "
                           "pseType dqOut dqRopeOut dkOut dkRopeOut dvOut dpseOut"), kPackedGrad, ""),
      tested_in_float16(later_version("FlashAttentionUnpaddingScoreGradV4",
          backward_version("query keyIn value dy pseShift {masks} {saved} prefix {totals} {options} dqOut dkOut dvOut dpseOut "
                           "softmaxLayout"), kPackedGrad, "")),
      with_max_workspace(later_version("FlashAttentionUnpaddingScoreGradV5",
          backward_version("query queryRope keyIn keyRope value dy pseShift {masks} {saved} sink prefix {totals} {starts} {options} "
                           "pseType softmaxLayout dqOut dqRopeOut dkOut dkRopeOut dvOut dpseOut dsinkOut"), kPackedGrad, "")),

      {.name = "TransformBiasRescaleQkv", .parameters = {"qkv", "qkvBias", "numHeads", "qOut", "kOut", "vOut"},
       .body = composite("qOut * sqrt(D), kOut, vOut = the thirds of qkv + qkvBias, as [B, N, S, D]", transform_bias_rescale_qkv), .computes = kFloats},
  });
  // clang-format on
}

}  // namespace foothill::ops

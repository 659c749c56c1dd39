// The operators that are attention for inference, and their parameters.
#include "ops/attention/attention_limits.h"
#include "ops/attention/families.h"
#include "ops/attention/inference_attention.h"
#include "ops/attention/versions.h"

namespace foothill::ops {
namespace {

// Its key and value are no lists.
struct PromptArguments : InferenceArguments {
  In one_key, one_value;
};

void prompt_flash_attention(const PromptArguments& given) {
  InferenceArguments listed = static_cast<const InferenceArguments&>(given);
  listed.key = {given.one_key};
  listed.value = {given.one_value};
  fused_infer_attention_score(listed);
}

void incre_flash_attention(const InferenceArguments& given) {
  const std::string_view layout = given.layout.value;
  if (layout != "BSH" && layout != "BSND" && layout != "BNSD")
    refuse("{} is \"{}\", but it must be BSH, BSND or BNSD", given.layout.name, layout);
  require_rank(given.query, layout.size());
  require_shape(given.query, given.query.shape_with(static_cast<int>(layout.find('S')), 1));
  fused_infer_attention_score(given);
}

// clang-format off
// Those that come first take the place of others of their names.
template <class A>
Fields<A> inference_fields(const std::string& names, Fields<A> all = {}) {
  constexpr TypeSet kCached = kHalves | kInt8 | kInt32;
  constexpr TypeSet kOutFactors{kFloat, kBFloat16};
  const Fields<A> usual{
      {&A::query, "query"}, {&A::key, "key", kCached}, {&A::value, "value", kCached}, {&A::pse_shift, "pseShift", kHalves},
      {&A::mask, "attenMask", {kBool, kInt8, kUInt8}},
      {&A::query_lengths, "actualSeqLengths"}, {&A::key_lengths, "actualSeqLengthsKv"},
      {&A::score_scale, "deqScale1", {kFloat, kUInt64}}, {&A::weight_scale, "quantScale1", {kFloat}},
      {&A::sum_scale, "deqScale2", {kFloat, kUInt64}},
      {&A::out_scale, "quantScale2", kOutFactors}, {&A::out_offset, "quantOffset2", kOutFactors},
      {&A::cache_scale, "antiquantScale", kFloats}, {&A::cache_offset, "antiquantOffset", kFloats},
      {&A::block_table, "blockTable", {kInt32}},
      {&A::query_padding, "queryPaddingSize", {kInt64}}, {&A::key_padding, "kvPaddingSize", {kInt64}},
      {&A::key_scale, "keyAntiquantScale", kFloats}, {&A::key_offset, "keyAntiquantOffset", kFloats},
      {&A::value_scale, "valueAntiquantScale", kFloats}, {&A::value_offset, "valueAntiquantOffset", kFloats},
      {&A::key_prefix, "keySharedPrefix", kCached}, {&A::value_prefix, "valueSharedPrefix", kCached},
      {&A::prefix_length, "actualSharedPrefixLen"},
      {&A::query_rope, "queryRope", kHalves}, {&A::key_rope, "keyRope", kHalves},
      {"keyRopeAntiquantScale", "quantised rotary parts"}, {"dequantScaleQuery", "a scale for each query"},
      {&A::sink, "learnableSink", kHalves}, {&A::query_start, "qStartIdx"}, {&A::key_start, "kvStartIdx"},
      {&A::query_heads, "numHeads"}, {&A::scale, "scaleValue"}, {&A::pre_tokens, "preTokens"}, {&A::next_tokens, "nextTokens"},
      {&A::layout, "inputLayout"}, {&A::key_heads, "numKeyValueHeads"}, {&A::sparse_mode, "sparseMode"},
      {&A::inner_precise, "innerPrecise"}, {&A::block_size, "blockSize"}, {&A::cache_mode, "antiquantMode"},
      {&A::wants_log_sum_exp, "softmaxLseFlag"}, {&A::key_mode, "keyAntiquantMode"}, {&A::value_mode, "valueAntiquantMode"},
      {&A::query_mode, "queryQuantMode"}, {&A::pse_type, "pseType"},
      {&A::out, "attentionOut"}, {&A::log_sum_exp, "softmaxLse", kFloats}};
  all.insert(all.end(), usual.begin(), usual.end());
  return fields_named(all, names);
}

Body fused_version(const char* text, const std::string& more_tensors, const std::string& more_options) {
  return composite(text, fused_infer_attention_score, inference_fields<InferenceArguments>(
      "query key value pseShift attenMask actualSeqLengths actualSeqLengthsKv deqScale1 quantScale1 deqScale2 quantScale2 "
      "quantOffset2 antiquantScale antiquantOffset blockTable queryPaddingSize kvPaddingSize keyAntiquantScale "
      "keyAntiquantOffset valueAntiquantScale valueAntiquantOffset keySharedPrefix valueSharedPrefix actualSharedPrefixLen " +
      more_tensors + " numHeads scaleValue preTokens nextTokens inputLayout numKeyValueHeads sparseMode innerPrecise blockSize "
      "antiquantMode softmaxLseFlag keyAntiquantMode valueAntiquantMode " + more_options + " attentionOut softmaxLse"));
}

Body prompt_version() {
  using A = PromptArguments;
  return composite("as FusedInferAttentionScoreV2", prompt_flash_attention, inference_fields<A>(
      "query key value pseShift attenMask actualSeqLengths actualSeqLengthsKv deqScale1 quantScale1 deqScale2 quantScale2 "
      "quantOffset2 numHeads scaleValue preTokens nextTokens inputLayout numKeyValueHeads sparseMode innerPrecise attentionOut",
      {{&A::one_key, "key"}, {&A::one_value, "value"}}));
}

Body incre_version() {
  using A = InferenceArguments;
  constexpr const char* kIntegerQueries = "queries of INT8 in this operator";
  return composite("as FusedInferAttentionScoreV2, for one query", incre_flash_attention, inference_fields<A>(
      "query key value pseShift attenMask actualSeqLengths deqScale1 quantScale1 deqScale2 quantScale2 quantOffset2 "
      "antiquantScale antiquantOffset blockTable kvPaddingSize numHeads scaleValue inputLayout numKeyValueHeads blockSize "
      "innerPrecise attentionOut",
      {{&A::key, "key", kHalves | kInt8}, {&A::value, "value", kHalves | kInt8}, {&A::key_lengths, "actualSeqLengths"},
       {"deqScale1", kIntegerQueries}, {"quantScale1", kIntegerQueries}, {"deqScale2", kIntegerQueries},
       {&A::cache_scale, "antiquantScale", kHalves}, {&A::cache_offset, "antiquantOffset", kHalves}}));
}
// clang-format on

// For the bounds of a card's 4,096 sequences, and for the sums of keys that take several tasks.
int64_t inference_margin(const Call& call) { return bounded_bytes((1 << 19) + 32 * elements_of(call, "attentionOut")); }

}  // namespace

std::vector<Operator> inference_attention() {
  constexpr TypeSet kQueries = kHalves | kInt8;
  const std::string rotary = "queryRope keyRope keyRopeAntiquantScale";
  const std::string sinks = rotary + " dequantScaleQuery learnableSink";
  // clang-format off
  return with_guesses({
      {.name = "FusedInferAttentionScoreV2", .header = "fused_infer_attention_score_v2",
       .body = fused_version("attentionOut = softmax(scaleValue * query @ key^T + pseShift) @ value", "", ""),
       .computes = kQueries,
       .accepts = {manual(kHalves), documented({kInt8})},
       .source = Source::kClient,
       .note = "It has the layouts BSH, BSND, BNSD, TND and NTD, and those that name another for the output. It has head "
               "groups, a mask in which non-zero hides a key, valid lengths, padding on the left, the sparse modes 0 to 4, a "
               "shared prefix, INT8 and INT4 caches with scales in the modes 0 to 5, INT8 queries and outputs, and "
               "`softmaxLse`, which is ignored unless its flag is set. The heads of `value` may have another size than those "
               "of `key`. Calls share a plan whatever their lengths. A paged cache is read where it lies, unless it has rank 5, "
               "which is copied whole. With TND the lengths are running totals, but for those of keys in pages, and "
               "`pseShift` is refused.",
       .limits = kInferenceAttentionLimits,
       .guessed = "a query that sees no key, or lies past its valid length, gives zeros and a `softmaxLse` of -infinity; an "
                  "integer of a cache stands for (integer + offset) * scale; with INT8 queries the weights are multiplied by "
                  "`quantScale1` and not rounded; with padding on the left, a mask covers the padding too"},
  }, {
      {.name = "FusedInferAttentionScoreV3",
       .body = fused_version("as FusedInferAttentionScoreV2, with queryRope @ keyRope^T added to query @ key^T", rotary, ""),
       .computes = kQueries, .accepts = {documented(kQueries)},
       .note = "`keyRopeAntiquantScale` is refused.",
       .limits = kInferenceAttentionLimits, .workspace_margin = inference_margin},
      {.name = "FusedInferAttentionScoreV4",
       .body = fused_version("as FusedInferAttentionScoreV3, with one more score for each head, whose value is zeros", sinks, "queryQuantMode"),
       .computes = kQueries, .accepts = {documented(kHalves), like("FusedInferAttentionScoreV3")},
       .note = "`dequantScaleQuery` and the sparse mode 9 are refused.",
       .limits = kInferenceAttentionLimits, .guessed = "`softmaxLse` counts the sink", .workspace_margin = inference_margin},
      {.name = "FusedInferAttentionScoreV5",
       .body = fused_version("as FusedInferAttentionScoreV4", sinks + " qStartIdx kvStartIdx", "queryQuantMode pseType"),
       .computes = kQueries, .accepts = {like("FusedInferAttentionScoreV4")},
       .note = "The plug-in calls it on Ascend 950 alone. `pseType` must be 0, and the start indices null.",
       .limits = kInferenceAttentionLimits, .workspace_margin = inference_margin},
      {.name = "PromptFlashAttentionV3", .body = prompt_version(), .computes = kQueries,
       .accepts = {tested({kFloat16}), documented(kQueries), documented({kFloat16}).on({Chip::kInference})},
       .limits = kInferenceAttentionLimits, .missing_on = {Chip::kTraining, Chip::kEdge, Chip::kAscend950}},
      {.name = "IncreFlashAttentionV4", .body = incre_version(), .computes = kHalves, .out_types = kQueries,
       .accepts = {tested({kFloat16}), documented(kHalves), documented({kFloat16}).on({Chip::kInference})},
       .note = "`actualSeqLengths` are those of the keys.",
       .limits = kInferenceAttentionLimits, .missing_on = {Chip::kTraining, Chip::kEdge, Chip::kAscend950}},
  });
  // clang-format on
}

}  // namespace foothill::ops

// Attention to the keys that an indexer chose, for latent caches with a rotary part.
#include "ops/sparse_attention/families.h"
#include "ops/sparse_attention/selected_attention.h"

namespace foothill::ops {
namespace {

using namespace sparse;

struct FlashArguments : RopeArguments {
  In query, key, value, indices;
  std::optional<In> table, query_lengths, key_lengths;
  Double scale;
  Text layout, key_layout;
  Int64 block_size, sparse_mode, pre_tokens, next_tokens, attention_mode;

  Tokens tokens() const {
    require_between(block_size, 1, kLargestBlock);
    const Side queries = side_of(query, query_packing(layout), lengths_from(query_lengths, "actualSeqLengthsQuery"));
    const Packing packing = key_layout.name != nullptr ? key_packing(key_layout, layout) : queries.packing;
    return {queries, side_of(key, packing, lengths_from(key_lengths, "actualSeqLengthsKv")), table,
            is_causal(sparse_mode, pre_tokens, next_tokens)};
  }
  SelectedAttention attention(const Tokens& all, const Heads& heads) const {
    return {all, heads, blocks_in(all, indices, heads.groups()), block_size, scale.to(kFloat)};
  }
};

struct FlashForwardArguments : FlashArguments {
  bool wants_statistics;
  Out result;
  std::optional<Out> largest, total;
};

struct FlashBackwardArguments : FlashArguments {
  In result_grad, result, largest, total;
  bool deterministic;  // every result is
  Out query_grad, key_grad, value_grad;
  std::optional<Out> query_rope_grad, key_rope_grad;
};

struct QuantFlashArguments : FlashArguments {
  Int64 key_mode, value_mode, scale_place, tile_size, rope_depth;
  Out result;
};

void check_flash_limits(const FlashArguments& given, int64_t depth, int64_t rope_depth, int64_t largest_block) {
  if (given.attention_mode != 0) require_option(given.attention_mode, 2);
  note_unless_among(given.attention_mode.name, given.attention_mode, {2});
  note_unless_among("the number of heads in query", given.query.size(-2), {1, 2, 4, 8, 16, 32, 64, 128});
  note_unless_among("the number of heads in key", given.key.size(-2), {1});
  note_unless_among("the head size", depth, {512});
  note_unless_among("the rotary head size", rope_depth, {64});
  note_unless_among(given.block_size.name, given.block_size, {1, 2, 4, 8, 16, 32, 64, 128});
  kPlugInLimits.note_if_above(given.block_size.name, given.block_size, largest_block);
  for (const Int64 tokens : {given.pre_tokens, given.next_tokens}) note_unless_among(tokens.name, tokens, {INT64_MAX});
  if (!given.table) return;
  kPlugInLimits.note_unless_multiple("the page size", given.key.size(1), std::max<int64_t>(given.block_size, 16));
  kPlugInLimits.note_if_above("the page size", given.key.size(1), 1024);
}

void sparse_flash(const FlashForwardArguments& given) {
  const Tokens tokens = given.tokens();
  const Heads heads(tokens, given.query, given.key, given);
  require_same_shape(given.value, given.key);
  check_flash_limits(given, given.query.size(-1), heads.depth() - given.query.size(-1), 128);
  const Attended found = given.attention(tokens, heads).forward(values_in(tokens, given.value, given.key));
  given.result = tokens.unflattened(heads.ungrouped(found.result));
  if (!given.wants_statistics) return;
  if (given.table) kPlugInLimits.note("returnSoftmaxLse is true", "the keys may not be paged then");
  needed_by("returnSoftmaxLse", given.largest, "softmaxMax") = tokens.statistic_out(found.statistics.largest);
  needed_by("returnSoftmaxLse", given.total, "softmaxSum") = tokens.statistic_out(found.statistics.total);
}

void sparse_flash_grad(const FlashBackwardArguments& given) {
  const Tokens tokens = given.tokens();
  const Heads heads(tokens, given.query, given.key, given);
  const Val values = values_in(tokens, given.value, given.key);
  const auto like_result = [&](const In& x) {
    require_same_type(x, given.query);
    return heads.grouped(tokens.per_query(x, {given.query.size(-2), values.size(3)}));
  };
  const auto statistic = [&](const In& x) { return tokens.statistic_in(x, heads.groups(), heads.members()); };
  const Attended saved{like_result(given.result), {statistic(given.largest), statistic(given.total)}};
  const AttentionGradients grads =
      given.attention(tokens, heads).backward(values, saved, like_result(given.result_grad));
  const auto columns = [](const Val& all, int64_t first, const In& x) {
    return all.slice(3, first, x.size(-1)).reshape(x.shape()).to(x.type());
  };
  given.query_grad = columns(grads.queries, 0, given.query);
  given.key_grad = columns(grads.keys, 0, given.key);
  given.value_grad = columns(grads.values, 0, given.value);
  if (!given.query_rope || !given.key_rope) return;
  const int64_t depth = given.query.size(-1);
  needed_by("queryRope", given.query_rope_grad, "dQueryRope") = columns(grads.queries, depth, *given.query_rope);
  needed_by("keyRope", given.key_rope_grad, "dKeyRope") = columns(grads.keys, depth, *given.key_rope);
}

// The numbers of `type` whose bytes run along the last axis, in FLOAT.
Val numbers_from_bytes(const Val& bytes, DType type) {
  const int64_t width = info_of(type).bits / 8;
  const int64_t count = bytes.size(-1) / width;
  const Val numbers = scratch(bytes.shape_with(-1, count), type);
  store(numbers.parts(kInt8), bytes.split(-1, count, width));
  return numbers.to(kFloat);
}

// A row of the cache is its integers, then its rotary part in the type of the queries, then a FLOAT for each tile.
void kv_quant_sparse_flash(const QuantFlashArguments& given) {
  const Tokens tokens = given.tokens();
  for (const Int64 mode : {given.key_mode, given.value_mode}) require_option(mode, 2);
  require_option(given.scale_place, 1);
  const int64_t rope_depth = require_between(given.rope_depth, 1, given.query.size(-1) - 1);
  const int64_t depth = given.query.size(-1) - rope_depth;
  require_divisor(given.tile_size, "the head size without its rotary part", depth);
  require_between("the head size", given.query.size(-1), 1, kLargestBlock);
  const int64_t tiles = depth / given.tile_size;
  const int64_t groups = given.key.size(-2);
  const int64_t count = given.query.size(-2);
  require_divisor({"the number of heads in key", groups}, "that in query", count);
  const Heads heads(
      tokens.per_query(given.query, {count, depth + rope_depth}).split(1, groups, count / groups).to(kFloat),
      tokens.per_key(given.key, {groups, depth + 2 * rope_depth + 4 * tiles}));
  const Val values = values_in(tokens, given.value, given.key);
  require_between("the last size of value", values.size(3), depth, heads.keys.size(3));
  check_flash_limits(given, depth, rope_depth, 16);
  note_unless_among(given.tile_size.name, given.tile_size, {128});

  const auto restored = [&](const KeyChoice& choice, const Val& rows) {
    const Val scales =
        numbers_from_bytes(choice.gather(heads.keys.slice(3, depth + 2 * rope_depth, 4 * tiles)), kFloat);
    const Val integers = choice.gather(rows.slice(3, 0, depth));
    return stored_copy(integers.split(3, tiles, given.tile_size).to(kFloat) * scales.unsqueeze(-1))
        .reshape(integers.shape());
  };
  const auto keys = [&](const KeyChoice& choice) {
    const Val rope = numbers_from_bytes(choice.gather(heads.keys.slice(3, depth, 2 * rope_depth)), given.query.type());
    return in_memory(concatenate({restored(choice, heads.keys), rope}, 3));
  };
  const Attended found = given.attention(tokens, heads)
                             .forward(keys, [&](const KeyChoice& choice) { return restored(choice, values); }, depth);
  given.result = tokens.unflattened(heads.ungrouped(found.result)).to(given.query.type());
}

}  // namespace

std::vector<Operator> sparse_flash_attention() {
  using F = FlashForwardArguments;
  using B = FlashBackwardArguments;
  using Q = QuantFlashArguments;
  constexpr const char* kLimits =
      "attentionMode is 2, and preTokens and nextTokens are INT64_MAX\n"
      "query has a power of two of heads, up to 128, and key has one\n"
      "the head size is 512, and the rotary one 64\n"
      "sparseBlockSize is a power of two that divides the page size: up to 128, or 16 with an INT8 cache\n"
      "the page size is a multiple of 16, up to 1024";
  constexpr const char* kGuessed = "a query that sees no key, or is past its length, gives zeros";
  // clang-format off
  return from_a2_on({
      {.name = "SparseFlashAttention",
       .body = composite("attentionOut = softmax(scaleValue * [query, queryRope] @ [key, keyRope]^T) @ value, over the blocks of keys in sparseIndices", sparse_flash, Fields<F>{
           {&F::query, "query"}, {&F::key, "key"}, {&F::value, "value"}, {&F::indices, "sparseIndices", {kInt32}},
           {&F::table, "blockTable", {kInt32}}, {&F::query_lengths, "actualSeqLengthsQuery", {kInt32}},
           {&F::key_lengths, "actualSeqLengthsKv", {kInt32}}, {&F::query_rope, "queryRope"}, {&F::key_rope, "keyRope"},
           {&F::scale, "scaleValue"}, {&F::block_size, "sparseBlockSize"}, {&F::layout, "layoutQuery"},
           {&F::key_layout, "layoutKv"}, {&F::sparse_mode, "sparseMode"}, {&F::pre_tokens, "preTokens"},
           {&F::next_tokens, "nextTokens"}, {&F::attention_mode, "attentionMode"}, {&F::wants_statistics, "returnSoftmaxLse"},
           {&F::result, "attentionOut"}, {&F::largest, "softmaxMax", {kFloat}}, {&F::total, "softmaxSum", {kFloat}}}),
       .computes = kHalves, .accepts = {documented(kHalves)},
       .note = "The layouts are BSND and TND, and PA_BSND for the keys. With TND the lengths are running totals. An index "
               "that is negative or past its sequence names no key. Sparse mode 3 is causal from the end, and 0 hides nothing.",
       .limits = kLimits, .guessed = kGuessed, .fault = kBadSequences},
      {.name = "SparseFlashAttentionGrad",
       .body = composite("dQuery, dKey, dValue, dQueryRope, dKeyRope = the gradients of that attention", sparse_flash_grad, Fields<B>{
           {&B::query, "query"}, {&B::key, "key"}, {&B::value, "value"}, {&B::indices, "sparseIndices", {kInt32}},
           {&B::result_grad, "dOut"}, {&B::result, "out"}, {&B::largest, "softmaxMax", {kFloat}}, {&B::total, "softmaxSum", {kFloat}},
           {&B::query_lengths, "actualSeqLengthsQuery", {kInt32}}, {&B::key_lengths, "actualSeqLengthsKv", {kInt32}},
           {&B::query_rope, "queryRope"}, {&B::key_rope, "keyRope"}, {&B::scale, "scaleValue"},
           {&B::block_size, "sparseBlockSize"}, {&B::layout, "layout"}, {&B::sparse_mode, "sparseMode"},
           {&B::pre_tokens, "preTokens"}, {&B::next_tokens, "nextTokens"}, {&B::deterministic, "deterministic"},
           {&B::query_grad, "dQuery"}, {&B::key_grad, "dKey"}, {&B::value_grad, "dValue"},
           {&B::query_rope_grad, "dQueryRope"}, {&B::key_rope_grad, "dKeyRope"}}),
       .computes = kHalves, .accepts = {like("SparseFlashAttention")},
       .guessed = "its options mean what they do in SparseFlashAttention", .fault = kBadSequences},
      {.name = "KvQuantSparseFlashAttention",
       .body = composite("out = SparseFlashAttention on an INT8 cache, with a scale for each tile of a row", kv_quant_sparse_flash, Fields<Q>{
           {&Q::query, "query"}, {&Q::key, "key", {kInt8}}, {&Q::value, "value", {kInt8}}, {&Q::indices, "sparseIndices", {kInt32}},
           {"keyDequantScale", "scales apart from the cache", {kFloat}}, {"valueDequantScale", "scales apart from the cache", {kFloat}},
           {&Q::table, "blockTable", {kInt32}}, {&Q::query_lengths, "actualSeqLengthsQuery", {kInt32}},
           {&Q::key_lengths, "actualSeqLengthsKv", {kInt32}}, {&Q::scale, "scaleValue"}, {&Q::key_mode, "keyQuantMode"},
           {&Q::value_mode, "valueQuantMode"}, {&Q::block_size, "sparseBlockSize"}, {&Q::layout, "layoutQuery"},
           {&Q::key_layout, "layoutKv"}, {&Q::sparse_mode, "sparseMode"}, {&Q::pre_tokens, "preTokens"},
           {&Q::next_tokens, "nextTokens"}, {&Q::attention_mode, "attentionMode"}, {&Q::scale_place, "quantScaleRepoMode"},
           {&Q::tile_size, "tileSize"}, {&Q::rope_depth, "ropeHeadDim"}, {&Q::result, "out"}}),
       .computes = kHalves, .accepts = {documented(kHalves)},
       .note = "A query ends in its rotary part. A row of `key` is its integers, the bytes of its rotary part in the type "
               "of `query`, and the bytes of a FLOAT for each tile. The first columns of `value` have the same scales.",
       .limits = kLimits, .guessed = kGuessed, .fault = kBadSequences},
  });
  // clang-format on
}

}  // namespace foothill::ops

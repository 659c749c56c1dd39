// Attention for inference: caches, pages and valid lengths around the Attention task.
#include <algorithm>
#include <limits>

#include "ops/attention/attention_inputs.h"
#include "ops/attention/attention_limits.h"
#include "ops/attention/families.h"
#include "ops/card/limits.h"
#include "ops/composite/fields.h"

namespace foothill::ops {
namespace {

struct Layouts {
  std::string_view name;
  HeadLayout input;
  HeadLayout output;
};

Layouts layouts_named(Text text) {
  using enum HeadLayout;
  for (const Layouts& known : {Layouts{"BSH", kBsh, kBsh},
                               {"BSND", kBsnd, kBsnd},
                               {"BNSD", kBnsd, kBnsd},
                               {"BNSD_BSND", kBnsd, kBsnd},
                               {"TND", kTnd, kTnd}}) {
    if (known.name == text.value) return known;
  }
  refuse("{} is \"{}\", but it must be BSH, BSND, BNSD, BNSD_BSND or TND", text.name, text.value);
}

// Keys or values, in any of the three ways in which they come: one tensor, one for each batch entry, or pages.
struct Cache {
  std::vector<Val> members;  // [batch or block, head, row, depth]
  std::optional<Val> block_table;

  int64_t room(size_t entry) const {
    if (block_table) return product(block_table->size(1), members[0].size(2));
    return members[members.size() > 1 ? entry : 0].size(2);
  }
  int64_t depth() const { return members[0].size(3); }
  // `entries` is above 1 only for the whole of one tensor.
  Val rows(int64_t entry, int64_t entries, RowRange range) const {
    if (block_table) return paged_rows(members[0], block_table->at(0, entry), range.count);
    const Val& member = members[members.size() > 1 ? entry : 0];
    return (member.size(0) > 1 ? member.slice(0, entry, entries) : member).slice(2, range.first, range.count);
  }
};

Cache cache_of(const std::vector<In>& list, int64_t entries, HeadLayout layout, Int64 heads, OptionalIn block_table,
               Int64 block_size) {
  Cache cache{.members = {}, .block_table = block_table};
  for (const In& member : list) {
    kManualLimits.note_if_strided(member);
    const Val& rows = cache.members.emplace_back(block_table ? by_blocks(member, layout, heads, block_size)
                                                             : by_heads(member, layout, heads));
    const int64_t batch = list.size() == 1 ? entries : 1;
    if ((!block_table && rows.size(0) != batch) || rows.size(3) != cache.depth()) {
      refuse("{} has shape {}, but it must have a batch of {} and heads of size {}", member.name(),
             to_text(member.shape()), batch, cache.depth());
    }
  }
  return cache;
}

void check_caches(const In& query, const std::vector<In>& key, const std::vector<In>& value, size_t most_members) {
  if (key.size() != 1 && key.size() != most_members)
    refuse("key has {} members, but it must have one{}", key.size(),
           most_members > 1 ? ", or one for each batch entry" : "");
  if (value.size() != key.size())
    refuse("value has length {}, but it must have the length of key, {}", value.size(), key.size());
  for (size_t m = 0; m < key.size(); ++m) {
    require_same_type(key[m], query);
    require_same_type(value[m], query);
    require_rank(key[m], 3, 4);
    require_rank(value[m], key[m].rank());
    // Its heads may have another size, if neither is empty.
    const bool has_depths = key[m].size(-1) > 0 && value[m].size(-1) > 0;
    require_shape(value[m], key[m].shape_with(-1, (has_depths ? value : key)[m].size(-1)));
  }
}

// Arrays are [batch, head, row, column].
struct Heads {
  Val query;
  Val result;
  std::optional<Val> log_sum_exp;
  std::optional<Val> bias;
  Sparsity sparsity;
  Val scale;

  // For some batch entries that have the same valid lengths.
  void attend_to(const Val& key, const Val& value, int64_t entry, RowRange rows) const {
    const auto grouped = [&](const Val& x) { return x.split(1, key.size(1), x.size(1) / key.size(1)); };
    const auto own = [&](const Val& x, int64_t first_row) {
      return grouped(x.slice(0, x.size(0) > 1 ? entry : 0, key.size(0)).slice(2, first_row, rows.count));
    };
    Attention attention{own(query, rows.first), key.unsqueeze(2), value.unsqueeze(2), scale};
    if (bias) attention.bias = own(*bias, 0).slice(-1, 0, key.size(2));
    if (sparsity.mask) attention.mask = own(*sparsity.mask, 0).slice(-1, 0, key.size(2));
    attention.band = sparsity.band(rows.count, key.size(2));
    if (!log_sum_exp) return attend(attention, own(result, rows.first), std::nullopt);
    const Val target = own(*log_sum_exp, rows.first);
    const SoftmaxStatistics statistics{scratch(target.shape(), kFloat), scratch(target.shape(), kFloat)};
    attend(attention, own(result, rows.first), statistics);
    store(target, statistics.largest + log(statistics.total));
  }

  // Queries past the valid length see no key.
  void clear_rows_from(int64_t entry, int64_t first) const {
    const auto rest = [&](const Val& x) { return x.slice(0, entry, 1).slice(2, first, x.size(2) - first); };
    store(rest(result), constant(0, kFloat));
    if (log_sum_exp) store(rest(*log_sum_exp), constant(-std::numeric_limits<double>::infinity(), kFloat));
  }
};

struct InferenceArguments {
  In query;
  std::vector<In> key, value;
  std::optional<In> pse_shift, mask, block_table;
  std::optional<Ints> query_lengths, key_lengths, prefix_length;
  Double scale;
  Text layout;
  Int64 query_heads, key_heads, pre_tokens, next_tokens, sparse_mode, inner_precise, block_size;
  Int64 antiquant_mode, key_mode, value_mode;
  bool wants_log_sum_exp;
  Out out;
  std::optional<Out> log_sum_exp;
};

void check_options(const InferenceArguments& given) {
  if (given.prefix_length && given.prefix_length->size() > 0)
    refuse_present(given.prefix_length->name, "shared prefixes");
  if (given.wants_log_sum_exp && !given.log_sum_exp)
    fail(ACLNN_ERR_PARAM_NULLPTR, "softmaxLse is null, but softmaxLseFlag asks for it");
  require_between(given.antiquant_mode, 0, 1);
  for (const Int64 mode : {given.key_mode, given.value_mode}) require_between(mode, 0, 5);
  require_between(given.inner_precise, 0, 3);
}

void note_options(const InferenceArguments& given, const AttentionSizes& sizes, bool reads_mask) {
  kManualLimits.note_if_strided(given.query);
  if (reads_mask) note_inference_mask(*given.mask, sizes);
  if (given.block_table) {
    note_paging(given.block_size, product(given.block_table->size(1), given.block_size),
                {reads_mask ? given.mask : std::nullopt, given.pse_shift}, sizes);
  }
  if (sizes.by_tokens || sizes.queries != 1) return;
  kPlugInLimits.note_if_above("with one query, innerPrecise", given.inner_precise, 1);
  if (given.pse_shift)
    kPlugInLimits.note_unless_multiple("with one query and pseShift, the size of a head", sizes.depth, 16);
  if (given.layout.value == "BNSD_BSND") kPlugInLimits.note("inputLayout is BNSD_BSND", "that needs several queries");
}

void fused_infer_attention_score(const InferenceArguments& given) {
  check_options(given);
  require_between(given.query_heads, 1);
  const Int64 key_heads = require_between(given.key_heads, 0) == 0 ? given.query_heads : given.key_heads;
  require_divisor(key_heads, given.query_heads.name, given.query_heads);

  const Layouts layouts = layouts_named(given.layout);
  const bool by_tokens = layouts.input == HeadLayout::kTnd;
  const Val q = by_heads(given.query, layouts.input, given.query_heads);
  const int64_t batch = require_between("the batch of query", q.size(0), 0, 65536);
  if ((by_tokens || given.block_table) && (!given.key_lengths || given.key_lengths->size() == 0))
    refuse("actualSeqLengthsKv is null or empty, but {} needs it", by_tokens ? "TND" : "blockTable");
  if (by_tokens) {
    for (OptionalIn extra : {given.pse_shift, given.block_table}) require_absent(extra, "that together with TND");
    if (!given.query_lengths || given.query_lengths->size() != given.key_lengths->size())
      refuse("actualSeqLengths must have the length of actualSeqLengthsKv, {}, for TND", given.key_lengths->size());
  }
  if (given.block_table) {
    require_rank(*given.block_table, 2);
    require_shape(*given.block_table, given.block_table->shape_with(0, batch));
  }
  check_caches(given.query, given.key, given.value, given.block_table ? 1 : batch);
  const Cache keys = cache_of(given.key, batch, layouts.input, key_heads, given.block_table, given.block_size);
  const Cache values = cache_of(given.value, batch, layouts.input, key_heads, given.block_table, given.block_size);
  if (keys.depth() != q.size(3))
    refuse("{}, but it must have heads of size {}, as query has", shape_text(given.key[0]), q.size(3));
  if (by_tokens) require_all_queries(given.query, *given.query_lengths);

  Shape rooms(batch);
  for (size_t b = 0; b < rooms.size(); ++b) rooms[b] = keys.room(b);
  const std::vector<RowRange> key_rows =
      by_tokens ? token_rows(*given.key_lengths, rooms[0])
                : valid_rows(given.key_lengths, rooms, given.query.soc(), reported("vllm-project/vllm-ascend#8107"));
  const std::vector<RowRange> query_rows =
      by_tokens ? token_rows(*given.query_lengths, q.size(2))
                : valid_rows(q.size(2) > 1 ? given.query_lengths : std::nullopt, Shape(batch, q.size(2)),
                             given.query.soc(), {Evidence::kManual});
  const Shape scores = q.shape_with(3, key_rows.empty() ? 0 : std::ranges::max(key_rows, {}, &RowRange::count).count);
  const AttentionSizes sizes{.by_tokens = by_tokens,
                             .batch = std::ssize(key_rows),
                             .heads = given.query_heads,
                             .key_heads = key_heads,
                             .queries = q.size(2),
                             .keys = given.block_table || rooms.empty() ? scores[3] : std::ranges::max(rooms),
                             .depth = keys.depth(),
                             .value_depth = values.depth()};
  check_inference_sizes(given.query, sizes);

  require_same_type(given.out, given.query);
  Heads heads{q,
              by_heads(given.out.in_shape(shape_in(layouts.output, q.shape_with(3, values.depth()))), layouts.output,
                       given.query_heads),
              {},
              {},
              Sparsity(
                  given.mask, given.sparse_mode, given.pre_tokens, given.next_tokens,
                  [&](const In& x) { return mask_for(x, scores); }, !by_tokens && q.size(2) == 1),
              given.scale.to(kFloat)};
  if (given.wants_log_sum_exp) {
    const HeadLayout layout = by_tokens ? HeadLayout::kTnd : HeadLayout::kBnsd;
    const Out out = given.log_sum_exp->in_shape(shape_in(layout, q.shape_with(3, 1)));
    heads.log_sum_exp = by_heads(out, layout, given.query_heads);
  }
  if (given.pse_shift) {
    require_same_type(*given.pse_shift, given.query);
    heads.bias = bias_for(*given.pse_shift, scores);
  }
  note_options(given, sizes, heads.sparsity.mask.has_value());
  if (q.count() == 0) return;

  const auto all_alike = [](const std::vector<RowRange>& rows) {
    return std::ranges::all_of(rows, [&](RowRange range) { return range.count == rows[0].count; });
  };
  const bool at_once =
      !by_tokens && !given.block_table && given.key.size() == 1 && all_alike(key_rows) && all_alike(query_rows);
  const int64_t entries = at_once ? batch : 1;
  for (int64_t b = 0; b < std::ssize(query_rows); b += entries)
    heads.attend_to(keys.rows(b, entries, key_rows[b]), values.rows(b, entries, key_rows[b]), b, query_rows[b]);
  if (by_tokens) return;
  for (int64_t b = 0; b < batch; ++b) heads.clear_rows_from(b, query_rows[b].count);
}

Fields<InferenceArguments> inference_fields() {
  using A = InferenceArguments;
  constexpr const char* kQuantised = "quantised attention";
  constexpr const char* kLeftPadding = "padding on the left";
  constexpr const char* kPrefixes = "shared prefixes";
  // clang-format off
  return {
      {&A::query, "query"}, {&A::key, "key"}, {&A::value, "value"}, {&A::pse_shift, "pseShift"},
      {&A::mask, "attenMask", {kBool, kInt8, kUInt8}},
      {&A::query_lengths, "actualSeqLengths"}, {&A::key_lengths, "actualSeqLengthsKv"},
      {"deqScale1", kQuantised}, {"quantScale1", kQuantised}, {"deqScale2", kQuantised}, {"quantScale2", kQuantised},
      {"quantOffset2", kQuantised}, {"antiquantScale", kQuantised}, {"antiquantOffset", kQuantised},
      {&A::block_table, "blockTable", {kInt32}},
      {"queryPaddingSize", kLeftPadding, {kInt64}}, {"kvPaddingSize", kLeftPadding, {kInt64}},
      {"keyAntiquantScale", kQuantised}, {"keyAntiquantOffset", kQuantised},
      {"valueAntiquantScale", kQuantised}, {"valueAntiquantOffset", kQuantised},
      {"keySharedPrefix", kPrefixes}, {"valueSharedPrefix", kPrefixes}, {&A::prefix_length, "actualSharedPrefixLen"},
      {&A::query_heads, "numHeads"}, {&A::scale, "scaleValue"}, {&A::pre_tokens, "preTokens"}, {&A::next_tokens, "nextTokens"},
      {&A::layout, "inputLayout"}, {&A::key_heads, "numKeyValueHeads"}, {&A::sparse_mode, "sparseMode"},
      {&A::inner_precise, "innerPrecise"}, {&A::block_size, "blockSize"}, {&A::antiquant_mode, "antiquantMode"},
      {&A::wants_log_sum_exp, "softmaxLseFlag"}, {&A::key_mode, "keyAntiquantMode"}, {&A::value_mode, "valueAntiquantMode"},
      {&A::out, "attentionOut"}, {&A::log_sum_exp, "softmaxLse", {kFloat}},
  };
  // clang-format on
}

}  // namespace

std::vector<Operator> inference_attention() {
  constexpr const char* kRotary = "separate rotary parts";
  const auto v2 = inference_fields();
  const auto v3 = with_fields_before(
      "numHeads", v2, {{"queryRope", kRotary}, {"keyRope", kRotary}, {"keyRopeAntiquantScale", kRotary}});
  // clang-format off
  return with_guesses({
      {.name = "FusedInferAttentionScoreV2", .header = "fused_infer_attention_score_v2",
       .body = composite("attentionOut = softmax(scaleValue * query @ key^T + pseShift) @ value", fused_infer_attention_score, v2),
       .computes = kHalves,
       .accepts = {manual()},
       .source = Source::kClient,
       .note = "It has the layouts BSH, BSND, BNSD, BNSD_BSND and TND, head groups, a mask in which non-zero hides a "
               "key, valid lengths, the sparse modes 0 to 4, a paged cache and `softmaxLse`. The heads of `value` may "
               "have another size than those of `key`. The quantisation factors, the padding sizes and the shared "
               "prefix are refused, as are `pseShift` and `blockTable` with TND.",
       .limits = kInferenceAttentionLimits,
       .guessed = "a query that sees no key, or lies past its valid length, gives zeros and a `softmaxLse` of -infinity"},
  }, {
      {.name = "FusedInferAttentionScoreV3",
       .body = composite("as FusedInferAttentionScoreV2", fused_infer_attention_score, v3), .computes = kHalves,
       .accepts = {documented(kHalves)},
       .note = "Its three further tensors are refused.",
       .limits = kInferenceAttentionLimits},
  });
  // clang-format on
}

}  // namespace foothill::ops

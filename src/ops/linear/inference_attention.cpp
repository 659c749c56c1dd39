// Attention for inference: caches, pages and valid lengths around the Attention task.
#include <algorithm>
#include <limits>

#include "ops/composite/composite.h"
#include "ops/linear/attention_inputs.h"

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
  // `entries` is above 1 only for the whole of one tensor.
  Val rows(int64_t entry, int64_t entries, RowRange range) const {
    if (block_table) return paged_rows(members[0], block_table->at(0, entry), range.count);
    const Val& member = members[members.size() > 1 ? entry : 0];
    return (member.size(0) > 1 ? member.slice(0, entry, entries) : member).slice(2, range.first, range.count);
  }
};

Cache cache_of(const std::vector<In>& list, const Val& query, HeadLayout layout, Int64 heads, OptionalIn block_table,
               Int64 block_size) {
  Cache cache{.members = {}, .block_table = block_table};
  for (const In& member : list) {
    note_if_strided(member);
    const Val& rows = cache.members.emplace_back(block_table ? by_blocks(member, layout, heads, block_size)
                                                             : by_heads(member, layout, heads));
    const int64_t batch = list.size() == 1 ? query.size(0) : 1;
    if ((!block_table && rows.size(0) != batch) || rows.size(3) != query.size(3)) {
      refuse("{} has shape {}, but it must have a batch of {} and heads of size {}", member.name(),
             to_text(member.shape()), batch, query.size(3));
    }
  }
  return cache;
}

void check_caches(const In& query, const std::vector<In>& key, const std::vector<In>& value, size_t most_members) {
  if (key.empty() || (key.size() != 1 && key.size() != most_members))
    refuse("key has {} members, but it must have one{}", key.size(),
           most_members > 1 ? ", or one for each batch entry" : "");
  if (value.size() != key.size())
    refuse("value has length {}, but it must have the length of key, {}", value.size(), key.size());
  for (size_t m = 0; m < key.size(); ++m) {
    require_same_type(key[m], query);
    require_same_type(value[m], query);
    require_same_shape(value[m], key[m]);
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

void note_limits(const Val& query, int64_t key_heads, Int64 inner_precise, OptionalIn block_table, Int64 block_size) {
  const bool one_query = query.size(2) == 1;
  note_if_above("the number of heads", query.size(1), 256);
  note_if_above("the number of heads that share a key", query.size(1) / key_heads, 64);
  note_if_above("the size of a head", query.size(3), 512);
  if (one_query) note_if_above("with one query, innerPrecise", inner_precise, 1);
  if (!one_query && query.size(3) % 16 != 0)
    note_not_portable(fmt::format("the size of a head is {}, but the manual asks for a multiple of 16", query.size(3)));
  const int64_t unit = one_query ? 16 : 128;
  if (block_table && (block_size % unit != 0 || block_size > 512))
    note_not_portable(
        fmt::format("blockSize is {}, but the manual asks for a multiple of {} up to 512", block_size.value, unit));
}

// `Rotary` are the tensors that V3 adds.
template <class... Rotary>
struct Inference {
  static void run(In query, const std::vector<In>& key, const std::vector<In>& value, OptionalIn pse_shift,
                  OptionalIn mask, OptionalInts query_lengths, OptionalInts key_lengths, OptionalIn deq_scale1,
                  OptionalIn quant_scale1, OptionalIn deq_scale2, OptionalIn quant_scale2, OptionalIn quant_offset2,
                  OptionalIn antiquant_scale, OptionalIn antiquant_offset, OptionalIn block_table,
                  OptionalIn query_padding, OptionalIn key_padding, OptionalIn key_scale, OptionalIn key_offset,
                  OptionalIn value_scale, OptionalIn value_offset, OptionalIn key_prefix, OptionalIn value_prefix,
                  OptionalInts prefix_length, Rotary... rotary, Int64 query_heads, Double scale, Int64 pre_tokens,
                  Int64 next_tokens, Text layout_name, Int64 given_key_heads, Int64 sparse_mode, Int64 inner_precise,
                  Int64 block_size, Int64 antiquant_mode, bool wants_log_sum_exp, Int64 key_mode, Int64 value_mode,
                  Out out, const std::optional<Out>& log_sum_exp) {
    for (OptionalIn factor : {deq_scale1, quant_scale1, deq_scale2, quant_scale2, quant_offset2, antiquant_scale,
                              antiquant_offset, key_scale, key_offset, value_scale, value_offset})
      require_absent(factor, "quantised attention");
    for (OptionalIn padding : {query_padding, key_padding}) require_absent(padding, "padding on the left");
    for (OptionalIn prefix : {key_prefix, value_prefix}) require_absent(prefix, "shared prefixes");
    if (prefix_length && prefix_length->size() > 0) refuse_present(prefix_length->name, "shared prefixes");
    (require_absent(rotary, "separate rotary parts"), ...);
    if (wants_log_sum_exp && !log_sum_exp)
      fail(ACLNN_ERR_PARAM_NULLPTR, "softmaxLse is null, but softmaxLseFlag asks for it");
    require_between(antiquant_mode, 0, 1);
    for (const Int64 mode : {key_mode, value_mode}) require_between(mode, 0, 5);
    require_between(inner_precise, 0, 3);
    require_between(query_heads, 1);
    const Int64 key_heads = require_between(given_key_heads, 0) == 0 ? query_heads : given_key_heads;
    require_divisor(key_heads, query_heads.name, query_heads);

    const Layouts layouts = layouts_named(layout_name);
    const bool by_tokens = layouts.input == HeadLayout::kTnd;
    const Val q = by_heads(query, layouts.input, query_heads);
    const int64_t batch = require_between("the batch of query", q.size(0), 0, 65536);
    if ((by_tokens || block_table) && (!key_lengths || key_lengths->size() == 0))
      refuse("actualSeqLengthsKv is null or empty, but {} needs it", by_tokens ? "TND" : "blockTable");
    if (by_tokens) {
      for (OptionalIn extra : {pse_shift, block_table}) require_absent(extra, "that together with TND");
      if (!query_lengths || query_lengths->size() != key_lengths->size())
        refuse("actualSeqLengths must have the length of actualSeqLengthsKv, {}, for TND", key_lengths->size());
    }
    if (block_table) {
      require_rank(*block_table, 2);
      require_shape(*block_table, block_table->shape_with(0, batch));
    }
    check_caches(query, key, value, block_table ? 1 : batch);
    const Cache keys = cache_of(key, q, layouts.input, key_heads, block_table, block_size);
    const Cache values = cache_of(value, q, layouts.input, key_heads, block_table, block_size);
    note_if_strided(query);
    note_limits(q, key_heads, inner_precise, block_table, block_size);

    Shape rooms(batch);
    for (size_t b = 0; b < rooms.size(); ++b) rooms[b] = keys.room(b);
    const std::vector<RowRange> key_rows =
        by_tokens ? token_rows(*key_lengths, rooms[0]) : valid_rows(key_lengths, rooms);
    const std::vector<RowRange> query_rows =
        by_tokens ? token_rows(*query_lengths, q.size(2))
                  : valid_rows(q.size(2) > 1 ? query_lengths : std::nullopt, Shape(batch, q.size(2)));
    const Shape scores = q.shape_with(3, key_rows.empty() ? 0 : std::ranges::max(key_rows, {}, &RowRange::count).count);

    require_same_type(out, query);
    require_shape(out, shape_in(layouts.output, q.shape()));
    Heads heads{q,
                by_heads(out, layouts.output, query_heads),
                {},
                {},
                Sparsity(
                    mask, sparse_mode, pre_tokens, next_tokens, [&](const In& x) { return mask_for(x, scores); },
                    !by_tokens && q.size(2) == 1),
                scale.to(kFloat)};
    if (wants_log_sum_exp) {
      const HeadLayout layout = by_tokens ? HeadLayout::kTnd : HeadLayout::kBnsd;
      require_shape(*log_sum_exp, shape_in(layout, q.shape_with(3, 1)));
      heads.log_sum_exp = by_heads(*log_sum_exp, layout, query_heads);
    }
    if (pse_shift) {
      require_same_type(*pse_shift, query);
      heads.bias = bias_for(*pse_shift, scores);
    }
    if (q.count() == 0) return;

    const auto all_alike = [](const std::vector<RowRange>& rows) {
      return std::ranges::all_of(rows, [&](RowRange range) { return range.count == rows[0].count; });
    };
    const bool at_once = !by_tokens && !block_table && key.size() == 1 && all_alike(key_rows) && all_alike(query_rows);
    const int64_t entries = at_once ? batch : 1;
    for (int64_t b = 0; b < std::ssize(query_rows); b += entries)
      heads.attend_to(keys.rows(b, entries, key_rows[b]), values.rows(b, entries, key_rows[b]), b, query_rows[b]);
    for (int64_t b = 0; b < batch; ++b) {
      const RowRange last = by_tokens ? query_rows.back() : query_rows[b];
      heads.clear_rows_from(b, last.first + last.count);
    }
  }
};

}  // namespace

std::vector<Operator> inference_attention() {
  const auto lacking = [](const char* name) { return Parameter(name, kEveryType | kInt4); };
  // clang-format off
  const std::vector<Parameter> parameters{"query", "key", "value", "pseShift", {"attenMask", {kBool, kInt8, kUInt8}}, "actualSeqLengths",
                      "actualSeqLengthsKv", lacking("deqScale1"), lacking("quantScale1"), lacking("deqScale2"),
                      lacking("quantScale2"), lacking("quantOffset2"), lacking("antiquantScale"),
                      lacking("antiquantOffset"), {"blockTable", {kInt32}}, {"queryPaddingSize", {kInt64}},
                      {"kvPaddingSize", {kInt64}}, lacking("keyAntiquantScale"), lacking("keyAntiquantOffset"),
                      lacking("valueAntiquantScale"), lacking("valueAntiquantOffset"), lacking("keySharedPrefix"),
                      lacking("valueSharedPrefix"), "actualSharedPrefixLen", "numHeads", "scaleValue", "preTokens",
                      "nextTokens", "inputLayout", "numKeyValueHeads", "sparseMode", "innerPrecise", "blockSize",
                      "antiquantMode", "softmaxLseFlag", "keyAntiquantMode", "valueAntiquantMode", "attentionOut",
                      {"softmaxLse", {kFloat}}};
  std::vector<Parameter> with_rotary = parameters;
  with_rotary.insert(std::ranges::find(with_rotary, std::string_view("numHeads"), &Parameter::name),
                     {lacking("queryRope"), lacking("keyRope"), lacking("keyRopeAntiquantScale")});
  return with_guesses({
      {.name = "FusedInferAttentionScoreV2", .header = "fused_infer_attention_score_v2",
       .parameters = parameters,
       .body = composite("attentionOut = softmax(scaleValue * query @ key^T + pseShift) @ value", Inference<>::run),
       .types = kHalves, .evidence = Evidence::kClient,
       .note = "It has the layouts BSH, BSND, BNSD, BNSD_BSND and TND, head groups, a mask in which non-zero hides a "
               "key, valid lengths, the sparse modes 0 to 4, a paged cache and `softmaxLse`. The quantisation factors, "
               "the padding sizes and the shared prefix are refused, as are `pseShift` and `blockTable` with TND.",
       .guessed = "a query that sees no key, or lies past its valid length, gives zeros and a `softmaxLse` of -infinity"},
  }, {
      {.name = "FusedInferAttentionScoreV3", .parameters = with_rotary,
       .body = composite("as FusedInferAttentionScoreV2", Inference<OptionalIn, OptionalIn, OptionalIn>::run), .types = kHalves,
       .note = "Its three further tensors are refused."},
  });
  // clang-format on
}

}  // namespace foothill::ops

// The two attentions of native sparse attention (NSA): one to compressed keys, which also chooses blocks of the whole
// keys, and one to those blocks.
#include "ops/attention/attention_inputs.h"
#include "ops/sparse_attention/families.h"
#include "ops/sparse_attention/selected_attention.h"

namespace foothill::ops {
namespace {

using namespace sparse;

struct NsaArguments {
  In query, key, value, indices;
  std::optional<In> mask, forced, table;
  std::optional<Ints> query_lengths, key_lengths, block_totals;
  Lengths cached_lengths;  // in decoding, where they change at every step and must not need a new plan
  Double scale;
  Text layout;
  Int64 heads, key_heads, sparse_mode, block_size, block_count, window, stride, page_size;
  Out largest, total, result, chosen;
};

struct NsaBackwardArguments : NsaArguments {
  In saved_result, result_grad, saved_largest, saved_total;
  Out query_grad, key_grad, value_grad;
};

struct NsaInputs {
  Tokens tokens;
  Heads heads;
  Val values;
};

NsaInputs training_inputs(const NsaArguments& given) {
  choice_of(given.layout, {"TND"});
  const Tokens tokens(side_of(given.query, Packing::kPacked, lengths_from(given.query_lengths, "actualSeqQLen")),
                      side_of(given.key, Packing::kPacked, lengths_from(given.key_lengths, "actualSeqKvLen")), {},
                      false);
  require_option(given.heads, given.query.size(1));
  return {tokens, Heads(tokens, given.query, given.key), values_in(tokens, given.value, given.key)};
}

// One query for each sequence, and a paged cache.
NsaInputs decoding_inputs(const NsaArguments& given) {
  const auto layout = std::array{HeadLayout::kTnd, HeadLayout::kBsnd, HeadLayout::kBsh}.at(
      choice_of(given.layout, {"TND", "BSND", "BSH"}));
  require_option(given.sparse_mode, 0);
  require_divisor(given.key_heads, given.heads.name, require_between(given.heads, 1));
  require_not_empty(given.query);
  const Val queries = by_heads(given.query, layout, given.heads);
  const int64_t batch = given.query.size(0);
  const auto is_one = [](int64_t length) { return length == 1; };
  if ((layout != HeadLayout::kTnd && queries.size(2) != 1) ||
      (given.query_lengths && !std::ranges::all_of(given.query_lengths->values, is_one)))
    refuse("query or actualSeqQLen gives a sequence other than one query, but Foothill decodes one at a time");
  const auto rows_of = [&](const In& cache) {
    require_same_type(cache, given.query);
    require_not_empty(cache);
    const Val rows =
        by_heads(cache, cache.rank() == 3 ? HeadLayout::kBsh : HeadLayout::kBsnd, given.key_heads).move_axis(1, 2);
    require_option(given.page_size, rows.size(1));
    return rows;
  };
  const Val keys = rows_of(given.key);
  const Val values = rows_of(given.value);
  if (keys.size(3) != queries.size(3) || values.size(0) != keys.size(0)) {
    refuse(
        "query, key and value have the shapes {}, {} and {}, but key must have the head size of query and the pages "
        "of value",
        to_text(given.query.shape()), to_text(given.key.shape()), to_text(given.value.shape()));
  }
  const Lengths& lengths = given.cached_lengths;
  if (std::cmp_not_equal(lengths.size(), batch))
    refuse("{} has {} values, but there are {} sequences", lengths.name(), lengths.size(), batch);
  const Tokens tokens({Packing::kPadded, {batch}, {"actualSeqQLen"}},
                      {Packing::kPaged, {keys.size(0), keys.size(1)}, {lengths.name(), lengths.on_device()}},
                      given.table, false);
  lengths.require([room = tokens.most_keys()](const Ints& all) {
    for (size_t s = 0; s < all.size(); ++s) require_between(all[s], 0, room);
  });
  const Shape grouped{batch, given.key_heads, given.heads / given.key_heads, keys.size(3)};
  return {tokens, Heads(in_memory(given.query.reshape(grouped)), keys), values};
}

// From [token, head, column] to the layout of the decoding queries.
Val as_decoded(const NsaArguments& given, const Val& x) {
  if (given.layout.value == "TND") return x;
  return given.layout.value == "BSND" ? x.unsqueeze(1) : x.reshape({x.size(0), 1, x.size(1) * x.size(2)});
}

SelectedAttention selection_of(const NsaArguments& given, const NsaInputs& in) {
  const Shape shape{in.tokens.count(), in.heads.groups(), require_between(given.block_count, 1, kLargestBlock)};
  require_between(given.sparse_mode, 0, 2);
  require_shape(given.indices, given.indices.rank() == 4 ? Shape{shape[0], 1, shape[1], shape[2]} : shape);
  return {in.tokens, in.heads, given.indices.reshape(shape), require_between(given.block_size, 1, kLargestBlock),
          given.scale.to(kFloat)};
}

void nsa_selected_attention(const NsaArguments& given) {
  const NsaInputs in = training_inputs(given);
  const Attended found = selection_of(given, in).forward(in.values);
  given.largest = copies_of(in.heads.ungrouped(found.statistics.largest));
  given.total = copies_of(in.heads.ungrouped(found.statistics.total));
  given.result = in.heads.ungrouped(found.result);
}

void nsa_selected_attention_grad(const NsaBackwardArguments& given) {
  const NsaInputs in = training_inputs(given);
  const auto per_head = [&](const In& x, int64_t columns) {
    return in.heads.grouped(in.tokens.per_query(x, {given.heads, columns}));
  };
  const auto statistic = [&](const In& x) { return per_head(x, kCopies).slice(3, 0, 1); };
  const int64_t depth = in.values.size(3);
  const Attended saved{per_head(given.saved_result, depth),
                       {statistic(given.saved_largest), statistic(given.saved_total)}};
  const AttentionGradients grads =
      selection_of(given, in).backward(in.values, saved, per_head(given.result_grad, depth));
  given.query_grad = in.heads.ungrouped(grads.queries).to(given.query.type());
  given.key_grad = grads.keys.at(0, 0).to(given.query.type());
  given.value_grad = grads.values.at(0, 0).to(given.query.type());
}

void nsa_selected_attention_infer(const NsaArguments& given) {
  const NsaInputs in = decoding_inputs(given);
  given.result = as_decoded(given, in.heads.ungrouped(selection_of(given, in).forward(in.values).result));
}

void require_nested_windows(const NsaArguments& given) {
  require_between(given.block_count, 1, kLargestBlock);
  require_between(given.window, 1, require_between(given.block_size, 1, kLargestBlock));
  for (const Int64 size : {given.window, given.block_size}) require_divisor(given.stride, size.name, size);
}

// From the shares of the compressed keys, [token, group, key], to [token, group, block]. Block j counts the keys back
// from the first of the next block, each as often as a stride of the block and one of a window add up to its distance.
Val importance_of(const NsaArguments& given, const Val& shares, int64_t blocks) {
  const int64_t per_block = given.block_size / given.stride;
  const int64_t per_window = given.window / given.stride;
  const int64_t reach = per_block + per_window - 1;
  const Val distance = positions(reach);
  const Val key = (positions(blocks).unsqueeze(1) + 1) * per_block - distance;
  const Val inside = clamp(key, 0, shares.size(2) - 1);
  const Val times = stored_copy((equal(key, inside) * min(min(distance + 1, reach - distance), per_window)).to(kFloat));
  return stored_copy(sum(take(shares, 2, stored_copy(inside)) * times, {3})).squeeze({3});
}

// The blocks that a token chooses among.
struct Candidates {
  int64_t most;
  Val count;                                // [token, 1, 1]
  std::function<Val(Chunk)> always_chosen;  // broadcasts to [token, 1, most]
};

// The rows of a mask for the tokens of a chunk, as [token, 1, column].
Val mask_rows(const In& mask, const Tokens& tokens, Chunk chunk, int64_t columns) {
  require_rank(mask, 2);
  if (mask.size(0) < tokens.most_queries() || mask.size(1) < columns)
    refuse("{}, but it must cover {} by {}", shape_text(mask), tokens.most_queries(), columns);
  return stored_copy(pick(mask.slice(1, 0, columns).unsqueeze(0), {{1, chunk.of(tokens.place())}}));
}

// Gives the attention, and the chosen blocks as [token, group, choice].
std::pair<Attended, Val> attend_and_choose(const NsaArguments& given, const NsaInputs& in, const Candidates& blocks) {
  const auto& [tokens, heads, values] = in;
  const Shape per_head = heads.queries.shape_with(3, 1);
  const Attended all{scratch(heads.queries.shape_with(3, values.size(3)), values.type()),
                     {scratch(per_head, kFloat), scratch(per_head, kFloat)}};
  const Val chosen = scratch({tokens.count(), heads.groups(), given.block_count}, kInt32);
  const Shape gathered{heads.groups(), tokens.most_keys(), heads.depth() + values.size(3) + heads.members()};
  for (const Chunk chunk : chunks_of(tokens.count(), count_of(gathered))) {
    const KeyChoice choice = tokens.all_keys(chunk);
    Val scores = matmul(chunk.of(heads.queries), transposed(heads.gather(choice)), kFloat) * given.scale.to(kFloat);
    if (given.mask)
      scores = where(mask_rows(*given.mask, tokens, chunk, tokens.most_keys()).unsqueeze(1), -HUGE_VAL, scores);
    scores = stored_copy(choice.hide_others(scores));
    const SoftmaxStatistics statistics = statistics_of(scores);
    const Val shares = shares_of(scores, statistics);
    store(chunk.of(all.result), matmul(shares, choice.gather(values), values.type()));
    store(chunk.of(all.statistics.largest), statistics.largest);
    store(chunk.of(all.statistics.total), statistics.total);

    const Val count = chunk.of(blocks.count);
    const Val importance = importance_of(given, stored_copy(sum(shares, {2})).squeeze({2}), blocks.most);
    const Val ranked =
        where(positions(blocks.most) < count, where(blocks.always_chosen(chunk), HUGE_VAL, importance), -HUGE_VAL);
    store(chunk.of(chosen), best_places(ranked, count, given.block_count));
  }
  return {all, chosen};
}

void nsa_compress_attention(const NsaArguments& given) {
  const NsaInputs in = training_inputs(given);
  const Tokens& tokens = in.tokens;
  require_nested_windows(given);
  require_between(given.sparse_mode, 0, 1);
  const Ints& query_totals = needed_by("the layout", given.query_lengths, "actualSeqQLen");
  const Ints& block_totals = needed_by("the choice of blocks", given.block_totals, "actualSelSeqKvLen");
  require_option(query_totals[query_totals.size() - 1], tokens.count());
  require_length(block_totals, {query_totals.size()});
  Shape counts;
  std::ranges::transform(sequences_from(block_totals, INT32_MAX), std::back_inserter(counts), &Chunk::count);
  const int64_t most = std::max<int64_t>(std::ranges::max(counts), 1);
  const auto forced = [&](Chunk chunk) {
    return given.forced ? mask_rows(*given.forced, tokens, chunk, most) : constant(0, kInt32);
  };
  const auto [found, chosen] =
      attend_and_choose(given, in, {most, stored_copy(take(vector_of(counts), 0, tokens.sequence())), forced});

  // The statistics of each sequence lie together as [head, query], which is how the gradient of attention reads them.
  const Val first = positions(tokens.count()).reshape({tokens.count(), 1, 1}) - tokens.place();
  const Val places = stored_copy(first * given.heads.value + positions(given.heads).unsqueeze(1) * tokens.companions() +
                                 tokens.place());
  const auto by_sequence = [&](const Val& statistic) {
    const Val flat = scratch({statistic.count()}, kFloat);
    store(take(flat, 0, places), in.heads.ungrouped(statistic));
    return copies_of(flat.reshape(places.shape()));
  };
  given.largest = by_sequence(found.statistics.largest);
  given.total = by_sequence(found.statistics.total);
  given.result = in.heads.ungrouped(found.result);
  given.chosen = chosen;
}

void nsa_compress_attention_infer(const NsaArguments& given) {
  choice_of(given.layout, {"TND", "BSND"});
  const NsaInputs in = decoding_inputs(given);
  require_nested_windows(given);
  if (given.block_totals && given.block_totals->size() > 0)
    refuse_present(given.block_totals->name, "that in decoding");
  // The blocks that it takes to cover the windows of so many compressed keys.
  const int64_t excess = given.window - given.stride + given.block_size - 1;
  const int64_t most = (in.tokens.most_keys() * given.stride + excess) / given.block_size;
  const Val keys = in.tokens.visible();
  const Val count = stored_copy(select(keys, (keys * given.stride.value + excess) / given.block_size.value, 0));
  const auto ends = [&](Chunk chunk) { return equal(positions(most), 0) + (positions(most) >= chunk.of(count) - 2); };
  const auto [found, chosen] = attend_and_choose(given, in, {most, count, ends});
  given.result = as_decoded(given, in.heads.ungrouped(found.result));
  given.chosen = as_decoded(given, chosen);
}

}  // namespace

std::vector<Operator> nsa_attention() {
  using A = NsaArguments;
  using B = NsaBackwardArguments;
  constexpr TypeSet kMasks{kBool, kUInt8};
  constexpr const char* kDecoding =
      "Each sequence has one query. The cache is [page, row, N * D] or [page, row, N, D], and the lengths are not "
      "totals.";
  // clang-format off
  return from_a2_on({
      {.name = "NsaSelectedAttention",
       .body = composite("attentionOut = softmax(scaleValue * query @ key^T) @ value, over the blocks of keys in topkIndices", nsa_selected_attention, Fields<A>{
           {&A::query, "query"}, {&A::key, "key"}, {&A::value, "value"}, {&A::indices, "topkIndices", {kInt32}},
           {"attenMask", "that mask", kMasks}, {&A::query_lengths, "actualSeqQLen"}, {&A::key_lengths, "actualSeqKvLen"},
           {&A::scale, "scaleValue"}, {&A::heads, "headNum"}, {&A::layout, "inputLayout"}, {&A::sparse_mode, "sparseMode"},
           {&A::block_size, "selectedBlockSize"}, {&A::block_count, "selectedBlockCount"},
           {&A::largest, "softmaxMaxOut", {kFloat}}, {&A::total, "softmaxSumOut", {kFloat}}, {&A::result, "attentionOut"}}),
       .computes = kHalves, .accepts = {tested({kFloat16}), presumed({kBFloat16})},
       .note = "The layout is TND, and the lengths are running totals. `attenMask` is refused, and without it the sparse "
               "mode hides nothing. The softmax is not rounded to 16 bits before the second product, although the plug-in's "
               "test expects that.",
       .guessed = "an index that is negative or past its sequence names no key"},
      {.name = "NsaSelectedAttentionGrad",
       .body = composite("dqOut, dkOut, dvOut = the gradients of that attention", nsa_selected_attention_grad, Fields<B>{
           {&B::query, "query"}, {&B::key, "key"}, {&B::value, "value"}, {&B::saved_result, "attentionOut"},
           {&B::result_grad, "attentionOutGrad"}, {&B::saved_largest, "softmaxMax", {kFloat}}, {&B::saved_total, "softmaxSum", {kFloat}},
           {&B::indices, "topkIndices", {kInt32}}, {&B::query_lengths, "actualSeqQLen"}, {&B::key_lengths, "actualSeqKvLen"},
           {"attenMask", "that mask", kMasks}, {&B::scale, "scaleValue"}, {&B::block_size, "selectedBlockSize"},
           {&B::block_count, "selectedBlockCount"}, {&B::heads, "headNum"}, {&B::layout, "inputLayout"},
           {&B::sparse_mode, "sparseMode"}, {&B::query_grad, "dqOut"}, {&B::key_grad, "dkOut"}, {&B::value_grad, "dvOut"}}),
       .computes = kHalves, .accepts = {like("NsaSelectedAttention")},
       .guessed = "the sparse mode hides nothing, as in the forward pass, although a test that the plug-in skips expects mode 2 to be causal"},
      {.name = "NsaSelectedAttentionInfer",
       .body = composite("out = NsaSelectedAttention on a paged cache", nsa_selected_attention_infer, Fields<A>{
           {&A::query, "query"}, {&A::key, "key"}, {&A::value, "value"}, {&A::indices, "topkIndices", {kInt32}},
           {"attenMask", "that mask", kMasks}, {&A::table, "blockTable", {kInt32}}, {&A::query_lengths, "actualSeqQLen"},
           {&A::cached_lengths, "actualSeqKvLen"}, {&A::layout, "layout"}, {&A::heads, "numHeads"}, {&A::key_heads, "numKeyValueHeads"},
           {&A::block_size, "selectBlockSize"}, {&A::block_count, "selectBlockCount"}, {&A::page_size, "pageBlockSize"},
           {&A::scale, "scaleValue"}, {&A::sparse_mode, "sparseMode"}, {&A::result, "out"}}),
       .computes = kHalves, .accepts = {like("NsaSelectedAttention")}, .note = kDecoding},
      {.name = "NsaCompressAttention",
       .body = composite("attentionOut = softmax(scaleValue * query @ key^T) @ value; topkIndicesOut = the blocks with most of that softmax", nsa_compress_attention, Fields<A>{
           {&A::query, "query"}, {&A::key, "key"}, {&A::value, "value"}, {&A::mask, "attenMask", kMasks}, {&A::forced, "topkMask", kMasks},
           {&A::query_lengths, "actualSeqQLen"}, {&A::key_lengths, "actualSeqKvLen"}, {&A::block_totals, "actualSelSeqKvLen"},
           {&A::scale, "scaleValue"}, {&A::heads, "headNum"}, {&A::layout, "inputLayout"}, {&A::sparse_mode, "sparseMode"},
           {&A::window, "compressBlockSize"}, {&A::stride, "compressStride"}, {&A::block_size, "selectBlockSize"},
           {&A::block_count, "selectBlockCount"}, {&A::largest, "softmaxMaxOut", {kFloat}}, {&A::total, "softmaxSumOut", {kFloat}},
           {&A::result, "attentionOut"}, {&A::chosen, "topkIndicesOut", {kInt32}}}),
       .computes = kHalves, .accepts = {presumed(kHalves)},
       .note = "The layout is TND, and the lengths are running totals. Non-zero hides a key in `attenMask`, and puts a block "
               "first in `topkMask`. The statistics are [T, N, 8], but hold each sequence as [N, S, 8].",
       .guessed = "a query that sees no key gives zeros, and -1 follows the last block of a sequence"},
      {.name = "NsaCompressAttentionInfer",
       .body = composite("out, topkIndicesOut = NsaCompressAttention on a paged cache, with the first block and the last two always chosen", nsa_compress_attention_infer, Fields<A>{
           {&A::query, "query"}, {&A::key, "key"}, {&A::value, "value"}, {"attenMask", "that mask", kMasks},
           {&A::table, "blockTable", {kInt32}}, {&A::query_lengths, "actualSeqQLen"}, {&A::cached_lengths, "actualSeqKvLen"},
           {&A::block_totals, "actualSelSeqKvLen"}, {"topkMask", "that mask", kMasks}, {&A::heads, "numHeads"},
           {&A::key_heads, "numKeyValueHeads"}, {&A::block_size, "selectBlockSize"}, {&A::block_count, "selectBlockCount"},
           {&A::window, "compressBlockSize"}, {&A::stride, "compressStride"}, {&A::scale, "scaleValue"}, {&A::layout, "layout"},
           {&A::page_size, "pageBlockSize"}, {&A::sparse_mode, "sparseMode"}, {&A::result, "out"}, {&A::chosen, "topkIndicesOut", {kInt32}}}),
       .computes = kHalves, .accepts = {presumed(kHalves)}, .note = kDecoding,
       .guessed = "-1 follows the last block of a sequence"},
  });
  // clang-format on
}

}  // namespace foothill::ops

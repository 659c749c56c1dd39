// Attention with a mask that has one entry for each block of queries and keys. A chunk of queries gets its rows of the
// whole mask, so hidden blocks save no arithmetic.
#include "ops/sparse_attention/families.h"
#include "ops/sparse_attention/shared.h"

namespace foothill::ops {
namespace {

using namespace sparse;

struct BlockArguments {
  In query, key, value, mask;
  Ints block_shape;
  std::optional<Ints> query_lengths, key_lengths;
  Text layout, key_layout;
  Int64 key_heads, mask_type, pre_tokens, next_tokens;
  Double scale;
};

struct BlockForwardArguments : BlockArguments {
  Int64 inner_precise, page_size, wants_lse;
  Out result;
  std::optional<Out> lse;
};

struct BlockBackwardArguments : BlockArguments {
  In result_grad, result, lse;
  Out query_grad, key_grad, value_grad;
};

// Some queries of one sequence, with all its keys. Arrays are [batch, group, member, row, column].
struct Strip {
  int64_t sequence;
  int64_t entry;  // in the batch, of which packed sequences have one
  Chunk own;      // within the sequence
  Chunk queries;
  Chunk keys;

  Val query_rows(const Val& x) const { return queries.of(x.slice(0, entry, 1), 3); }
  Val key_rows(const Val& x) const { return keys.of(x.slice(0, entry, 1), 3); }
};

class BlockSparsity {
 public:
  explicit BlockSparsity(const BlockArguments& given)
      : given_(given), packed_(choice_of(given.layout, {"BNSD", "TND"}) == 1) {
    choice_of(given.key_layout, {given.layout.value});
    require_option(given.mask_type, 0);
    for (const Int64 tokens : {given.pre_tokens, given.next_tokens}) require_between(tokens, INT32_MAX, INT64_MAX);
    for (const In& x : {given.query, given.key}) {
      require_rank(x, packed_ ? 3 : 4);
      require_not_empty(x);
    }
    require_divisor(given.key_heads, "the number of heads in query", given.query.size(1));
    Shape key_shape = given.query.shape_with(1, given.key_heads);
    key_shape[packed_ ? 0 : 2] = given.key.size(packed_ ? 0 : 2);
    for (const In& x : {given.key, given.value}) {
      require_same_type(x, given.query);
      require_shape(x, key_shape);
    }
    require_between("the length of blockShape", std::ssize(given.block_shape.values), 2, INT32_MAX);
    for (const size_t i : {0U, 1U}) require_between(given.block_shape[i], 1);
    kPlugInLimits.note_unless_multiple("blockShape[1]", given.block_shape[1], 128);
    if (given.query_lengths.has_value() != given.key_lengths.has_value())
      refuse("actualSeqLengths and actualSeqLengthsKv must be given both or neither");
  }

  // A view of a tensor in the call's layout.
  Val grouped(const Val& x) const {
    const Val heads = packed_ ? x.move_axis(0, 1).unsqueeze(0) : x;
    return heads.split(1, given_.key_heads, x.size(1) / given_.key_heads);
  }

  std::vector<Strip> strips() const {
    const std::vector<Chunk> queries = sequences_of(given_.query, given_.query_lengths, "actualSeqLengths");
    const std::vector<Chunk> keys = sequences_of(given_.key, given_.key_lengths, "actualSeqLengthsKv");
    if (queries.size() != keys.size()) refuse("actualSeqLengths and actualSeqLengthsKv must have one length");
    const In& mask = given_.mask;
    require_rank(mask, 4);
    require_shape(mask, {std::ssize(queries), given_.query.size(1), mask.size(2), mask.size(3)});
    std::vector<Strip> all;
    for (size_t s = 0; s < queries.size(); ++s) {
      if (queries[s].count == 0 || keys[s].count == 0) continue;
      if ((queries[s].count - 1) / given_.block_shape[0] >= mask.size(2) ||
          (keys[s].count - 1) / given_.block_shape[1] >= mask.size(3))
        refuse("{}, but its blocks must cover {} queries by {} keys", shape_text(mask), queries[s].count,
               keys[s].count);
      const auto sequence = static_cast<int64_t>(s);
      for (const Chunk own : chunks_of(queries[s].count, product(given_.query.size(1), keys[s].count)))
        all.push_back({sequence, packed_ ? 0 : sequence, own, {queries[s].first + own.first, own.count}, keys[s]});
    }
    return all;
  }

  Val hidden(const Strip& strip) const {
    const Val blocks =
        given_.mask.slice(0, strip.sequence, 1).split(1, given_.key_heads, given_.query.size(1) / given_.key_heads);
    const Val rows = stored_copy((positions(strip.own.count) + strip.own.first) / given_.block_shape[0].value);
    const Val columns = stored_copy(positions(strip.keys.count) / given_.block_shape[1].value);
    return stored_copy(equal(pick(blocks, {{3, rows.unsqueeze(1)}, {4, columns}}).to(kInt32), 0).to(kBool));
  }

 private:
  std::vector<Chunk> sequences_of(const In& x, OptionalInts lengths, const char* name) const {
    if (!packed_ && !lengths)
      return std::vector(static_cast<size_t>(require_between("the batch size", x.size(0), 1, kLargestBlock)),
                         Chunk{0, x.size(2)});
    const Ints& given = needed_by("the layout", lengths, name);
    if (!packed_) require_length(given, {static_cast<size_t>(x.size(0))});
    std::vector<Chunk> all;
    all.reserve(given.size());
    for (int64_t first = 0; all.size() < given.size(); first += packed_ ? all.back().count : 0)
      all.push_back({first, require_between(given[all.size()], 0, x.size(packed_ ? 0 : 2) - first)});
    return all;
  }

  const BlockArguments& given_;
  bool packed_;
};

void block_sparse(const BlockForwardArguments& given) {
  const BlockSparsity blocks(given);
  require_between(given.inner_precise, 0, 1);
  require_option(given.page_size, 0);
  note_unless_among("the head size", given.query.size(-1), {64, 128});
  if (given.query.type() == kBFloat16) note_unless_among("innerPrecise with BFLOAT16", given.inner_precise, {0});
  const Val result = zeros(given.query.shape(), given.query.type());
  const Val top = zeros(given.query.shape_with(-1, 1), kFloat);
  const Val whole = zeros(top.shape(), kFloat);
  for (const Strip& strip : blocks.strips()) {
    const auto queries = [&](const Val& x) { return strip.query_rows(blocks.grouped(x)); };
    Attention attention{queries(given.query), strip.key_rows(blocks.grouped(given.key)),
                        strip.key_rows(blocks.grouped(given.value)), given.scale.to(kFloat)};
    attention.mask = blocks.hidden(strip);
    attend(attention, queries(result), SoftmaxStatistics{queries(top), queries(whole)});
  }
  given.result = result;
  if (require_between(given.wants_lse, 0, 1) == 1)
    needed_by("softmaxLseFlag", given.lse, "softmaxLse") = top + log(whole);
}

void block_sparse_grad(const BlockBackwardArguments& given) {
  const BlockSparsity blocks(given);
  for (const In& x : {given.result_grad, given.result}) {
    require_same_type(x, given.query);
    require_same_shape(x, given.query);
  }
  require_shape(given.lse, given.query.shape_with(-1, 1));
  note_unless_among("the head size", given.query.size(-1), {128});
  const Val scale = given.scale.to(kFloat);
  const Val expected = expected_gradient(given.result, given.result_grad);
  const Val query_grad = zeros(given.query.shape(), kFloat);
  const Val key_grad = zeros(given.key.shape(), kFloat);
  const Val value_grad = zeros(given.key.shape(), kFloat);
  for (const Strip& strip : blocks.strips()) {
    const auto queries = [&](const Val& x) { return strip.query_rows(blocks.grouped(x)); };
    const auto keys = [&](const Val& x) { return strip.key_rows(blocks.grouped(x)); };
    const auto add = [&](const Val& sums, const Val& pairs, const Val& x) {
      store(keys(sums), keys(sums) + sum(matmul(transposed(pairs), queries(x), kFloat), {2}));
    };
    const Val scores = matmul(queries(given.query), transposed(keys(given.key)), kFloat) * scale;
    const Val shares = stored_copy(where(blocks.hidden(strip), 0, exp(scores - queries(given.lse))));
    const Val score_grad = score_gradient(
        shares, matmul(queries(given.result_grad), transposed(keys(given.value)), kFloat), queries(expected));
    store(queries(query_grad), matmul(score_grad, keys(given.key), kFloat));
    add(key_grad, score_grad, given.query);
    add(value_grad, shares, given.result_grad);
  }
  given.query_grad = (query_grad * scale).to(given.query.type());
  given.key_grad = (key_grad * scale).to(given.query.type());
  given.value_grad = value_grad.to(given.query.type());
}

}  // namespace

std::vector<Operator> block_sparse_attention() {
  using F = BlockForwardArguments;
  using B = BlockBackwardArguments;
  constexpr TypeSet kMaskTypes{kInt8, kUInt8, kBool};
  // clang-format off
  return from_a2_on({
      {.name = "BlockSparseAttention",
       .body = composite("attentionOut = softmax(scaleValue * query @ key^T) @ value, over the blocks that are not 0 in blockSparseMask", block_sparse, Fields<F>{
           {&F::query, "query"}, {&F::key, "key"}, {&F::value, "value"}, {&F::mask, "blockSparseMask", {kInt8}},
           {"attenMask", "that mask", kMaskTypes}, {&F::block_shape, "blockShape"}, {&F::query_lengths, "actualSeqLengths"},
           {&F::key_lengths, "actualSeqLengthsKv"}, {"blockTable", "pages in this operator", {kInt32}}, {&F::layout, "qInputLayout"},
           {&F::key_layout, "kvInputLayout"}, {&F::key_heads, "numKeyValueHeads"}, {&F::mask_type, "maskType"}, {&F::scale, "scaleValue"},
           {&F::inner_precise, "innerPrecise"}, {&F::page_size, "blockSize"}, {&F::pre_tokens, "preTokens"}, {&F::next_tokens, "nextTokens"},
           {&F::wants_lse, "softmaxLseFlag"}, {&F::result, "attentionOut"}, {&F::lse, "softmaxLse", {kFloat}}}),
       .computes = kHalves, .accepts = {tested(kHalves)},
       .note = "The layout is BNSD or TND. The lengths are those of each sequence, and not totals. Hidden blocks save no time.",
       .limits = "the head size is 64 or 128\nblockShape[1] is a multiple of 128\ninnerPrecise is 0 with BFLOAT16",
       .guessed = "a query that sees no key, or is past its length, gives zeros, and -infinity in `softmaxLse`"},
      {.name = "BlockSparseAttentionGrad",
       .body = composite("dq, dk, dv = the gradients of that attention", block_sparse_grad, Fields<B>{
           {&B::result_grad, "dout"}, {&B::query, "query"}, {&B::key, "key"}, {&B::value, "value"}, {&B::result, "attentionOut"},
           {&B::lse, "softmaxLse", {kFloat}}, {&B::mask, "blockSparseMask", {kInt8}}, {"attenMask", "that mask", kMaskTypes},
           {&B::block_shape, "blockShape"}, {&B::query_lengths, "actualSeqLengths"}, {&B::key_lengths, "actualSeqLengthsKv"},
           {&B::layout, "qInputLayout"}, {&B::key_layout, "kvInputLayout"}, {&B::key_heads, "numKeyValueHeads"}, {&B::mask_type, "maskType"},
           {&B::scale, "scaleValue"}, {&B::pre_tokens, "preTokens"}, {&B::next_tokens, "nextTokens"},
           {&B::query_grad, "dq"}, {&B::key_grad, "dk"}, {&B::value_grad, "dv"}}),
       .computes = kHalves, .accepts = {tested(kHalves)},
       .limits = "the head size is 128\nblockShape[1] is a multiple of 128"},
  });
  // clang-format on
}

}  // namespace foothill::ops

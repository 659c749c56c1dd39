// Attention over the pairs of a graph's nodes. The query of the pair (i, k) weighs each node j, whose key and value are
// the sums of those of the pairs (i, j) and (j, k). Arrays are [batch, head, node, node, column].
#include "ops/sparse_attention/families.h"
#include "ops/sparse_attention/shared.h"

namespace foothill::ops {
namespace {

using namespace sparse;

Val nodes_swapped(const Val& x) { return x.move_axis(2, 3); }

// The keys or the values, for a chunk of the nodes i.
struct Legs {
  Val first;   // (i, j)
  Val second;  // (j, k)

  // From a row for each (i, k) to a number for each (i, k, j).
  Val dot(const Val& rows) const {
    return matmul(rows, transposed(first), kFloat) +
           nodes_swapped(in_memory(matmul(nodes_swapped(rows), transposed(nodes_swapped(second)), kFloat)));
  }
  // The other way.
  Val mix(const Val& weights) const {
    return matmul(weights, first, kFloat) +
           nodes_swapped(in_memory(matmul(nodes_swapped(weights), nodes_swapped(second), kFloat)));
  }
  // Where these are sums: adds the gradient of either.
  void add(const Val& weights, const Val& rows) const {
    store(first, matmul(transposed(weights), rows, kFloat));
    const Val sums = nodes_swapped(second);
    store(sums, sums + matmul(transposed(nodes_swapped(weights)), nodes_swapped(rows), kFloat));
  }
  Legs of(Chunk chunk) const { return {chunk.of(first, 2), second}; }
};

struct FloydInputs {
  In query, first_key, first_value, second_key, second_value;
  std::optional<In> mask;
  Double scale;

  // After checking the shapes.
  std::vector<Chunk> chunks() const {
    for (const In& x : {query, first_key, first_value, second_key, second_value}) {
      require_rank(x, 5);
      require_not_empty(x);
      require_same_type(x, query);
    }
    const int64_t nodes = first_key.size(3);
    for (const In& x : {first_key, first_value}) require_shape(x, query.shape_with(3, nodes));
    for (const In& x : {second_key, second_value}) require_shape(x, query.shape_with(2, nodes));
    if (mask) require_shape(*mask, {query.size(0), 1, query.size(2), 1, nodes});
    kPlugInLimits.note_unless_multiple("N", query.size(2), 16);
    kPlugInLimits.note_unless_multiple("M", query.size(3), 128);
    kPlugInLimits.note_unless_multiple("K", nodes, 128);
    note_unless_among("the head size", query.size(4), {32, 64, 128});
    return chunks_of(query.size(2), count_of(Shape{query.size(0), query.size(1), query.size(3), nodes}));
  }
  Legs keys(Chunk chunk) const { return Legs{first_key, second_key}.of(chunk); }
  Legs values(Chunk chunk) const { return Legs{first_value, second_value}.of(chunk); }
  Val scores(Chunk chunk) const {
    const Val all = keys(chunk).dot(chunk.of(query, 2)) * scale.to(kFloat);
    return stored_copy(mask ? where(chunk.of(*mask, 2), -HUGE_VAL, all) : all);
  }
};

struct FloydForwardArguments : FloydInputs {
  Out largest, total, result;
};

struct FloydBackwardArguments : FloydInputs {
  In result_grad, largest, total, result;
  Out query_grad, first_key_grad, first_value_grad, second_key_grad, second_value_grad;
};

void fused_floyd_attention(const FloydForwardArguments& given) {
  const std::vector<Chunk> chunks = given.chunks();
  const Val result = scratch(given.query.shape(), given.query.type());
  const SoftmaxStatistics all{scratch(result.shape_with(4, 1), kFloat), scratch(result.shape_with(4, 1), kFloat)};
  for (const Chunk chunk : chunks) {
    const Val scores = given.scores(chunk);
    const SoftmaxStatistics own = statistics_of(scores);
    store(chunk.of(result, 2), given.values(chunk).mix(shares_of(scores, own)));
    store(chunk.of(all.largest, 2), own.largest);
    store(chunk.of(all.total, 2), own.total);
  }
  given.largest = copies_of(all.largest);
  given.total = copies_of(all.total);
  given.result = result;
}

void fused_floyd_attention_grad(const FloydBackwardArguments& given) {
  const std::vector<Chunk> chunks = given.chunks();
  for (const In& x : {given.result_grad, given.result}) require_same_shape(x, given.query);
  for (const In& x : {given.largest, given.total}) require_shape(x, given.query.shape_with(4, kCopies));
  const Val expected = expected_gradient(given.result, given.result_grad);
  const Val query_grad = scratch(given.query.shape(), kFloat);
  const Legs key_grad{scratch(given.first_key.shape(), kFloat), zeros(given.second_key.shape(), kFloat)};
  const Legs value_grad{scratch(given.first_key.shape(), kFloat), zeros(given.second_key.shape(), kFloat)};
  for (const Chunk chunk : chunks) {
    const auto saved = [&](const Val& statistic) { return chunk.of(statistic, 2).slice(4, 0, 1); };
    const Val grad = chunk.of(given.result_grad, 2);
    const Val shares = shares_of(given.scores(chunk), {saved(given.largest), saved(given.total)});
    const Val score_grad = score_gradient(shares, given.values(chunk).dot(grad), chunk.of(expected, 2));
    store(chunk.of(query_grad, 2), given.keys(chunk).mix(score_grad));
    key_grad.of(chunk).add(score_grad, chunk.of(given.query, 2));
    value_grad.of(chunk).add(shares, grad);
  }
  const DType type = given.query.type();
  const Val scale = given.scale.to(kFloat);
  given.query_grad = (query_grad * scale).to(type);
  given.first_key_grad = (key_grad.first * scale).to(type);
  given.first_value_grad = value_grad.first.to(type);
  given.second_key_grad = (key_grad.second * scale).to(type);
  given.second_value_grad = value_grad.second.to(type);
}

}  // namespace

std::vector<Operator> floyd_attention() {
  using F = FloydForwardArguments;
  using B = FloydBackwardArguments;
  constexpr const char* kLimits = "N is a multiple of 16, and M and K of 128\nthe head size is 32, 64 or 128";
  // clang-format off
  return from_a2_on({
      {.name = "FusedFloydAttention",
       .body = composite("attentionOut[i, k] = softmax over j of (scaleValue * query[i, k] . (key1[i, j] + key2[j, k])), times value1[i, j] + value2[j, k]", fused_floyd_attention, Fields<F>{
           {&F::query, "query"}, {&F::first_key, "key1"}, {&F::first_value, "value1"}, {&F::second_key, "key2"}, {&F::second_value, "value2"},
           {&F::mask, "attenMask", {kBool, kUInt8}}, {&F::scale, "scaleValue"}, {&F::largest, "softmaxMaxOut", {kFloat}},
           {&F::total, "softmaxSumOut", {kFloat}}, {&F::result, "attentionOut"}}),
       .computes = kHalves, .accepts = {documented(kHalves)},
       .note = "`query` is [B, H, N, M, D], `key1` [B, H, N, K, D] and `key2` [B, H, K, M, D]. Non-zero in the mask, which is [B, 1, N, 1, K], hides a node.",
       .limits = kLimits, .guessed = "a query that sees no node gives zeros"},
      {.name = "FusedFloydAttentionGrad",
       .body = composite("dQuery, dKey1, dValue1, dKey2, dValue2 = the gradients of that attention", fused_floyd_attention_grad, Fields<B>{
           {&B::query, "query"}, {&B::first_key, "key1"}, {&B::first_value, "value1"}, {&B::second_key, "key2"}, {&B::second_value, "value2"},
           {&B::result_grad, "dy"}, {&B::mask, "attenMask", {kBool, kUInt8}}, {&B::largest, "softmaxMax", {kFloat}},
           {&B::total, "softmaxSum", {kFloat}}, {&B::result, "attentionIn"}, {&B::scale, "scaleValue"}, {&B::query_grad, "dQuery"},
           {&B::first_key_grad, "dKey1"}, {&B::first_value_grad, "dValue1"}, {&B::second_key_grad, "dKey2"}, {&B::second_value_grad, "dValue2"}}),
       .computes = kHalves, .accepts = {like("FusedFloydAttention")}, .limits = kLimits},
  });
  // clang-format on
}

}  // namespace foothill::ops

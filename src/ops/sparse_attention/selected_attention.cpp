#include "ops/sparse_attention/selected_attention.h"

namespace foothill::ops::sparse {
namespace {

Val queries_by_group(const Tokens& tokens, const In& query, const In& key, const RopeArguments& rope) {
  const int64_t heads = query.size(-2);
  const int64_t groups = key.size(-2);
  require_same_type(key, query);
  require_divisor({"the number of heads in key", groups}, "that in query", heads);
  Val queries = tokens.per_query(query, {heads, query.size(-1)});
  if (rope.query_rope || rope.key_rope) {
    const In& part = needed_by("keyRope", rope.query_rope, "queryRope");
    require_same_type(part, query);
    require_rank(part, query.rank());
    require_not_empty(part);
    queries = in_memory(concatenate({queries, tokens.per_query(part, {heads, part.size(-1)})}, 2));
  }
  return queries.split(1, groups, heads / groups);
}

std::vector<Chunk> chunks_for(const SelectedAttention& attention, int64_t value_depth) {
  const Heads& heads = attention.heads;
  return chunks_of(attention.tokens.count(),
                   count_of(Shape{heads.groups(), attention.blocks.size(2), attention.block_size,
                                  heads.depth() + value_depth + heads.members()}));
}

}  // namespace

Heads::Heads(const Tokens& tokens, const In& query, const In& key, const RopeArguments& rope)
    : Heads(queries_by_group(tokens, query, key, rope), tokens.per_key(key, {key.size(-2), query.size(-1)})) {
  if (!rope.query_rope) return;
  const In& part = needed_by("queryRope", rope.key_rope, "keyRope");
  require_same_type(part, query);
  key_rope = tokens.per_key(part, {groups(), rope.query_rope->size(-1)});
}

Val Heads::gather(const KeyChoice& choice) const {
  return key_rope ? in_memory(concatenate({choice.gather(keys), choice.gather(*key_rope)}, 3)) : choice.gather(keys);
}

Attended SelectedAttention::forward(const Gather& keys, const Gather& values, int64_t value_depth) const {
  const Shape per_head = heads.queries.shape_with(3, 1);
  Attended all{scratch(heads.queries.shape_with(3, value_depth), heads.queries.type()),
               {scratch(per_head, kFloat), scratch(per_head, kFloat)}};
  for (const Chunk chunk : chunks_for(*this, value_depth)) {
    const KeyChoice choice = tokens.keys_in(chunk, blocks, block_size);
    const auto own = [&](const Val& x) { return chunk.of(x).unsqueeze(2); };
    Attention attention{own(heads.queries), keys(choice).unsqueeze(2), values(choice).unsqueeze(2), scale};
    attention.mask = equal(choice.seen().to(kInt32), 0).to(kBool).unsqueeze(2);
    attend(attention, own(all.result), SoftmaxStatistics{own(all.statistics.largest), own(all.statistics.total)});
  }
  return all;
}

Attended SelectedAttention::forward(const Val& values) const {
  return forward([&](const KeyChoice& choice) { return heads.gather(choice); },
                 [&](const KeyChoice& choice) { return choice.gather(values); }, values.size(3));
}

AttentionGradients SelectedAttention::backward(const Val& values, const Attended& saved, const Val& result_grad) const {
  AttentionGradients grads{scratch(heads.queries.shape(), kFloat),
                           zeros(heads.keys.shape_with(3, heads.depth()), kFloat), zeros(values.shape(), kFloat)};
  const Val expected = expected_gradient(saved.result, result_grad);
  for (const Chunk chunk : chunks_for(*this, values.size(3))) {
    const KeyChoice choice = tokens.keys_in(chunk, blocks, block_size);
    const Val queries = chunk.of(heads.queries);
    const Val keys = heads.gather(choice);
    const Val grad = chunk.of(result_grad);
    const Val shares = shares_of(choice.hide_others(matmul(queries, transposed(keys), kFloat) * scale),
                                 {chunk.of(saved.statistics.largest), chunk.of(saved.statistics.total)});
    const Val score_grad =
        score_gradient(shares, matmul(grad, transposed(choice.gather(values)), kFloat), chunk.of(expected));
    store(chunk.of(grads.queries), matmul(score_grad, keys, kFloat) * scale);
    choice.scatter_add(grads.keys, matmul(transposed(score_grad), queries, kFloat) * scale);
    choice.scatter_add(grads.values, matmul(transposed(shares), grad, kFloat));
  }
  return grads;
}

Val blocks_in(const Tokens& tokens, const In& indices, int64_t groups) {
  require_rank(indices, 3, 4);
  require_not_empty(indices);
  return tokens.per_query(indices, {groups, indices.size(-1)});
}

Val values_in(const Tokens& tokens, const In& value, const In& key) {
  require_same_type(value, key);
  require_rank(value, key.rank());
  require_not_empty(value);
  return tokens.per_key(value, {key.size(-2), value.size(-1)});
}

}  // namespace foothill::ops::sparse

// Attention in which each token names blocks of keys. The heads of a group share those, so they serve as the rows of
// one small attention to a gathered copy.
#pragma once

#include "ops/sparse_attention/tokens.h"

namespace foothill::ops::sparse {

// The rotary parts of the queries and the keys.
struct RopeArguments {
  std::optional<In> query_rope, key_rope;
};

// The queries as [token, group, member, column], and the keys as [page, row, group, column].
struct Heads {
  // From tensors that end in [head, column].
  Heads(const Tokens& tokens, const In& query, const In& key, const RopeArguments& rope = {});
  Heads(Val grouped_queries, Val key_rows) : queries(std::move(grouped_queries)), keys(std::move(key_rows)) {}

  int64_t groups() const { return queries.size(1); }
  int64_t members() const { return queries.size(2); }
  // Of both parts.
  int64_t depth() const { return queries.size(3); }
  Val grouped(const Val& x) const { return x.split(1, groups(), members()); }
  Val ungrouped(const Val& x) const { return x.reshape({x.size(0), groups() * members(), x.size(3)}); }
  // With their rotary part after them, as the queries have.
  Val gather(const KeyChoice& choice) const;

  Val queries;
  Val keys;
  std::optional<Val> key_rope;
};

// [token, group, member, column]
struct Attended {
  Val result;
  SoftmaxStatistics statistics;
};

// FLOAT. The first two have the rotary parts as their last columns.
struct AttentionGradients {
  Val queries, keys, values;
};

struct SelectedAttention {
  using Gather = std::function<Val(const KeyChoice&)>;

  // The keys and values that these give have the type of the queries.
  Attended forward(const Gather& keys, const Gather& values, int64_t value_depth) const;
  Attended forward(const Val& values) const;
  AttentionGradients backward(const Val& values, const Attended& saved, const Val& result_grad) const;

  const Tokens& tokens;
  Heads heads;
  Val blocks;  // [token, group, choice]
  int64_t block_size;
  Val scale;
};

// Checks the tensor that names the blocks.
Val blocks_in(const Tokens& tokens, const In& indices, int64_t groups);
// Checks the values, which lie as the keys do.
Val values_in(const Tokens& tokens, const In& value, const In& key);

}  // namespace foothill::ops::sparse

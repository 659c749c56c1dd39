// The keys and values of attention for inference, in any of the ways in which they come: one tensor, one for each batch
// entry, or pages; after a shared prefix; and as integers with scales.
#pragma once

#include "ops/attention/attention_inputs.h"
#include "ops/attention/inference_attention.h"

namespace foothill::ops {

struct InferenceCache {
  // Arrays are [batch or page, head, 1, row, column].
  struct Part {
    Val key;
    Val value;
    std::optional<Val> rotary{};
  };

  // `query` is [batch, head, row, depth].
  InferenceCache(const InferenceArguments& given, HeadLayout layout, Int64 heads, const Val& query, int64_t sequences);

  int64_t depth() const { return members[0].key.size(-1); }
  int64_t value_depth() const { return members[0].value.size(-1); }
  int64_t prefix_rows() const { return prefix ? prefix->key.size(-2) : 0; }

  std::vector<Part> members;  // one, or one for each batch entry
  std::optional<Part> prefix;
  std::optional<Val> table;  // [batch, sequence, column]
  Shape rooms;               // how many keys each sequence may have, after the prefix
  int64_t most_room = 0;
  // Those that go by token start with the prefix's.
  std::optional<CacheFactors> key_factors;
  std::optional<CacheFactors> value_factors;
};

}  // namespace foothill::ops

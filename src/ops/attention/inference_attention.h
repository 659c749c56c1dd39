// Attention for inference: caches, pages and valid lengths around the Attention task. Every version is this function.
#pragma once

#include "ops/attention/lengths.h"

namespace foothill::ops {

struct InferenceArguments {
  In query;
  std::vector<In> key, value;
  std::optional<In> pse_shift, mask, block_table, query_rope, key_rope, sink;
  std::optional<In> query_padding, key_padding, key_prefix, value_prefix;
  std::optional<Lengths> query_lengths, key_lengths;
  std::optional<Ints> prefix_length;
  std::optional<In> score_scale, weight_scale, sum_scale;  // for an INT8 query
  std::optional<In> cache_scale, cache_offset;             // of the keys and then the values
  std::optional<In> key_scale, key_offset, value_scale, value_offset;
  std::optional<In> out_scale, out_offset;
  Double scale;
  Text layout;
  Int64 query_heads, key_heads, pre_tokens, next_tokens, sparse_mode, inner_precise, block_size;
  Int64 cache_mode, key_mode, value_mode, query_mode, pse_type;
  std::optional<Ints> query_start, key_start;
  bool wants_log_sum_exp;
  Out out;
  std::optional<Out> log_sum_exp;
};

void fused_infer_attention_score(const InferenceArguments& given);

}  // namespace foothill::ops

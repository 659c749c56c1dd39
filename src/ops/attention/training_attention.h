// Attention that keeps its statistics, and its backward pass. Every version is one of these two functions.
#pragma once

#include "ops/attention/lengths.h"

namespace foothill::ops {

struct TrainingArguments {
  In query, key, value;
  std::optional<In> query_rope, key_rope, bias, dropout_mask, padding_mask, mask, sink;
  std::optional<Ints> prefix, query_start, key_start;
  Double scale, keep_probability;
  Int64 pre_tokens, next_tokens, heads;
  Text layout, statistic_layout;
  Int64 inner_precise, sparse_mode, bias_type;
  Lengths query_totals, key_totals;  // running totals of the lengths, for TND
  std::optional<In> softmax;         // the manual reserves it, so it is neither read nor written
  // Of the version that takes every layout. They serve FLOAT8, and dropout without a mask, which Foothill refuses.
  Int64 out_type;
  Int64Value seed, offset;
};

struct ForwardArguments : TrainingArguments {
  Out largest, total, result;
};

struct BackwardArguments : TrainingArguments {
  In result_grad, largest, total, result;
  Out query_grad, key_grad, value_grad;
  std::optional<Out> query_rope_grad, key_rope_grad, bias_grad, sink_grad;
};

void flash_attention_score(const ForwardArguments& given);
void flash_attention_score_grad(const BackwardArguments& given);

}  // namespace foothill::ops

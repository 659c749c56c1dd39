// The checked inputs of attention for training. Arrays are [batch, group, member, row, column].
#pragma once

#include "ops/attention/attention_inputs.h"
#include "ops/attention/statistic_order.h"
#include "ops/attention/training_attention.h"

namespace foothill::ops {

// The values of pseType.
enum class BiasType : uint8_t { kAfterScale, kBeforeScale, kByDistance, kByRootOfDistance };

class TrainingInputs {
 public:
  explicit TrainingInputs(const TrainingArguments& arguments);

  bool by_tokens() const { return layout == HeadLayout::kTnd; }
  int64_t sequence_count() const { return by_tokens() ? static_cast<int64_t>(query_totals.size()) : 1; }
  Val scale() const { return given.scale.to(kFloat); }
  // Of a tensor that is laid out as the query or as the key.
  Val query_rows(const In& x) const { return in_groups(by_heads(x, layout, given.heads), key_heads); }
  Val key_rows(const In& x) const { return by_heads(x, layout, key_heads).unsqueeze(2); }
  Shape result_shape() const { return shape_in(layout, {query.size(0), given.heads, query.size(3), value.size(4)}); }
  // As INT64 [batch, sequence].
  Val prefixes() const;

  Val read_statistic(const In& x) const;
  void write_statistic(const Out& out, const Val& statistic) const;

  const TrainingArguments& given;
  HeadLayout layout;
  Int64 key_heads;
  Val query, key, value;             // the first two with their rotary parts
  Lengths query_totals, key_totals;  // of the sequences that take part
  std::optional<Sparsity> sparsity;
  Dims prefix;  // for each batch entry or sequence, if its keys are seen whatever the band
  BiasType bias_type = BiasType::kBeforeScale;
  std::optional<Val> bias;
  std::optional<Val> slopes;  // in its place: [batch or sequence or 1, group, member, 1, 1]
  int64_t query_lead = 0;     // how much further on than the keys the queries start, for the distances
  std::optional<Val> sink;
  double kept = 1;

 private:
  Int64 count_key_heads() const;
  void read_rotary_parts();
  void read_lengths();
  void read_sparsity();
  void read_bias();
  void note_limits() const;
  // As [batch, head, query, key].
  Shape longest_scores() const;
  Val covering(const In& x) const;
  Shape statistic_shape() const;
  // Empty if the statistics lie as their shape says.
  const std::optional<StatisticOrder>& statistic_order() const;

  mutable std::optional<StatisticOrder> statistic_order_;
};

}  // namespace foothill::ops

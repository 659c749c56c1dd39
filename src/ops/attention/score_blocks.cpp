#include "ops/attention/score_blocks.h"

#include <algorithm>

#include "ops/training/dropout_mask.h"

namespace foothill::ops {
namespace {

// Of each key, from its query.
Val keys_ahead(const ScoreBlock& block) {
  return positions(block.keys.count) - positions_in({block.queries.count, 1}) +
         (block.keys.first - block.queries.first);
}

}  // namespace

ScoreBlocks::ScoreBlocks(const TrainingInputs& inputs) : inputs_(inputs) {
  const int64_t tokens = inputs.query.size(3);
  const Shape query_ends = inputs.by_tokens() ? inputs.query_totals.inspect() : Shape{tokens};
  const Shape key_ends = inputs.by_tokens() ? inputs.key_totals.inspect() : Shape{inputs.key.size(3)};
  if (!inputs.prefix.empty()) prefixes_ = inputs.prefixes();
  KnownSequence next{};
  for (size_t s = 0; s < query_ends.size(); ++s) {
    next.queries.count = query_ends[s] - next.queries.first;
    next.keys.count = key_ends[s] - next.keys.first;
    if (inputs.slopes && next.queries.count != next.keys.count) {
      refuse("a sequence has {} queries and {} keys, but with a pseType of 2 or 3 Foothill needs as many of each",
             next.queries.count, next.keys.count);
    }
    add_blocks(next);
    next = {next.number + 1,
            {query_ends[s]},
            {key_ends[s]},
            next.first_bit + count_of(scores_shape(next.queries.count, next.keys.count))};
  }
  if (inputs.kept < 1) require_dropout_bits(*inputs.given.dropout_mask, next.first_bit);
  // Queries after the last sequence see no key.
  next.queries.count = tokens - next.queries.first;
  if (next.queries.count > 0) blocks_.push_back({next, {0, next.queries.count}, {}});
}

Shape ScoreBlocks::scores_shape(int64_t queries, int64_t keys) const {
  return joined(Dims(inputs_.query.shape()).first(3), Shape{queries, keys});
}

Band ScoreBlocks::band_of(const KnownSequence& sequence) const {
  return inputs_.sparsity->band(sequence.queries.count, sequence.keys.count, sequence.number, inputs_.sequence_count());
}

void ScoreBlocks::add_blocks(const KnownSequence& sequence) {
  const int64_t keys = sequence.keys.count;
  const int64_t rows = std::max(kMostScores / std::max<int64_t>(count_of(scores_shape(1, keys)), 1), kLeastRows);
  const Band band = band_of(sequence);
  int64_t prefix = 0;
  if (prefixes_) prefix = inputs_.by_tokens() ? inputs_.prefix[sequence.number] : std::ranges::max(inputs_.prefix);
  for (int64_t first = 0; first < sequence.queries.count; first += rows) {
    const int64_t count = std::min(rows, sequence.queries.count - first);
    const int64_t low = std::clamp<int64_t>(first + band.low, 0, keys);
    const int64_t end = std::clamp(std::max(first + count + band.high, prefix), low, keys);
    blocks_.push_back({sequence, {first, count}, {low, end - low}});
  }
}

Val ScoreBlocks::slope_factors(const ScoreBlock& block) const {
  const Val distance = abs((keys_ahead(block) - inputs_.query_lead).to(kFloat));
  return -(inputs_.bias_type == BiasType::kByRootOfDistance ? sqrt(distance) : distance);
}

Val ScoreBlocks::own_slopes(const ScoreBlock& block, const Val& x) const {
  return inputs_.by_tokens() && x.size(0) > 1 ? x.slice(0, block.sequence.number, 1) : x;
}

Val ScoreBlocks::scores_of(const ScoreBlock& block) const {
  Val scores = matmul(block.query_rows(inputs_.query), transposed(block.key_rows(inputs_.key)), kFloat);
  if (block.keys.count == 0) return scores;
  const bool is_before_scale = inputs_.bias_type == BiasType::kBeforeScale;
  if (inputs_.bias && is_before_scale) scores = scores + block.pairs(*inputs_.bias).widened();
  scores = scores * inputs_.scale();
  if (inputs_.bias && !is_before_scale) scores = scores + block.pairs(*inputs_.bias).widened();
  if (inputs_.slopes) scores = scores + own_slopes(block, *inputs_.slopes) * in_memory(slope_factors(block));
  if (inputs_.sparsity->mask) scores = where(block.pairs(*inputs_.sparsity->mask), -HUGE_VAL, scores);
  const Band band = band_of(block.sequence);
  if (band.low <= -block.sequence.queries.count && band.high >= block.sequence.keys.count) return scores;
  const Val ahead = keys_ahead(block);
  Val seen = (ahead >= band.low) * (ahead <= band.high);
  if (prefixes_) {
    const Val prefix = trailed(prefixes_->slice(1, block.sequence.number, 1), 5);
    seen = max(seen, positions(block.keys.count) + block.keys.first < prefix);
  }
  return where(in_memory(seen.to(kBool)), scores, -HUGE_VAL);
}

Val ScoreBlocks::dropped(const ScoreBlock& block, const Val& weights) const {
  if (inputs_.kept == 1) return weights;
  const Val places = positions_in(scores_shape(block.sequence.queries.count, block.sequence.keys.count));
  const Val own =
      places.slice(3, block.queries.first, block.queries.count).slice(4, block.keys.first, block.keys.count);
  return where(is_kept(*inputs_.given.dropout_mask, own + block.sequence.first_bit),
               weights * argument(1 / inputs_.kept, kFloat), 0);
}

}  // namespace foothill::ops

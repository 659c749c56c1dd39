// The scores of attention for training as products, for one block of queries at a time, so that memory grows with the
// length and not its square. The blocks follow from the lengths, so a plan that has them serves those lengths alone.
#pragma once

#include <cmath>

#include "ops/attention/training_inputs.h"

namespace foothill::ops {

struct RowRange {
  int64_t first = 0;
  int64_t count = 0;
};

// A whole batch, or one of the sequences that lie end to end.
struct KnownSequence {
  int64_t number;
  RowRange queries;
  RowRange keys;
  int64_t first_bit;  // in the dropout mask
};

// Some queries of a sequence and the keys that they may see, both counted within it.
struct ScoreBlock {
  KnownSequence sequence;
  RowRange queries;
  RowRange keys;

  Val query_rows(const Val& x) const { return x.slice(-2, sequence.queries.first + queries.first, queries.count); }
  Val key_rows(const Val& x) const { return x.slice(-2, sequence.keys.first + keys.first, keys.count); }
  // Of a mask or a bias, which may have one row for all queries.
  Val pairs(const Val& x) const {
    return (x.size(-2) > 1 ? x.slice(-2, queries.first, queries.count) : x).slice(-1, keys.first, keys.count);
  }
};

class ScoreBlocks {
 public:
  // A block has about so many scores, or else so many queries.
  static constexpr int64_t kMostScores = 1 << 20;
  static constexpr int64_t kLeastRows = 64;

  explicit ScoreBlocks(const TrainingInputs& inputs);

  const std::vector<ScoreBlock>& all() const { return blocks_; }
  // -infinity where a query does not see a key.
  Val scores_of(const ScoreBlock& block) const;
  // What the slopes multiply.
  Val slope_factors(const ScoreBlock& block) const;
  // Of an array in the shape of the slopes.
  Val own_slopes(const ScoreBlock& block, const Val& x) const;
  Val dropped(const ScoreBlock& block, const Val& weights) const;

 private:
  Shape scores_shape(int64_t queries, int64_t keys) const;
  Band band_of(const KnownSequence& sequence) const;
  void add_blocks(const KnownSequence& sequence);

  const TrainingInputs& inputs_;
  std::optional<Val> prefixes_;
  std::vector<ScoreBlock> blocks_;
};

// The softmax of scores, from its statistics.
inline Val softmax_shares(const Val& scores, const Val& top, const Val& whole) {
  return select(equal(scores, -HUGE_VAL), 0, exp(scores - top) * (1 / whole));
}

}  // namespace foothill::ops

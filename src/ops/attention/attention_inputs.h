// The layouts, caches and masks that attention operators take, each brought to one form.
#pragma once

#include "lower/values/kinds.h"
#include "ops/arguments.h"
#include "ops/card/limits.h"

namespace foothill::ops {

// The order of a tensor's axes, by the manual's letters: Batch, Sequence, head Number, Depth, Hidden size (N times D),
// and Tokens (the sequences of the batch, end to end).
enum class HeadLayout : uint8_t { kBsh, kSbh, kBsnd, kBnsd, kTnd };

// The tensor as [batch, head, row, depth]. Tokens make one batch entry.
Val by_heads(const In& x, HeadLayout layout, Int64 heads);
// The inverse, for a shape.
Shape shape_in(HeadLayout layout, const Shape& by_heads);

// The rows of a tensor that belong to one batch entry.
struct RowRange {
  int64_t first = 0;
  int64_t count = 0;
};
// From one valid length for all entries, or one for each. Entry b has room for limits[b] rows.
std::vector<RowRange> valid_rows(const std::optional<Ints>& lengths, Dims limits, const Soc& soc,
                                 const Refusal& of_too_few);
// From running totals, which end at `tokens` or before.
std::vector<RowRange> token_rows(const Ints& totals, int64_t tokens);

// A paged cache as [block, head, row, depth].
Val by_blocks(const In& cache, HeadLayout layout, Int64 heads, Int64 block_size);
// The first rows of the blocks that one row of a block table names, as [1, head, row, depth].
Val paged_rows(const Val& blocks, const Val& block_numbers, int64_t rows);

// Which pairs of queries and keys count.
struct Sparsity {
  // `shaped` checks a mask that is to be read, and gives it the shape in which it is used. When a call is `decoding`,
  // with one query for each entry, only the mask's contents count.
  Sparsity(const std::optional<In>& mask, Int64 mode, int64_t pre_tokens, int64_t next_tokens,
           const std::function<Val(const In&)>& shaped, bool decoding = false);

  // For an entry with these valid lengths.
  Band band(int64_t queries, int64_t keys) const;

  std::optional<Val> mask;

 private:
  Band band_;
  bool ends_aligned_ = false;  // the last query lies on the last key, instead of the first on the first
};

// These two are cut and broadcast to the shape of the scores, [batch, head, query, key].
Val mask_for(const In& mask, const Shape& scores);
Val bias_for(const In& bias, const Shape& scores);

}  // namespace foothill::ops

// The layouts and masks that attention operators take, each brought to one form.
#pragma once

#include "lower/values/kinds.h"
#include "ops/attention/lengths.h"
#include "ops/card/limits.h"

namespace foothill::ops {

// The order of a tensor's axes, by the manual's letters: Batch, Sequence, head Number, Depth, Hidden size (N times D),
// and Tokens (the sequences of the batch, end to end).
enum class HeadLayout : uint8_t { kBsh, kSbh, kBsnd, kBnsd, kNbsd, kTnd, kNtd };

inline bool is_by_tokens(HeadLayout layout) { return layout == HeadLayout::kTnd || layout == HeadLayout::kNtd; }

// The tensor as [batch, head, row, depth]. Tokens make one batch entry.
Val by_heads(const In& x, HeadLayout layout, Int64 heads);
// The inverse, for a shape.
Shape shape_in(HeadLayout layout, const Shape& by_heads);
// From [batch, head, ...] to [batch, group, member, ...]. One head stands for all.
Val in_groups(const Val& x, int64_t groups);

// Which pairs of queries and keys count.
class Sparsity {
 public:
  enum Mode : uint8_t {
    kMaskAndBand,
    kMaskAlone,
    kCausal,
    kCausalFromEnd,
    kBandFromEnd,
    kPrefixInMask,
    kPrefixAndCausal,
    kLastInBand,   // and the other sequences are causal from the end
    kFirstInBand,  // and the others are causal
  };

  // `shaped` checks a mask that is to be read, and gives it the shape in which it is used. When a call is `decoding`,
  // with one query for each entry, only the mask's contents count.
  Sparsity(const std::optional<In>& mask, Int64 mode, int64_t pre_tokens, int64_t next_tokens,
           const std::function<Val(const In&)>& shaped, bool decoding = false);

  // For one of `count` sequences, with these lengths.
  Band band(int64_t queries, int64_t keys, int64_t sequence = 0, int64_t count = 1) const;
  // From their lengths.
  void set_bands(Sequences& sequences) const;

  std::optional<Val> mask;

 private:
  struct Rule {
    Band band{};
    bool from_end = false;  // the last query lies on the last key, instead of the first on the first
  };

  // The sequence that has the other rule, or -1.
  int64_t exception_among(int64_t count) const {
    return mode_ == kFirstInBand ? 0 : mode_ == kLastInBand ? count - 1 : -1;
  }

  int64_t mode_;
  Rule usual_;
  Rule exception_;
};

// Each has these rows, and sees all of its keys.
Sequences sequences_with(int64_t count, const RowRanges& queries, const RowRanges& keys, int64_t most_keys);

// These two are cut and broadcast to the shape of the scores, [batch, head, query, key].
Val mask_for(const In& mask, const Shape& scores);
Val bias_for(const In& bias, const Shape& scores);

}  // namespace foothill::ops

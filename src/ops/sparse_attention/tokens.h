// Where each query has keys of its own, the queries of a batch are one list of tokens, and each gathers its keys. What
// sequence a token is in, and where that one's keys lie, is worked out on the device.
#pragma once

#include "ops/sparse_attention/shared.h"

namespace foothill::ops::sparse {

// A tensor's leading axes: [batch, row], [token] or [page, row].
enum class Packing : uint8_t { kPadded, kPacked, kPaged };
Packing query_packing(Text layout);
Packing key_packing(Text layout, Text query_layout);

// One for each sequence. Those of a packed tensor are running totals.
struct GivenLengths {
  std::string name;
  std::optional<Val> values{};  // INT64
  Dims on_host{};
};
GivenLengths lengths_from(OptionalIn tensor, const char* name);
GivenLengths lengths_from(OptionalInts array, const char* name);

// How the queries or the keys lie. A padded tensor with one leading axis has one row in each sequence.
struct Side {
  Packing packing;
  Shape leading;
  GivenLengths lengths;
};
// `tail` is the number of x's other axes.
Side side_of(const In& x, Packing packing, GivenLengths lengths, size_t tail = 2);

// Some keys for each token of a chunk, and for each group of heads.
class KeyChoice {
 public:
  // Each is [token, group or 1, key].
  KeyChoice(const Val& seen, const Val& page, const Val& row);

  // [token, group or 1, 1, key], as scores are.
  Val seen() const { return seen_.unsqueeze(2); }
  Val hide_others(const Val& scores) const { return where(seen(), scores, -HUGE_VAL); }
  // From [page, row, group, column] to [token, group, key, column]. A key that is not seen gives zeros.
  Val gather(const Val& rows) const;
  // The gradient of that.
  void scatter_add(const Val& sums, const Val& terms) const;

 private:
  Val chosen(const Val& rows) const;

  Val seen_;
  Val page_;
  Val row_;
};

class Tokens {
 public:
  Tokens(Side queries, Side keys, OptionalIn table, bool causal);

  int64_t count() const { return count_of(queries_.leading); }
  // That any sequence may have.
  int64_t most_queries() const { return most_queries_; }
  int64_t most_keys() const { return most_keys_; }

  // These are INT64 [token, 1, 1]: the token's sequence, its place in that, and how many of the first keys it may see.
  Val sequence() const { return fact(kSequence); }
  Val place() const { return fact(kPlace); }
  Val visible() const { return fact(kVisible); }
  // The number of queries in its sequence.
  Val companions() const { return fact(kCompanions); }

  // These check that x has the leading axes and then `tail`. They give [token, tail...] and [page, row, tail...].
  Val per_query(const In& x, const Shape& tail) const;
  Val per_key(const In& x, const Shape& tail) const;
  // From [batch, group, row, member] or [group, token, member] to [token, group, member, 1].
  Val statistic_in(const In& x, int64_t groups, int64_t members) const;
  // The inverse.
  Val statistic_out(const Val& statistic) const;
  // With the leading axes of the queries in place of the first.
  Val unflattened(const Val& x) const { return x.reshape(joined(queries_.leading, Dims(x.shape()).subspan(1))); }

  // `blocks` is [token, group, choice]. A place that is negative or not visible names no key.
  KeyChoice keys_in(Chunk chunk, const Val& blocks, int64_t block_size) const;
  // The first most_keys().
  KeyChoice all_keys(Chunk chunk) const;

 private:
  enum Fact : uint8_t { kSequence, kPlace, kVisible, kCompanions, kFirstKey, kFacts };

  Val fact(Fact which) const { return facts_.at(0, which).reshape({count(), 1, 1}); }
  KeyChoice keys_at(Chunk chunk, const Val& places) const;

  Side queries_;
  Side keys_;
  std::optional<In> table_;
  Val facts_;
  int64_t most_queries_ = 0;
  int64_t most_keys_ = 0;
};

inline constexpr const char* kBadSequences = "a length, a running total or a page number is out of range";

}  // namespace foothill::ops::sparse

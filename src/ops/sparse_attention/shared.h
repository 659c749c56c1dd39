// What the sparse attentions have in common: work in chunks, a softmax that keeps its statistics, and option checks.
#pragma once

#include <cmath>

#include "lower/values/kinds.h"
#include "ops/composite/fields.h"
#include "ops/composite/option_checks.h"

namespace foothill::ops::sparse {

// Some of the rows along an axis.
struct Chunk {
  int64_t first;
  int64_t count;

  Val of(const Val& x, int axis = 0) const { return x.slice(axis, first, count); }
};

// Rows are taken a chunk at a time, so that scratch memory does not grow with their number.
inline std::vector<Chunk> chunks_of(int64_t rows, int64_t elements_per_row) {
  constexpr int64_t kMostElements = 1 << 24;
  constexpr int64_t kMostChunks = 1 << 12;
  const int64_t step = std::max(kMostElements / std::max<int64_t>(elements_per_row, 1), rows / kMostChunks + 1);
  std::vector<Chunk> chunks;
  for (int64_t first = 0; first < rows; first += step) chunks.push_back({first, std::min(step, rows - first)});
  return chunks;
}

// The rows of each sequence, from running totals that end at `rows` or before.
inline std::vector<Chunk> sequences_from(const Ints& totals, int64_t rows) {
  std::vector<Chunk> all;
  all.reserve(totals.size());
  for (int64_t first = 0; all.size() < totals.size(); first += all.back().count)
    all.push_back({first, require_between(totals[all.size()], first, rows) - first});
  return all;
}

// In these three a key that is not seen has the score -infinity.
inline SoftmaxStatistics statistics_of(const Val& scores) {
  const Val top = stored_copy(largest(scores, {-1}));
  return {top, stored_copy(sum(select(equal(scores, -HUGE_VAL), 0, exp(scores - top)), {-1}))};
}
inline Val shares_of(const Val& scores, const SoftmaxStatistics& statistics) {
  return stored_copy(select(equal(scores, -HUGE_VAL), 0, exp(scores - statistics.largest) / statistics.total));
}
// The places of the `count` largest scores in a row, of which the first `valid` columns count. The rest are -1.
inline Val best_places(const Val& scores, const Val& valid, int64_t count) {
  const int64_t found = std::min(count, scores.size(-1));
  const Val places = stored_copy(constant(-1, kInt64).broadcast(scores.shape_with(-1, count)));
  store(places.slice(-1, 0, found), where(positions(found) < valid, first_in_order(scores, -1, true, found), -1));
  return places;
}

// The gradient of a softmax's scores. `expected` is the sum of each result times its gradient.
inline Val score_gradient(const Val& shares, const Val& share_grad, const Val& expected) {
  return stored_copy(select(shares, shares * (share_grad - expected), 0));
}
inline Val expected_gradient(const Val& result, const Val& result_grad) {
  return stored_copy(sum(result.widened() * result_grad.widened(), {-1}));
}

// Some operators write each statistic this many times.
inline constexpr int64_t kCopies = 8;
inline Val copies_of(const Val& statistic) { return statistic.broadcast(statistic.shape_with(-1, kCopies)); }

// The most keys in a block or a window, or blocks in a choice. Their products with an INT32 cannot overflow.
inline constexpr int64_t kLargestBlock = 1 << 20;

inline void require_option(Int64 option, int64_t value) { require_between(option, value, value); }

// Mode 3 puts the last query on the last key, and has no use for the band. Mode 0 sees every key.
inline bool is_causal(Int64 mode, Int64 pre_tokens, Int64 next_tokens) {
  if (mode == 3) return true;
  if (mode != 0) refuse("{} is {}, but it must be 0 or 3", mode.name, mode.value);
  for (const Int64 tokens : {pre_tokens, next_tokens}) require_option(tokens, INT64_MAX);
  return false;
}

inline void note_unless_among(std::string_view what, int64_t value, std::initializer_list<int64_t> listed) {
  if (std::ranges::find(listed, value) == listed.end())
    kPlugInLimits.note(fmt::format("{} is {}", what, value), fmt::format("it must be {}", fmt::join(listed, " or ")));
}

// Marks a family's table.
inline std::vector<Operator> from_a2_on(std::vector<Operator> table) {
  for (Operator& op : table) op.missing_on = chips_before_a2();
  return known_from(Source::kPlugIn, std::move(table));
}

}  // namespace foothill::ops::sparse

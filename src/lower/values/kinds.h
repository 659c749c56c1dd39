// Products, sorting and attention: the work that has a kind of task of its own. ir/kinds.h says what each computes.
#pragma once

#include <optional>

#include "lower/values/val.h"

namespace foothill::lower {

// What the integers of a weight [K, N] stand for. Both arrays broadcast to [groups, N].
struct Dequantization {
  Val scale;
  std::optional<Val> zero_point;
  int64_t group_size = 0;
};

// [..., M, K] times [..., K, N]. The batch axes broadcast. The result has `type`. It is far slower unless that is a
// float of at most 32 bits, or is computed in INT32 from factors of INT8 or INT4.
Val matmul(const Val& left, const Val& right, DType type, const std::optional<Dequantization>& integers = {});

// A product whose depth and columns may each run along several axes, so that a factor can be a view of windows.
struct Factors {
  Val left;            // [batch..., row, depth...]
  Val right;           // [batch..., depth..., column...]
  int depth_axes = 1;  // those after the first are taps, of which there are at most three
  int column_axes = 1;
  bool mirrored = false;                     // the taps of `right` count backwards
  std::optional<Dequantization> integers{};  // without taps
  std::optional<Val> bias{};                 // it broadcasts to the result, and is added before that is rounded
};
// [batch..., row, column...], as a float of at most 32 bits.
Val product_of(const Factors& factors, DType type);

// A matrix for each of S segments: [S, K, N], or that in strips of columns, [S, N / width, K, width]. The arrays of
// `integers` broadcast to [S, groups, N], and go with no strips.
struct SegmentWeights {
  Val matrices;
  std::optional<Dequantization> integers{};
};
// [M, K] into [M, N]. The rows are cut into segments, which end at the INT64 `ends` and meet the weights' matrices in
// turn. The rows after the last give zeros. Ends that fall, or pass M, are a fault when the work runs. The types are
// those of a quick matmul().
Val matmul_by_rows(const Val& left, const std::vector<SegmentWeights>& weights, const Val& ends, DType type);
// [M, K] times [K, N] into [S, M, N]: likewise, with a product for each segment of the depth. The types are floats.
Val matmul_by_depth(const Val& left, const Val& right, const Val& ends, DType type);

// The INT64 positions that put the axis in order.
Val argsort(const Val& keys, int axis, bool descending);
// The first `count` of those.
Val first_in_order(const Val& keys, int axis, bool descending, int64_t count);
// The one that comes after `skipped` others in rising order. That INT64 broadcasts to the result, whose size along the
// axis is 1.
Val nth_in_order(const Val& keys, int axis, const Val& skipped);

// Query i sees the keys from i + low to i + high.
struct Band {
  static constexpr int64_t kUnbounded = int64_t{1} << 40;
  int64_t low = -kUnbounded;
  int64_t high = kUnbounded;
};

// Sequences whose lengths are data. Each Val is INT64, and broadcasts to [batch, sequence]. The ranges lie within the
// arrays, and an entry's sequences have their queries in order and apart.
struct Sequences {
  // More keys than this in one sequence take several tasks.
  static constexpr int64_t kKeysOfATask = 1 << 16;

  int64_t count = 1;  // in each batch entry
  Val first_query, queries, first_key, keys;
  Val low, high, prefix;   // a band within the sequence, and how many of its first keys are seen above that too
  int64_t most_keys = 0;   // that any may have
  bool has_gaps = false;   // some queries may be in none of them, and those give zeros
  bool own_pairs = false;  // each starts at the first row and column of the bias and the mask, which agree in both
};

// The keys and values are [page, group, 1, row, column].
struct Pages {
  Val table;     // INT32 [batch, sequence, column]
  int64_t keys;  // at most those that a row of it can name
};

// Integer keys or values stand for (integer + zero_point) * scale. Both broadcast to them as they lie in their pages if
// `paged`, and else as they would without pages.
struct CacheFactors {
  Val scale;
  std::optional<Val> zero_point{};
  bool paged = false;
};

// Arrays are [batch, group, member, row, column], and the heads that are members of a group share its keys and values.
// Each broadcasts along the first three axes.
struct Attention {
  Val query;
  Val key;
  Val value;
  Val scale;  // a FLOAT argument
  std::optional<Val> bias{};
  std::optional<Val> mask{};
  Band band{};  // without sequences
  // Further columns of the queries and the keys.
  std::optional<Val> query_part{};
  std::optional<Val> key_part{};
  std::optional<CacheFactors> key_factors{};
  std::optional<CacheFactors> value_factors{};
  std::optional<Sequences> sequences{};
  std::optional<Pages> pages{};  // with sequences
};
// For each query: its largest score, and its total of exp(score - largest). They are FLOAT, and have one column.
struct SoftmaxStatistics {
  Val largest;
  Val total;
};
// With only some of its keys. It has no sequences.
Attention with_keys(Attention attention, int64_t first, int64_t count);
// The targets have a row for each query.
void attend(const Attention& attention, const Val& result, const std::optional<SoftmaxStatistics>& statistics);

}  // namespace foothill::lower

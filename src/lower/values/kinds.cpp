#include "lower/values/kinds.h"

#include <algorithm>
#include <limits>

#include "lower/planning/scheduler.h"
#include "lower/values/effects.h"
#include "lower/values/kind_task.h"
#include "lower/values/math.h"
#include "lower/values/rows.h"

namespace foothill::lower {
namespace {

Val sorted_positions(const Val& keys, int axis, bool descending, int64_t count, const std::optional<Val>& skipped) {
  using namespace sort;
  return produced(keys.shape_with(axis, count), DType::kInt64, [=](const Val& target) {
    const Val rows = keys.move_axis(axis, -1);
    const Axes dims = axes_between(0, rows.rank());
    KindTask task(Kind::kSort, kSlots, Shape(rows.shape().rbegin(), rows.shape().rend()));
    task.input(kKeys, rows, dims);
    if (skipped) task.input(kSkipped, skipped->broadcast(target.shape()).move_axis(axis, -1), dims);
    task.kept_output(kPositions, target.move_axis(axis, -1), dims);
    task.argument(DType::kBool, Value::of(descending));
    task.add(kFirstRow);
  });
}

int64_t key_rows_of(const Attention& attention) {
  return attention.pages ? attention.pages->keys : attention.key.size(-2);
}

int64_t most_keys_of(const Attention& attention) {
  return attention.sequences ? attention.sequences->most_keys : key_rows_of(attention);
}

void slice_pairs(Attention& attention, int64_t first, int64_t count) {
  for (std::optional<Val>* columns : {&attention.bias, &attention.mask}) {
    if (*columns) *columns = (*columns)->slice(-1, first, count);
  }
}

// As with_keys(), within each sequence.
Attention with_own_keys(Attention attention, int64_t first, int64_t count) {
  Sequences& all = *attention.sequences;
  all.first_key = all.first_key + min(all.keys, first);
  all.keys = clamp(all.keys - first, 0, count);
  for (Val* limit : {&all.low, &all.high, &all.prefix}) *limit = *limit - first;
  all.most_keys = count;
  if (all.own_pairs) slice_pairs(attention, first, count);
  return attention;
}

void attend_to_nothing(const Val& result, const std::optional<SoftmaxStatistics>& statistics) {
  store(result, result.number(0));
  if (!statistics) return;
  store(statistics->largest, constant(-std::numeric_limits<double>::infinity(), DType::kFloat));
  store(statistics->total, constant(0, DType::kFloat));
}

Val bounds_of(const Sequences& all, int64_t batch) {
  Val bounds = scratch({batch, all.count, attention::kBounds}, DType::kInt64);
  for (int64_t i = 0;
       const Val& bound : {all.first_query, all.queries, all.first_key, all.keys, all.low, all.high, all.prefix})
    store(bounds.at(-1, i++), bound);
  return bounds;
}

Shape extents_of(const Attention& given, const Val& result) {
  using namespace attention;
  Shape extents{given.query.size(-1), result.size(-1), key_rows_of(given), result.size(-2),
                result.size(2),       result.size(1),  result.size(0)};
  if (!given.sequences && !given.key_part) return extents;
  extents.resize(kAllDims, 1);
  if (given.key_part) extents[kPartDepth] = given.key_part->size(-1);
  if (!given.sequences) return extents;
  extents[kBound] = kBounds;
  extents[kSequence] = given.sequences->count;
  for (const std::optional<Val>& pairs : {given.bias, given.mask}) {
    if (!pairs || !given.sequences->own_pairs) continue;
    extents[kOwnQuery] = std::max(extents[kOwnQuery], pairs->size(-2));
    extents[kOwnKey] = pairs->size(-1);
  }
  if (!given.pages) return extents;
  extents[kTableColumn] = given.pages->table.size(-1);
  extents[kPage] = given.key.size(0);
  extents[kPageRow] = given.key.size(-2);
  return extents;
}

void add_attention(const Attention& given, const Val& result, const std::optional<SoftmaxStatistics>& statistics) {
  using namespace attention;
  KindTask task(Kind::kAttention, kSlots, extents_of(given, result));
  const auto heads = [](Dim column, Dim row) { return Axes{column, row, kMember, kGroup, kBatch}; };
  const auto cached = [&](Dim column, bool paged) {
    return paged ? Axes{column, kPageRow, kMember, kGroup, kPage} : heads(column, kKeyRow);
  };
  const auto input = [&](Slot slot, const std::optional<Val>& array, const Axes& dims) {
    if (array) task.input(slot, *array, dims);
    if (given.sequences) task.mark_sparse(slot);
  };
  const auto factors = [&](Slot scale, Slot zero_point, const std::optional<CacheFactors>& of, Dim column) {
    if (!of) return;
    input(scale, of->scale, cached(column, of->paged));
    input(zero_point, of->zero_point, cached(column, of->paged));
  };
  const bool paged = given.pages.has_value();
  const Axes pairs =
      given.sequences && given.sequences->own_pairs ? heads(kOwnKey, kOwnQuery) : heads(kKeyRow, kQueryRow);
  input(kQuery, given.query, heads(kDepth, kQueryRow));
  input(kKey, given.key, cached(kDepth, paged));
  input(kValue, given.value, cached(kValueDepth, paged));
  input(kBias, given.bias, pairs);
  input(kMask, given.mask, pairs);
  input(kQueryPart, given.query_part, heads(kPartDepth, kQueryRow));
  input(kKeyPart, given.key_part, cached(kPartDepth, paged));
  factors(kKeyScale, kKeyZeroPoint, given.key_factors, kDepth);
  factors(kValueScale, kValueZeroPoint, given.value_factors, kValueDepth);
  if (given.sequences) task.input(kSequences, bounds_of(*given.sequences, result.size(0)), {kBound, kSequence, kBatch});
  if (paged) input(kPageTable, given.pages->table, {kTableColumn, kSequence, kBatch});
  task.output(kResult, result, heads(kValueDepth, kQueryRow));
  if (statistics) task.output(kLargest, statistics->largest, heads(kValueDepth, kQueryRow));
  if (statistics) task.output(kTotal, statistics->total, heads(kValueDepth, kQueryRow));
  task.argument(given.scale.node()->source);
  for (const int64_t limit : {given.band.low, given.band.high})
    task.argument(DType::kInt64, Value::of(std::clamp(limit, -Band::kUnbounded, Band::kUnbounded)));
  task.index_from(kDims);
  task.add(kDims);
}

// Each block of keys gives a result of its own, which counts by its share of the total.
void attend_in_blocks(const Attention& attention, const Val& result,
                      const std::optional<SoftmaxStatistics>& statistics) {
  const Shape per_query = result.shape_with(-1, 1);
  const Val sums = stored_copy(constant(0, DType::kFloat).broadcast(result.shape()));
  SoftmaxStatistics so_far{constant(-std::numeric_limits<double>::infinity(), DType::kFloat), sums.number(0)};
  const int64_t keys = most_keys_of(attention);
  const int64_t block = block_length(keys, contract::kGroupUnit);
  for (int64_t first = 0; first < keys; first += block) {
    const Attention part =
        (attention.sequences ? with_own_keys : with_keys)(attention, first, std::min(block, keys - first));
    const Val own_result = scratch(result.shape(), DType::kFloat);
    const SoftmaxStatistics own{scratch(per_query, DType::kFloat), scratch(per_query, DType::kFloat)};
    attend(part, own_result, own);

    const Val top = stored_copy(max(so_far.largest, own.largest));
    const auto shrinking = [&](const Val& from) { return select(equal(from, top), 1, exp(from - top)); };
    const Val factor = stored_copy(shrinking(so_far.largest));
    const Val own_total = stored_copy(own.total * shrinking(own.largest));
    so_far = {top, stored_copy(so_far.total * factor + own_total)};
    store(sums, sums * factor + own_result * own_total);
  }
  store(result, select(so_far.total, sums / so_far.total, 0));
  if (!statistics) return;
  store(statistics->largest, so_far.largest);
  store(statistics->total, so_far.total);
}

}  // namespace

Val argsort(const Val& keys, int axis, bool descending) {
  return first_in_order(keys, axis, descending, keys.size(axis));
}

Val first_in_order(const Val& keys, int axis, bool descending, int64_t count) {
  return sorted_positions(keys, axis, descending, count, std::nullopt);
}

Val nth_in_order(const Val& keys, int axis, const Val& skipped) {
  return sorted_positions(keys, axis, false, 1, skipped);
}

Attention with_keys(Attention attention, int64_t first, int64_t count) {
  const auto cut = [&](Val& rows) { rows = rows.slice(-2, first, count); };
  cut(attention.key);
  cut(attention.value);
  if (attention.key_part) cut(*attention.key_part);
  for (std::optional<CacheFactors>* factors : {&attention.key_factors, &attention.value_factors}) {
    if (!*factors || (*factors)->scale.size(-2) == 1) continue;
    cut((*factors)->scale);
    if ((*factors)->zero_point) cut(*(*factors)->zero_point);
  }
  slice_pairs(attention, first, count);
  for (int64_t* limit : {&attention.band.low, &attention.band.high})
    *limit = std::clamp(*limit, -Band::kUnbounded, Band::kUnbounded) - first;
  return attention;
}

void attend(const Attention& attention, const Val& result, const std::optional<SoftmaxStatistics>& statistics) {
  if (result.count() == 0) return;
  const auto is_empty = [](const std::optional<Val>& x) { return x && x->count() == 0; };
  if (attention.key.count() == 0 || most_keys_of(attention) == 0 || is_empty(attention.bias) ||
      is_empty(attention.mask))
    return attend_to_nothing(result, statistics);
  if (most_keys_of(attention) > Sequences::kKeysOfATask) return attend_in_blocks(attention, result, statistics);
  if (attention.sequences && attention.sequences->has_gaps) attend_to_nothing(result, statistics);
  add_attention(attention, result, statistics);
}

}  // namespace foothill::lower

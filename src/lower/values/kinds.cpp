#include "lower/values/kinds.h"

#include <algorithm>
#include <limits>

#include "lower/planning/programs.h"
#include "lower/planning/scheduler.h"
#include "lower/values/effects.h"
#include "lower/values/math.h"
#include "lower/values/rows.h"

namespace foothill::lower {
namespace {

// A back end may keep one running sum in FLOAT along the depth of a product, or along the keys of attention. The error
// of that grows with its length, and at 2^24 terms it stops counting. So no task gets more than about this many.
constexpr int64_t kLongestRunningSum = 1 << 16;
// Blocks of a product share a task while their results have no more elements than this.
constexpr int64_t kMostPartialSums = 1 << 22;

int64_t divided_up(int64_t count, int64_t unit) { return (count - 1) / unit + 1; }

// For the fewest blocks that are not too long. It is a multiple of `unit`.
int64_t block_length(int64_t terms, int64_t unit) {
  return divided_up(divided_up(terms, divided_up(terms, kLongestRunningSum)), unit) * unit;
}

// A task without code, put together operand by operand.
class KindTask {
 public:
  // The extents are those of the task's dimensions, innermost first.
  KindTask(Kind kind, size_t slots, Dims extents) : kind_(kind), operands_(slots) {
    draft_.views.resize(slots);
    for (const int64_t extent : extents) draft_.walked.push_back({.extent = extent});
  }

  // The array's axes, from its last one, run along `dims`.
  void input(size_t slot, const Val& value, const Axes& dims) {
    set(slot, Scheduler::current().computed(value), dims).read = true;
  }
  void output(size_t slot, const Val& target, const Axes& dims) { set(slot, target, dims).written = true; }
  // A Sort's results, whose last axis is the task's indexed dimension.
  void kept_output(size_t slot, const Val& target, const Axes& dims) {
    output(slot, target.slice(-1, 0, 1), dims);
    draft_.indexed.emplace_back(Dimension{.extent = target.size(-1)}).strides[slot] =
        target.node()->view.stride(target.rank() - 1, target.rank());
  }
  // Data decides which of its elements the task touches.
  void mark_sparse(size_t slot) { operands_[slot].sparse = operands_[slot].has_memory(); }
  // After the operands: the dimensions from `first` on become indexed ones.
  void index_from(size_t first) {
    draft_.indexed.assign(draft_.walked.begin() + static_cast<ptrdiff_t>(first), draft_.walked.end());
    draft_.walked.resize(first);
  }
  void argument(const ArgumentSource& source) { draft_.arguments.push_back(source); }
  void argument(DType type, const Value& value) { argument({.type = type, .fixed = value}); }

  // The dimensions from `first_free` on have no meaning of their own, so they may merge.
  void add(size_t first_free) {
    std::vector<DType> types;
    std::ranges::transform(draft_.arguments, std::back_inserter(types), &ArgumentSource::type);
    draft_.program = &interned(make_program(kind_, operands_, types));
    const Dimensions free(draft_.walked.begin() + static_cast<ptrdiff_t>(first_free), draft_.walked.end());
    draft_.walked.resize(first_free);
    std::ranges::copy(simplified(free, std::nullopt), std::back_inserter(draft_.walked));
    Scheduler::current().add(draft_);
  }

 private:
  Operand& set(size_t slot, const Val& array, const Axes& dims) {
    const View& view = draft_.views[slot] = array.node()->view;
    for (size_t k = 0; k < array.rank(); ++k)
      draft_.walked[dims[k]].strides[slot] = view.stride(array.rank() - 1 - k, array.rank());
    return operands_[slot] = {.type = array.type(),
                              .high_nibble = array.type() == DType::kInt4 && view.offset % 2 != 0};
  }

  Kind kind_;
  std::vector<Operand> operands_;
  TaskDraft draft_;
};

// Where a Contract's rows or depth are cut. The target has an axis for the segments, ahead of its last two.
struct Cuts {
  contract::Slot slot;
  Val ends;
  std::optional<Val> first_row{};
};

void add_contract(const Val& target, const Val& left, const Val& right, const std::optional<Dequantization>& integers,
                  const std::optional<Cuts>& cuts = {}) {
  using namespace contract;
  const int64_t depth = left.size(-1);
  const int64_t group_size = integers && integers->group_size > 0 ? std::min(integers->group_size, depth) : depth;
  Shape extents{depth, (depth - 1) / group_size + 1};
  extents.insert(extents.end(), target.shape().rbegin(), target.shape().rend());
  if (cuts) extents[kSegment] = cuts->ends.size(0);
  const auto matrices = [&](Dim inner, Dim outer) {
    Axes dims{inner, outer};
    std::ranges::copy(axes_between(kFirstBatch, extents.size()), std::back_inserter(dims));
    return dims;
  };

  KindTask task(Kind::kContract, kSlots, extents);
  task.input(kLeft, left, matrices(kDepth, kRow));
  task.input(kRight, right, matrices(kColumn, kDepth));
  if (integers) task.input(kScale, integers->scale, matrices(kColumn, kGroup));
  if (integers && integers->zero_point) task.input(kZeroPoint, *integers->zero_point, matrices(kColumn, kGroup));
  task.output(kResult, target, matrices(kColumn, kRow));
  task.argument(DType::kInt64, Value::of(group_size));
  if (!cuts) return task.add(kFirstBatch);

  task.input(cuts->slot, cuts->ends, {kSegment});
  for (const Slot slot : {kLeft, kRight, kScale, kZeroPoint}) task.mark_sparse(slot);
  if (cuts->first_row) task.input(kFirstRow, *cuts->first_row, {});
  if (cuts->first_row) task.mark_sparse(kResult);
  task.add(kSegment + 1);
}

// For `size` depths from `first` on, where a group starts.
std::optional<Dequantization> part_of(std::optional<Dequantization> integers, int64_t first, int64_t size) {
  if (!integers || integers->group_size == 0) return integers;
  const auto cut = [group = integers->group_size, first, size](Val& x) {
    if (x.rank() >= 2 && x.size(-2) > 1) x = x.slice(-2, first / group, divided_up(size, group));
  };
  cut(integers->scale);
  if (integers->zero_point) cut(*integers->zero_point);
  return integers;
}

// For a depth that is too long. It holds whole groups.
int64_t depth_of_block(int64_t depth, const std::optional<Dequantization>& integers) {
  const bool has_groups = integers && integers->group_size > 0 && integers->group_size < depth;
  return block_length(depth, has_groups ? integers->group_size : 4 * contract::kGroupUnit);
}

// The total of the FLOATs that `product(first, size)` gives for each block of the depth.
Val sum_in_turn(int64_t depth, int64_t block, const std::function<Val(int64_t, int64_t)>& product) {
  Val sums = stored_copy(product(0, std::min(block, depth)));
  for (int64_t first = block; first < depth; first += block)
    store(sums, sums + product(first, std::min(block, depth - first)));
  return sums;
}

void add_row_segments(const Val& target, const Val& left, const std::vector<SegmentWeights>& weights, const Val& ends) {
  // Separate weights take a task each, which knows only its own rows.
  if (weights.size() > 1) store(target, constant(0, compute_type(target.type())));
  for (int64_t first = 0; const auto& [matrices, integers] : weights) {
    Cuts cuts{contract::kRowEnds, ends.slice(0, first, matrices.size(0))};
    if (weights.size() > 1) cuts.first_row = first > 0 ? ends.at(0, first - 1) : constant(0, DType::kInt64);
    first += matrices.size(0);
    if (matrices.rank() == 3) {
      add_contract(target.unsqueeze(0), left, matrices, integers, cuts);
    } else {
      const Val strips = target.split(1, matrices.size(1), matrices.size(3)).move_axis(1, 0);
      add_contract(strips.unsqueeze(1), left, matrices.move_axis(1, 0), {}, cuts);
    }
  }
}

// In FLOAT. The blocks of one task are a further batch axis, and are then summed like any row.
Val sum_of_blocks(const Val& left, const Val& right, const Shape& shape,
                  const std::optional<Dequantization>& integers) {
  const int64_t depth = left.size(-1);
  const int64_t block = depth_of_block(depth, integers);
  const int64_t at_once = integers || shape.size() >= kMaxRank ? 1 : kMostPartialSums / count_of(shape);
  std::optional<Val> sums;
  for (int64_t first = 0;;) {
    const int64_t blocks = std::max<int64_t>(std::min(at_once, (depth - first) / block), 1);
    const int64_t size = std::min(blocks * block, depth - first);
    const std::optional<Dequantization> part = part_of(integers, first, size);
    const Val products = matmul(left.slice(-1, first, size).split(-1, blocks, size / blocks).move_axis(-2, -3),
                                right.slice(-2, first, size).split(-2, blocks, size / blocks), DType::kFloat, part);
    const Val terms = sum(products, {-3}).squeeze({-3});
    first += size;
    if (first == depth) return sums ? *sums + terms : terms;
    if (sums) store(*sums, *sums + terms);
    if (!sums) sums = stored_copy(terms);
  }
}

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

Val matmul(const Val& left, const Val& right, DType type, const std::optional<Dequantization>& integers) {
  const auto batch = [](const Val& x) { return Dims(x.shape()).first(x.rank() - 2); };
  const Shape shape = joined(broadcast_shape(batch(left), batch(right)).value(), Shape{left.size(-2), right.size(-1)});
  if (left.size(-1) == 0) return constant(0, type).broadcast(shape);
  constexpr TypeSet kSmallIntegers{DType::kInt8, DType::kInt4};
  if (compute_type(type) == DType::kInt32 && kSmallIntegers.has(left.type()) && kSmallIntegers.has(right.type()))
    return produced(shape, DType::kInt32, [=](const Val& target) { add_contract(target, left, right, {}); }).to(type);
  if (const DType wide = compute_type(type); wide != DType::kFloat)
    return sum(left.to(wide).unsqueeze(-1) * right.to(wide).unsqueeze(-3), {-2}).squeeze({-2}).to(type);
  return produced(shape, type, [=](const Val& target) {
    if (left.size(-1) > kLongestRunningSum) return store(target, sum_of_blocks(left, right, shape, integers));
    add_contract(target, left, right, integers);
  });
}

Val matmul_by_rows(const Val& left, const std::vector<SegmentWeights>& weights, const Val& ends, DType type) {
  const Val& any = weights[0].matrices;
  const Shape shape{left.size(0), any.size(-1) * (any.rank() == 3 ? 1 : any.size(1))};
  const int64_t depth = left.size(1);
  if (depth == 0 || ends.count() == 0) return constant(0, compute_type(type)).to(type).broadcast(shape);
  return produced(shape, type, [=](const Val& target) {
    if (type == DType::kInt32 || depth <= kLongestRunningSum)
      return add_row_segments(target, left, weights, Scheduler::current().computed(ends));
    const auto product = [&](int64_t first, int64_t size) {
      std::vector<SegmentWeights> parts = weights;
      for (SegmentWeights& part : parts)
        part = {part.matrices.slice(-2, first, size), part_of(part.integers, first, size)};
      return produced(shape, DType::kFloat,
                      [=](const Val& sums) { add_row_segments(sums, left.slice(1, first, size), parts, ends); });
    };
    store(target, sum_in_turn(depth, depth_of_block(depth, weights[0].integers), product));
  });
}

Val matmul_by_depth(const Val& left, const Val& right, const Val& ends, DType type) {
  const Shape shape{ends.size(0), left.size(0), right.size(1)};
  const int64_t depth = left.size(1);
  if (depth == 0) return constant(0, DType::kFloat).to(type).broadcast(shape);
  return produced(shape, type, [=](const Val& target) {
    if (depth <= kLongestRunningSum) return add_contract(target, left, right, {}, Cuts{contract::kDepthEnds, ends});
    const auto product = [&](int64_t first, int64_t size) {
      // The first block finds the ends that are negative, and the last those that are too large.
      const Val from_start = first > 0 ? max(ends, first) - first : ends;
      const Cuts cuts{contract::kDepthEnds, first + size < depth ? min(from_start, size) : from_start};
      return produced(shape, DType::kFloat, [=](const Val& sums) {
        add_contract(sums, left.slice(1, first, size), right.slice(0, first, size), {}, cuts);
      });
    };
    store(target, sum_in_turn(depth, depth_of_block(depth, {}), product));
  });
}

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

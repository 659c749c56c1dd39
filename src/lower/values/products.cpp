// The products of kinds.h.
#include <algorithm>
#include <numeric>

#include "lower/values/effects.h"
#include "lower/values/kind_task.h"
#include "lower/values/kinds.h"
#include "lower/values/math.h"
#include "lower/values/moves.h"
#include "lower/values/rows.h"

namespace foothill::lower {
namespace {

// Blocks of a product share a task while their results have no more elements than this.
constexpr int64_t kMostPartialSums = 1 << 22;
// Beyond this depth a running sum is far less exact than a BLAS. So the blocks are short, if a task takes that much.
constexpr int64_t kDeepProduct = 1 << 14;
constexpr int64_t kShortBlock = 1 << 12;
constexpr int64_t kBlockUnit = 4 * contract::kGroupUnit;

// Where a Contract's rows or depth are cut. The target has an axis for the segments, ahead of its last two.
struct Cuts {
  contract::Slot slot;
  Val ends;
  std::optional<Val> first_row{};
};

// A view of x in which its last two axes are one.
std::optional<Val> with_last_two_joined(const Val& x) {
  return x.view_as(joined(Dims(x.shape()).first(x.rank() - 2), Shape{x.size(-2) * x.size(-1)}));
}

// Libraries of matrix products take one axis of columns, so there are as few as the strides allow.
void join_columns(Val& target, Factors& factors) {
  for (; factors.column_axes > 1; --factors.column_axes) {
    const std::optional<Val> result = with_last_two_joined(target);
    const std::optional<Val> right = with_last_two_joined(factors.right);
    const std::optional<Val> bias =
        factors.bias ? with_last_two_joined(factors.bias->broadcast(target.shape())) : result;
    if (!result || !right || !bias) return;
    target = *result;
    factors.right = *right;
    if (factors.bias) factors.bias = bias;
  }
}

void add_contract(Val target, Factors factors, const std::optional<Cuts>& cuts = {}) {
  using namespace contract;
  join_columns(target, factors);
  const auto& [left, right, depth_axes, column_axes, mirrored, integers, bias] = factors;
  const int64_t depth = left.size(-depth_axes);
  const int64_t group_size = integers && integers->group_size > 0 ? std::min(integers->group_size, depth) : depth;
  Shape extents{depth, (depth - 1) / group_size + 1, target.size(-1), target.size(-column_axes - 1)};
  // The dimensions of some of an array's axes, from the one before `end` backwards.
  const auto add_dims = [&](Axes dims, const Val& x, int end, size_t count) {
    for (; count > 0; --count) {
      dims.push_back(static_cast<int>(extents.size()));
      extents.push_back(x.size(--end));
    }
    return dims;
  };
  const Axes columns = add_dims({kColumn}, target, -1, column_axes - 1);
  const Axes batches = add_dims({}, target, -column_axes - 1, target.rank() - column_axes - 1);
  const size_t first_tap = extents.size();
  Axes depths = add_dims({}, left, 0, depth_axes - 1);
  depths.push_back(kDepth);
  const bool has_taps = count_of(Dims(extents).subspan(first_tap)) > 1;
  if (has_taps) extents.resize(first_tap + kTapDims, 1);
  if (cuts) extents[kSegment] = cuts->ends.size(0);
  const auto matrices = [&](Axes inner, const Axes& outer) {
    for (const Axes& more : {outer, batches}) inner.insert(inner.end(), more.begin(), more.end());
    return inner;
  };

  KindTask task(Kind::kContract, kSlots, extents);
  task.input(kLeft, left, matrices(depths, {kRow}));
  task.input(kRight, right, matrices(columns, depths));
  if (integers) task.input(kScale, integers->scale, matrices(columns, {kGroup}));
  if (integers && integers->zero_point) task.input(kZeroPoint, *integers->zero_point, matrices(columns, {kGroup}));
  if (bias) task.input(kBias, *bias, matrices(columns, {kRow}));
  task.output(kResult, target, matrices(columns, {kRow}));
  task.argument(DType::kInt64, Value::of(group_size));
  if (has_taps && mirrored) task.mark_mirrored(kRight);
  if (has_taps) task.index_from(first_tap);
  if (!cuts) return task.add(kFirstBatch);

  task.input(cuts->slot, cuts->ends, {kSegment});
  for (const Slot slot : {kLeft, kRight, kScale, kZeroPoint}) task.mark_sparse(slot);
  if (cuts->first_row) task.input(kFirstRow, *cuts->first_row, {});
  if (cuts->first_row) task.mark_sparse(kResult);
  task.add(kSegment + 1);
}

// The windows of a batch of volumes in groups have more axes than an operand may. So the shortest axis of the columns
// gets a task for each index.
void add_contracts(const Val& target, const Factors& factors) {
  const Val& right = factors.right;
  if (std::ranges::count_if(right.shape(), [](int64_t size) { return size > 1; }) <= int64_t{kMaxRank})
    return add_contract(target, factors);
  const auto length = [&](int axis) { return right.size(axis) > 1 ? right.size(axis) : INT64_MAX; };
  int axis = -1;
  for (int other = -factors.column_axes; other < -1; ++other) axis = length(other) < length(axis) ? other : axis;
  for (int64_t index = 0; index < right.size(axis); ++index) {
    Factors part = factors;
    part.right = right.slice(axis, index, 1);
    if (part.bias) part.bias = part.bias->broadcast(target.shape()).slice(axis, index, 1);
    add_contracts(target.slice(axis, index, 1), part);
  }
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

// A block's depth is a multiple of this, so that it holds whole groups.
int64_t unit_of_blocks(int64_t depth, const std::optional<Dequantization>& integers) {
  const bool has_groups = integers && integers->group_size > 0 && integers->group_size < depth;
  return has_groups ? integers->group_size : kBlockUnit;
}

// That one task takes, for a result of this shape.
int64_t blocks_at_once(const Shape& shape, const std::optional<Dequantization>& integers) {
  return integers || shape.size() >= kMaxRank ? 1 : std::max<int64_t>(kMostPartialSums / count_of(shape), 1);
}

// The most terms that a product may have in one running sum.
int64_t longest_sum(int64_t depth, int64_t at_once) {
  return depth > kDeepProduct && at_once * kShortBlock >= kDeepProduct ? kShortBlock : kLongestRunningSum;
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
      add_contract(target.unsqueeze(0), {.left = left, .right = matrices, .integers = integers}, cuts);
    } else {
      const Val strips = target.split(1, matrices.size(1), matrices.size(3)).move_axis(1, 0);
      add_contract(strips.unsqueeze(1), {left, matrices.move_axis(1, 0)}, cuts);
    }
  }
}

int64_t terms_of(const Factors& factors) { return count_of(Dims(factors.left.shape()).last(factors.depth_axes)); }

Shape result_shape(const Factors& factors) {
  const Dims left = factors.left.shape();
  const Dims right = factors.right.shape();
  Shape shape = broadcast_shape(left.first(left.size() - factors.depth_axes - 1),
                                right.first(right.size() - factors.depth_axes - factors.column_axes))
                    .value();
  shape.push_back(factors.left.size(-factors.depth_axes - 1));
  return joined(shape, right.last(factors.column_axes));
}

// In FLOAT, and without the bias. The first axis of the depth that can be cut is. The blocks of one task are a further
// batch axis, and are then summed like any row.
Val sum_of_blocks(Factors factors, const Shape& shape) {
  const int depth_axes = factors.depth_axes;
  const int column_axes = factors.column_axes;
  int axis = -depth_axes;
  while (factors.left.size(axis) == 1) ++axis;
  // Blocks of mirrored taps would have to meet in opposite orders.
  for (int tap = 1 - depth_axes; tap < 0 && axis > -depth_axes && factors.mirrored; ++tap)
    factors.left = in_memory(flip(factors.left, {tap}));
  if (axis > -depth_axes) factors.mirrored = false;

  const int64_t depth = factors.left.size(axis);
  const int64_t inner = terms_of(factors) / depth;
  const int64_t at_once = blocks_at_once(shape, factors.integers);
  const int64_t block = block_length(depth, inner > 1 ? 1 : unit_of_blocks(depth, factors.integers),
                                     std::max<int64_t>(longest_sum(terms_of(factors), at_once) / inner, 1));
  std::optional<Val> sums;
  for (int64_t first = 0;;) {
    const int64_t blocks = std::max<int64_t>(std::min(at_once, (depth - first) / block), 1);
    const int64_t size = std::min(blocks * block, depth - first);
    const auto in_blocks = [&](const Val& x, int along, int matrix_axes) {
      return x.slice(along, first, size).split(along, blocks, size / blocks).move_axis(along - 1, -matrix_axes - 1);
    };
    const Factors part{in_blocks(factors.left, axis, 1 + depth_axes),
                       in_blocks(factors.right, axis - column_axes, depth_axes + column_axes),
                       depth_axes,
                       column_axes,
                       factors.mirrored,
                       part_of(factors.integers, first, size)};
    const Val terms = sum(product_of(part, DType::kFloat), {-column_axes - 2}).squeeze({-column_axes - 2});
    first += size;
    if (first == depth) return sums ? *sums + terms : terms;
    if (sums) store(*sums, *sums + terms);
    if (!sums) sums = stored_copy(terms);
  }
}

}  // namespace

Val product_of(const Factors& factors, DType type) {
  const Shape shape = result_shape(factors);
  const auto with_bias = [bias = factors.bias](const Val& sums) { return bias ? sums + bias->widened() : sums; };
  const int64_t terms = terms_of(factors);
  if (terms == 0) return with_bias(constant(0, DType::kFloat)).to(type).broadcast(shape);
  return produced(shape, type, [=](const Val& target) {
    if (terms <= longest_sum(terms, blocks_at_once(shape, factors.integers))) return add_contracts(target, factors);
    store(target, with_bias(sum_of_blocks(factors, shape)));
  });
}

Val matmul(const Val& left, const Val& right, DType type, const std::optional<Dequantization>& integers) {
  const Factors factors{.left = left, .right = right, .integers = integers};
  const Shape shape = result_shape(factors);
  if (left.size(-1) == 0) return constant(0, type).broadcast(shape);
  constexpr TypeSet kSmallIntegers{DType::kInt8, DType::kInt4};
  if (compute_type(type) == DType::kInt32 && kSmallIntegers.has(left.type()) && kSmallIntegers.has(right.type()))
    return produced(shape, DType::kInt32, [=](const Val& target) { add_contract(target, {left, right}); }).to(type);
  if (const DType wide = compute_type(type); wide != DType::kFloat)
    return sum(left.to(wide).unsqueeze(-1) * right.to(wide).unsqueeze(-3), {-2}).squeeze({-2}).to(type);
  return product_of(factors, type);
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
    int64_t unit = 1;
    for (const SegmentWeights& each : weights) unit = std::lcm(unit, unit_of_blocks(depth, each.integers));
    store(target, sum_in_turn(depth, block_length(depth, unit), product));
  });
}

Val matmul_by_depth(const Val& left, const Val& right, const Val& ends, DType type) {
  const Shape shape{ends.size(0), left.size(0), right.size(1)};
  const int64_t depth = left.size(1);
  if (depth == 0) return constant(0, DType::kFloat).to(type).broadcast(shape);
  return produced(shape, type, [=](const Val& target) {
    if (depth <= kLongestRunningSum) return add_contract(target, {left, right}, Cuts{contract::kDepthEnds, ends});
    const auto product = [&](int64_t first, int64_t size) {
      // The first block finds the ends that are negative, and the last those that are too large.
      const Val from_start = first > 0 ? max(ends, first) - first : ends;
      const Cuts cuts{contract::kDepthEnds, first + size < depth ? min(from_start, size) : from_start};
      return produced(shape, DType::kFloat, [=](const Val& sums) {
        add_contract(sums, {left.slice(1, first, size), right.slice(0, first, size)}, cuts);
      });
    };
    store(target, sum_in_turn(depth, block_length(depth, kBlockUnit), product));
  });
}

}  // namespace foothill::lower

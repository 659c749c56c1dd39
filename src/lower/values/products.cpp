// The products of kinds.h.
#include <algorithm>
#include <numeric>

#include "lower/values/effects.h"
#include "lower/values/kind_task.h"
#include "lower/values/kinds.h"
#include "lower/values/math.h"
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
  const int64_t at_once = blocks_at_once(shape, integers);
  const int64_t block = block_length(depth, unit_of_blocks(depth, integers), longest_sum(depth, at_once));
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
    const int64_t depth = left.size(-1);
    if (depth > longest_sum(depth, blocks_at_once(shape, integers)))
      return store(target, sum_of_blocks(left, right, shape, integers));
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
    if (depth <= kLongestRunningSum) return add_contract(target, left, right, {}, Cuts{contract::kDepthEnds, ends});
    const auto product = [&](int64_t first, int64_t size) {
      // The first block finds the ends that are negative, and the last those that are too large.
      const Val from_start = first > 0 ? max(ends, first) - first : ends;
      const Cuts cuts{contract::kDepthEnds, first + size < depth ? min(from_start, size) : from_start};
      return produced(shape, DType::kFloat, [=](const Val& sums) {
        add_contract(sums, left.slice(1, first, size), right.slice(0, first, size), {}, cuts);
      });
    };
    store(target, sum_in_turn(depth, block_length(depth, kBlockUnit), product));
  });
}

}  // namespace foothill::lower

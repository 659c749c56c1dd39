#include "lower/values/kinds.h"

#include <algorithm>
#include <limits>

#include "lower/planning/programs.h"
#include "lower/planning/scheduler.h"
#include "lower/values/math.h"
#include "lower/values/rows.h"

namespace foothill::lower {
namespace {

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

void add_contract(const Val& target, const Val& left, const Val& right, const std::optional<Dequantization>& integers) {
  using namespace contract;
  const int64_t depth = left.size(-1);
  const int64_t group_size = integers && integers->group_size > 0 ? std::min(integers->group_size, depth) : depth;
  Shape extents{depth, (depth - 1) / group_size + 1};
  extents.insert(extents.end(), target.shape().rbegin(), target.shape().rend());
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
  task.add(kFirstBatch);
}

void add_sort(const Val& target, const Val& keys, bool descending, int64_t wanted) {
  using namespace sort;
  KindTask task(Kind::kSort, kSlots, Shape(keys.shape().rbegin(), keys.shape().rend()));
  task.input(kKeys, keys, axes_between(0, keys.rank()));
  task.output(kPositions, target, axes_between(0, keys.rank()));
  task.argument(DType::kBool, Value::of(descending));
  task.argument(DType::kInt64, Value::of(wanted));
  task.add(kFirstRow);
}

}  // namespace

Val matmul(const Val& left, const Val& right, DType type, const std::optional<Dequantization>& integers) {
  const auto batch = [](const Val& x) { return Dims(x.shape()).first(x.rank() - 2); };
  const Shape shape = joined(broadcast_shape(batch(left), batch(right)).value(), Shape{left.size(-2), right.size(-1)});
  if (left.size(-1) == 0) return constant(0, type).broadcast(shape);
  if (const DType wide = compute_type(type); wide != DType::kFloat)
    return sum(left.to(wide).unsqueeze(-1) * right.to(wide).unsqueeze(-3), {-2}).squeeze({-2}).to(type);
  return produced(shape, type, [=](const Val& target) { add_contract(target, left, right, integers); });
}

Val argsort(const Val& keys, int axis, bool descending) {
  return first_in_order(keys, axis, descending, keys.size(axis));
}

Val first_in_order(const Val& keys, int axis, bool descending, int64_t count) {
  const Val order = produced(keys.shape(), DType::kInt64, [=](const Val& target) {
    add_sort(target.move_axis(axis, -1), keys.move_axis(axis, -1), descending, count);
  });
  return count > 0 ? order.slice(axis, 0, count) : scratch(keys.shape_with(axis, 0), DType::kInt64);
}
void attend(const Attention& attention, const Val& result, const std::optional<SoftmaxStatistics>& statistics) {
  using namespace attention;
  if (result.count() == 0) return;
  if (attention.key.count() == 0) {
    store(result, result.number(0));
    if (!statistics) return;
    store(statistics->largest, constant(-std::numeric_limits<double>::infinity(), DType::kFloat));
    return store(statistics->total, constant(0, DType::kFloat));
  }
  const auto heads = [](Dim column, Dim row) { return Axes{column, row, kMember, kGroup, kBatch}; };
  KindTask task(Kind::kAttention, kSlots,
                Shape{attention.query.size(-1), result.size(-1), attention.key.size(-2), result.size(-2),
                      result.size(2), result.size(1), result.size(0)});
  task.input(kQuery, attention.query, heads(kDepth, kQueryRow));
  task.input(kKey, attention.key, heads(kDepth, kKeyRow));
  task.input(kValue, attention.value, heads(kValueDepth, kKeyRow));
  if (attention.bias) task.input(kBias, *attention.bias, heads(kKeyRow, kQueryRow));
  if (attention.mask) task.input(kMask, *attention.mask, heads(kKeyRow, kQueryRow));
  task.output(kResult, result, heads(kValueDepth, kQueryRow));
  if (statistics) task.output(kLargest, statistics->largest, heads(kValueDepth, kQueryRow));
  if (statistics) task.output(kTotal, statistics->total, heads(kValueDepth, kQueryRow));
  task.argument(attention.scale.node()->source);
  for (const int64_t limit : {attention.band.low, attention.band.high})
    task.argument(DType::kInt64, Value::of(std::clamp(limit, -Band::kUnbounded, Band::kUnbounded)));
  task.add(kDims);
}

}  // namespace foothill::lower

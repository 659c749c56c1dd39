#include "lower/values/moves.h"

#include <algorithm>

#include "core/error.h"
#include "lower/values/effects.h"
#include "lower/values/math.h"

namespace foothill::lower {

Val pick(const Val& x, const std::vector<Index>& indices) {
  Shape shape = x.shape();
  for (const Index& index : indices) shape[x.position_of(index.axis)] = 1;
  for (const Index& index : indices) shape = broadcast_shape(shape, index.values.shape()).value();
  if (count_of(shape) == 0) return scratch(shape, x.type());
  if (x.count() == 0) fail(ACLNN_ERR_PARAM_INVALID, "there are indices into a tensor of shape {}", to_text(x.shape()));

  const Val table = in_memory(x);
  Val first = table;
  for (const Index& index : indices) first = first.slice(index.axis, 0, 1);
  Node node = *first.node();
  node.opcode = Opcode::kGather;
  for (const auto& [axis, values] : indices) {
    node.inputs.push_back(values.node());
    node.indexed.push_back({x.size(axis), table.node()->view.stride(x.position_of(axis), x.rank())});
  }
  return {make_node(std::move(node)), std::move(shape)};
}

Val take(const Val& x, int axis, const Val& index) {
  const size_t at = x.position_of(axis);
  const Dims before = Dims(x.shape()).first(at);
  const Dims after = Dims(x.shape()).subspan(at + 1);
  // The axis goes first, where it leaves a size of 1 to drop.
  const Shape spread = joined(joined(Shape{x.size(axis)}, before), Shape(index.rank(), 1), after);
  const Val values = index.reshape(joined(index.shape(), Shape(after.size(), 1)));
  return pick(in_memory(x).move_axis(axis, 0).reshape(spread), {{0, values}}).squeeze({0});
}

Val flip(const Val& x, const Axes& axes) {
  std::vector<Index> indices;
  for (const int axis : axes) {
    if (x.size(axis) > 1) indices.push_back({axis, (x.size(axis) - 1) - positions_along(x, axis)});
  }
  return indices.empty() ? x : pick(x, indices);
}

Val concatenate(std::vector<Val> parts, int axis) {
  int64_t size = 0;
  for (const Val& part : parts) size += part.size(axis);
  const Shape shape = parts[0].shape_with(axis, size);
  const DType type = parts[0].type();
  return produced(shape, type, [parts = std::move(parts), axis](const Val& target) {
    int64_t start = 0;
    for (const Val& part : parts) {
      store(target.slice(axis, start, part.size(axis)), part);
      start += part.size(axis);
    }
  });
}

Val pad(const Val& x, std::span<const Padding> paddings, const Val& fill) {
  // Cropping comes first, so that what is left is a block with margins.
  Val block = x;
  Shape shape = x.shape();
  Shape starts(x.rank());
  for (size_t d = x.rank() - paddings.size(); const auto [before, after] : paddings) {
    const int64_t first = std::max<int64_t>(-before, 0);
    block =
        block.slice(static_cast<int>(d), first, std::max<int64_t>(shape[d] - first + std::min<int64_t>(after, 0), 0));
    starts[d] = std::max<int64_t>(before, 0);
    shape[d++] += before + after;
  }
  if (block.shape() == shape) return block;
  if (block.count() == 0) return fill.broadcast(shape);
  return produced(shape, x.type(), [=](const Val& target) {
    Val inner = target;
    for (const int axis : axes_between(0, block.rank())) {
      const int64_t end = starts[axis] + block.size(axis);
      store(inner.slice(axis, 0, starts[axis]), fill);
      store(inner.slice(axis, end, inner.size(axis) - end), fill);
      inner = inner.slice(axis, starts[axis], block.size(axis));
    }
    store(inner, block);
  });
}

}  // namespace foothill::lower

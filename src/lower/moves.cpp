#include "lower/moves.h"

#include <algorithm>

#include "lower/effects.h"

namespace foothill::lower {

Val take(const Val& x, int axis, const Val& index) {
  const size_t at = x.position_of(axis);
  const Dims before = Dims(x.shape()).first(at);
  const Dims after = Dims(x.shape()).subspan(at + 1);
  Shape shape = joined(before, index.shape(), after);
  if (count_of(shape) == 0) return scratch(shape, x.type());

  const Val table = in_memory(x);
  Node node = *table.slice(axis, 0, 1).reshape(joined(before, Shape(index.rank(), 1), after)).node();
  node.opcode = Opcode::kGather;
  node.inputs = {index.reshape(joined(index.shape(), Shape(after.size(), 1))).node()};
  node.indexed_extent = x.size(axis);
  node.indexed_stride = table.node()->view.stride(at, x.rank());
  return {make_node(std::move(node)), std::move(shape)};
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

// The views of a Val. Each is pushed down to the leaves, where it changes strides and offsets.
#include <algorithm>
#include <map>

#include "lower/values/effects.h"
#include "lower/values/val.h"

namespace foothill::lower {
namespace {

template <class T>
auto iterator_at(std::vector<T>& items, size_t position) {
  return items.begin() + static_cast<ptrdiff_t>(position);
}

// Of `count` elements that lie `step` strides apart.
int64_t stepped(int64_t stride, int64_t step, int64_t count) { return count > 1 ? stride * step : 0; }

}  // namespace

std::optional<Val> Val::with_views(Shape shape, const std::function<bool(View&)>& change) const {
  // An empty array is never read or written, so its views do not matter.
  if (count_of(shape) == 0) return scratch(std::move(shape), type());
  std::map<const Node*, NodePointer> changed;
  for (const Node* node : nodes_under({&node_, 1})) {
    const auto is_changed = [&](const NodePointer& input) { return changed.contains(input.get()); };
    if (!node->has_view() && std::ranges::none_of(node->inputs, is_changed)) continue;
    Node copy = *node;
    for (NodePointer& input : copy.inputs) {
      if (is_changed(input)) input = changed[input.get()];
    }
    if (copy.has_view()) {
      copy.view.strides.insert(copy.view.strides.begin(), rank() - copy.view.strides.size(), 0);
      if (!change(copy.view)) return std::nullopt;
    }
    changed[node] = std::make_shared<const Node>(std::move(copy));
  }
  return Val(changed.empty() ? node_ : changed[node_.get()], std::move(shape));
}

Val Val::permute(const Axes& axes) const {
  const auto permuted = [&](const Shape& numbers) {
    Shape result;
    for (const int axis : axes) result.push_back(numbers[position_of(axis)]);
    return result;
  };
  return *with_views(permuted(shape_), [&](View& view) {
    view.strides = permuted(view.strides);
    return true;
  });
}

Val Val::move_axis(int from, int to) const {
  Axes axes = axes_between(0, rank());
  axes.erase(iterator_at(axes, position_of(from)));
  axes.insert(iterator_at(axes, position_of(to)), from);
  return permute(axes);
}

Val Val::slice(int axis, int64_t start, int64_t count, int64_t step) const {
  return *with_views(shape_with(axis, count), [&](View& view) {
    int64_t& stride = view.strides[position_of(axis)];
    view.offset += start * stride;
    stride = stepped(stride, step, count);
    return true;
  });
}

Val Val::unsqueeze(int axis) const {
  Shape shape = shape_;
  shape.insert(iterator_at(shape, axis < 0 ? position_of(axis) + 1 : position_of(axis)), 1);
  return reshape(shape);
}

Val Val::squeeze(const Axes& axes) const {
  constexpr int64_t kDropped = -1;
  Shape shape = shape_;
  for (const int axis : axes) shape[position_of(axis)] = kDropped;
  std::erase(shape, kDropped);
  return reshape(shape);
}

Val Val::split(int axis, int64_t outer, int64_t inner) const {
  Shape shape = shape_with(axis, inner);
  shape.insert(iterator_at(shape, position_of(axis)), outer);
  return reshape(shape);
}

Val Val::windows(int axis, int64_t count, int64_t step, int64_t size, int64_t dilation) const {
  return *with_views(joined(shape_with(axis, count), {&size, 1}), [&](View& view) {
    const int64_t stride = view.strides[position_of(axis)];
    view.strides[position_of(axis)] = stepped(stride, step, count);
    view.strides.push_back(stepped(stride, dilation, size));
    return true;
  });
}

std::optional<Val> Val::view_as(const Shape& shape) const {
  if (shape == shape_) return *this;
  return with_views(shape, [&](View& view) {
    std::optional<Shape> strides = reshaped_strides(shape_, view.strides, shape);
    if (strides) view.strides = std::move(*strides);
    return strides.has_value();
  });
}

Val Val::reshape(const Shape& shape) const {
  if (std::optional<Val> view = view_as(shape)) return *view;
  return *produced(shape_, type(), [whole = *this](const Val& target) { store(target, whole); }).view_as(shape);
}

Val Val::parts(DType type) const {
  const int64_t parts = info_of(this->type()).bits / info_of(type).bits;
  Node node = *node_;
  node.type = type;
  node.view.offset *= parts;
  for (int64_t& stride : node.view.strides) stride = product(stride, parts);
  node.view.strides.push_back(1);
  return {make_node(std::move(node)), joined(shape_, {&parts, 1})};
}

}  // namespace foothill::lower

// A Val is an array that has a shape and a type, and is computed only when it is stored. Operators are written in
// these. Nothing here checks a caller's arguments: an operator does that first.
#pragma once

#include <functional>
#include <optional>

#include "lower/values/node.h"

namespace foothill::lower {

class Val {
 public:
  Val(NodePointer node, Shape shape) : node_(std::move(node)), shape_(std::move(shape)) {}

  const NodePointer& node() const { return node_; }
  DType type() const { return node_->type; }
  const Shape& shape() const { return shape_; }
  size_t rank() const { return shape_.size(); }
  size_t position_of(int axis) const { return static_cast<size_t>(axis < 0 ? axis + std::ssize(shape_) : axis); }
  int64_t size(int axis) const { return shape_[position_of(axis)]; }
  int64_t count() const { return count_of(shape_); }
  Shape shape_with(int axis, int64_t size) const;

  Val to(DType type) const;
  // In the type that arithmetic on it is carried out in.
  Val widened() const { return to(compute_type(type())); }
  // As to(), between integer types, with sums and products that would only be cut down computed in `type`.
  Val narrowed(DType type) const;
  // A constant of its type.
  Val number(double value) const;
  // The others have its type, and all broadcast together.
  Val apply(Primitive primitive, std::initializer_list<Val> others = {}) const;

  // Views. They move no data, and a view of a tensor or of scratch() can be stored to.
  Val broadcast(Shape shape) const { return {node_, std::move(shape)}; }
  Val permute(const Axes& axes) const;
  Val move_axis(int from, int to) const;
  Val slice(int axis, int64_t start, int64_t count, int64_t step = 1) const;
  // One slice, without the axis.
  Val at(int axis, int64_t index) const { return slice(axis, index, 1).squeeze({axis}); }
  // `axis` is the new one's position.
  Val unsqueeze(int axis) const;
  Val squeeze(const Axes& axes) const;
  // Makes two axes of one.
  Val split(int axis, int64_t outer, int64_t inner) const;
  // `count` windows that start `step` apart along the axis. A new last axis runs through each window.
  Val windows(int axis, int64_t count, int64_t step, int64_t size, int64_t dilation) const;
  // Empty if strides cannot give that shape.
  std::optional<Val> view_as(const Shape& shape) const;
  // A view if there is one, and otherwise a copy.
  Val reshape(const Shape& shape) const;
  Val flat() const { return reshape({count()}); }
  // A view's bits as elements of a narrower type, which run along a new last axis.
  Val parts(DType type) const;

 private:
  // Calls `change` on a copy of each view under it, with a stride for each axis. Empty if that returns false.
  std::optional<Val> with_views(Shape shape, const std::function<bool(View&)>& change) const;

  NodePointer node_;
  Shape shape_;
};

// The tensor that has this binding.
Val tensor_of(uint32_t binding, const Tensor& tensor);
// One of the call's scalars, converted to `via` and then to `type`.
Val scalar_of(uint32_t index, DType via, DType type);
// Part of the program, so it must not depend on sizes or options: each value would make a program of its own.
Val constant(double value, DType type);
// For a number that does depend on them.
Val argument(const Value& value, DType type);
Val argument(double value, DType type);
// 0, 1, 2 and so on, as INT64.
Val positions(int64_t count);
// Those along one axis of x, in a shape that broadcasts to x's.
Val positions_along(const Val& x, int axis);
// The position of each element in row-major order.
Val positions_in(const Shape& shape);
// Memory to store to and read back. Unlike the call's tensors, a read gives the latest store.
Val scratch(Shape shape, DType type);
// An array that `produce` stores to its target when it is needed: straight to an output if it can, or else to scratch.
Val produced(Shape shape, DType type, std::function<void(const Val& target)> produce);
// The same values, in memory.
Val in_memory(const Val& value);

}  // namespace foothill::lower

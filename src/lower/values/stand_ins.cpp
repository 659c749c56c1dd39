#include "lower/values/stand_ins.h"

#include <algorithm>

#include "lower/values/effects.h"
#include "lower/values/kinds.h"
#include "lower/values/math.h"
#include "lower/values/moves.h"
#include "lower/values/rows.h"

namespace foothill::lower {
namespace {

// Numbering one index takes about as much memory as this many stand-ins.
constexpr int64_t kRoomToNumber = 16;

// With the size 1 for each axis that only walks through the tensor. Elements that differ along one of those never meet.
Shape shape_of_indices(const Val& named) {
  const std::vector<const Node*> nodes = nodes_under(named.node()->inputs);
  Shape shape = named.shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto moves = [&](const Node* node) { return node->has_view() && node->view.stride(axis, shape.size()) != 0; };
    if (moves(named.node().get()) && std::ranges::none_of(nodes, moves)) shape[axis] = 1;
  }
  return shape;
}

// In elements, from the first that can be named to the last.
int64_t reach_of(const Val& named) {
  const Node& node = *named.node();
  int64_t last = 0;
  for (size_t axis = 0; axis < named.rank(); ++axis)
    last += (named.shape()[axis] - 1) * node.view.stride(axis, named.rank());
  for (const auto [extent, stride] : node.indexed) last += (extent - 1) * stride;
  return last + 1;
}

// Where the indices lead. A bad one gives kNoOffset, so that it meets no good one.
Val offsets_of(const Val& named, const Shape& shape) {
  const Node& node = *named.node();
  Val offsets(make_node({.opcode = Opcode::kPosition, .type = DType::kInt64, .view = {.strides = node.view.strides}}),
              named.shape());
  Val inside = offsets.number(1);
  for (size_t k = 0; k < node.indexed.size(); ++k) {
    const Val index = Val(node.inputs[k], named.shape()).to(DType::kInt64);
    offsets = offsets + index * node.indexed[k].stride;
    inside = inside * (index >= 0) * (index < node.indexed[k].extent);
  }
  offsets = select(inside, offsets, kNoOffset);
  for (const int axis : axes_between(0, shape.size())) offsets = offsets.slice(axis, 0, shape[axis]);
  return offsets;
}

// From 0, and equal for equal keys alone.
Val numbered(const Val& keys) {
  const Val flat = stored_copy(keys).flat();
  const Val order = stored_copy(argsort(flat, 0, false));
  const Val before = take(order, 0, max(positions(flat.count()) - 1, 0));
  const Val numbers = scratch(flat.shape(), DType::kInt64);
  store(take(numbers, 0, order), scan(Primitive::kAdd, not_equal(take(flat, 0, order), take(flat, 0, before)), 0));
  return numbers.reshape(keys.shape());
}

bool may_repeat(const Val& named) {
  return named.count() > 0 && named.node()->opcode == Opcode::kGather && count_of(shape_of_indices(named)) > 1;
}

}  // namespace

StandIns::StandIns(const Val& named) : named_(named) {
  if (!may_repeat(named)) return;
  const Shape shape = shape_of_indices(named);
  if (reach_of(named) / kRoomToNumber > count_of(shape) + named.count() / kRoomToNumber)
    numbers_ = numbered(offsets_of(named, shape));
}

Val StandIns::make(DType type) const {
  if (!may_repeat(named_)) return scratch(named_.shape(), type);
  if (numbers_) {
    Shape room = joined(Shape{numbers_->count()}, named_.shape());
    for (size_t axis = 0; axis < named_.rank(); ++axis) room[axis + 1] /= numbers_->shape()[axis];
    return pick(scratch(room, type), {{0, *numbers_}}).squeeze({0});
  }
  // The indices are so many that room for the whole tensor is the least.
  Node node = *named_.node();
  node.type = type;
  node.view = scratch({reach_of(named_)}, type).node()->view;
  node.view.strides = named_.node()->view.strides;
  return {make_node(std::move(node)), named_.shape()};
}

}  // namespace foothill::lower

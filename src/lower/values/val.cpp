#include "lower/values/val.h"

#include "lower/values/effects.h"

namespace foothill::lower {

Shape Val::shape_with(int axis, int64_t size) const {
  Shape shape = shape_;
  shape[position_of(axis)] = size;
  return shape;
}

Val Val::to(DType type) const {
  if (type == this->type()) return *this;
  return {make_node({.opcode = Opcode::kConvert, .type = type, .inputs = {node_}}), shape_};
}

Val Val::narrowed(DType type) const {
  return {make_node({.opcode = Opcode::kConvert, .type = type, .narrows = true, .inputs = {node_}}), shape_};
}

Val Val::number(double value) const { return constant(value, type()); }

Val Val::apply(Primitive primitive, std::initializer_list<Val> others) const {
  Node node{.opcode = Opcode::kApply, .type = type(), .primitive = primitive, .inputs = {node_}};
  Shape shape = shape_;
  for (const Val& other : others) {
    node.inputs.push_back(other.node_);
    if (other.shape_ != shape) shape = broadcast_shape(shape, other.shape_).value();
  }
  return {make_node(std::move(node)), std::move(shape)};
}

Val tensor_of(uint32_t binding, const Tensor& tensor) {
  // A binding starts on a whole byte.
  View view{.binding = binding, .offset = tensor.type() == DType::kInt4 ? tensor.offset() % 2 : 0};
  view.strides.resize(tensor.rank());
  for (size_t d = 0; d < tensor.rank() && tensor.count() > 0; ++d)
    view.strides[d] = tensor.shape()[d] > 1 ? tensor.strides()[d] : 0;
  return {make_node({.opcode = Opcode::kLoad, .type = tensor.type(), .view = std::move(view)}),
          shape_of(tensor.shape())};
}

Val scalar_of(uint32_t index, DType via, DType type) {
  return {make_node({.opcode = Opcode::kArgument, .type = type, .source = {index, via, type}}), {}};
}

Val constant(double value, DType type) {
  const ArgumentSource source{.fixed = convert(Value::of(value), DType::kDouble, type)};
  return {make_node({.opcode = Opcode::kConstant, .type = type, .source = source}), {}};
}

Val argument(const Value& value, DType type) {
  return {make_node({.opcode = Opcode::kArgument, .type = type, .source = {.type = type, .fixed = value}}), {}};
}

Val argument(double value, DType type) { return argument(convert(Value::of(value), DType::kDouble, type), type); }

Val positions_in(const Shape& shape) {
  return {make_node({.opcode = Opcode::kPosition, .type = DType::kInt64, .view = {.strides = dense_strides(shape)}}),
          shape};
}

Val positions(int64_t count) { return positions_in({count}); }

Val positions_along(const Val& x, int axis) {
  return positions_in(joined(Shape{x.size(axis)}, Shape(x.rank() - 1 - x.position_of(axis), 1)));
}

Val scratch(Shape shape, DType type) {
  View view{.binding = Place::kScratch, .strides = dense_strides(shape)};
  view.intermediate = std::make_shared<Intermediate>(Intermediate{shape, type});
  return {make_node({.opcode = Opcode::kLoad, .type = type, .view = std::move(view)}), std::move(shape)};
}

Val produced(Shape shape, DType type, std::function<void(const Val& target)> produce) {
  Val value = scratch(std::move(shape), type);
  if (value.count() > 0) value.node()->view.intermediate->produce = std::move(produce);
  return value;
}

Val in_memory(const Val& value) {
  if (value.node()->opcode == Opcode::kLoad) return value;
  return produced(value.shape(), value.type(), [value](const Val& target) { store(target, value); });
}

}  // namespace foothill::lower

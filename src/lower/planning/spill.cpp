#include "lower/planning/spill.h"

#include <algorithm>
#include <unordered_map>

namespace foothill::lower {
namespace {

// Copies a pass's nodes from the leaves up. Where one would need too many operands, its widest inputs are cut off.
class Spiller {
 public:
  explicit Spiller(const Pass& pass) : pass_(pass) {
    for (const Node* node : pass.nodes()) parts_[node] = pass.computes(*node) ? copy_row_work(*node) : copy(*node);
  }

  Effect copy(const Effect& effect) {
    // The value competes with a scatter's indices for the operands.
    Node target = *effect.target;
    target.inputs.push_back(effect.value);
    fit(target.inputs, kRoom);
    NodePointer value = std::move(target.inputs.back());
    target.inputs.pop_back();
    return {effect.opcode, effect.primitive, make_node(std::move(target)), std::move(value)};
  }

 private:
  // One operand is left for the target.
  static constexpr size_t kRoom = kMaxOperands - 1;

  // A node with all that is under it.
  struct Part {
    NodePointer node{};
    std::vector<const Node*> operands{};
    unsigned axes = 0;  // a bit for each along which its value changes
  };

  unsigned axes_of(const View& view) const {
    const size_t rank = pass_.domain.shape.size();
    unsigned axes = 0;
    for (size_t axis = 0; axis < rank; ++axis) axes |= unsigned{view.stride(axis, rank) != 0} << axis;
    return axes;
  }

  Part copy(Node node) {
    Part part = fit(node.inputs, node.has_view() ? kRoom - 1 : kRoom);
    part.axes |= axes_of(node.view);
    part.node = make_node(std::move(node));
    if (part.node->has_view()) part.operands.push_back(part.node.get());
    return part;
  }

  Part copy_row_work(Node load) {
    const Part& input = parts_.at(load.row_work()->input.get());
    load.view.intermediate = std::make_shared<Intermediate>(*load.view.intermediate);
    load.view.intermediate->row_work->input = input.node;
    const unsigned axes = axes_of(load.view);
    return {make_node(std::move(load)), input.operands, axes};
  }

  // Replaces the inputs by their copies, which together have at most `room` operands. Returns what they have together.
  Part fit(std::vector<NodePointer>& inputs, size_t room) {
    Part all = together(inputs);
    for (; all.operands.size() > room; all = together(inputs)) {
      const auto width = [&](const NodePointer& input) { return parts_.at(input.get()).operands.size(); };
      cut_off(parts_.at(std::ranges::max_element(inputs, {}, width)->get()));
    }
    for (NodePointer& input : inputs) input = parts_.at(input.get()).node;
    return all;
  }

  Part together(const std::vector<NodePointer>& inputs) const {
    Part all;
    for (const NodePointer& input : inputs) {
      const Part& part = parts_.at(input.get());
      all.axes |= part.axes;
      for (const Node* operand : part.operands) {
        if (std::ranges::none_of(all.operands, [&](const Node* other) { return same_operand(*operand, *other); }))
          all.operands.push_back(operand);
      }
    }
    return all;
  }

  void cut_off(Part& part) const {
    Shape shape = pass_.domain.shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if ((part.axes >> axis & 1U) == 0) shape[axis] = 1;
    }
    const Val value(part.node, shape);
    part.node = produced(shape, value.type(), [value](const Val& target) { store(target, value); }).node();
    part.operands = {part.node.get()};
  }

  const Pass& pass_;
  std::unordered_map<const Node*, Part> parts_;  // by the node that each is a copy of
};

}  // namespace

Pass spilled(const Pass& pass) { return {pass.domain, pass.order, {Spiller(pass).copy(pass.effects[0])}}; }

}  // namespace foothill::lower

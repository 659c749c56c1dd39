#include "lower/planning/pass.h"

#include <algorithm>
#include <map>

#include "lower/planning/programs.h"

namespace foothill::lower {
namespace {

// The operands of a pass, up to the first that is one too many.
class OperandTable {
 public:
  OperandTable(const Pass& pass, std::span<const Node* const> nodes) {
    for (const Node* node : nodes) {
      if (node->has_view() && !pass.computes(*node)) add(*node);
    }
    for (const Effect& effect : pass.effects) add(*effect.target);
  }

  std::span<const Node* const> nodes() const { return nodes_; }
  uint16_t slot_of(const Node& node) const {
    const auto same = [&](const Node* other) { return same_operand(node, *other); };
    return static_cast<uint16_t>(std::ranges::find_if(nodes_, same) - nodes_.begin());
  }

 private:
  void add(const Node& node) {
    if (nodes_.size() <= kMaxOperands && slot_of(node) == nodes_.size()) nodes_.push_back(&node);
  }

  std::vector<const Node*> nodes_;
};

class PassCompiler {
 public:
  explicit PassCompiler(const Pass& pass)
      : pass_(pass), nodes_(pass.nodes()), operands_(pass, nodes_), plain_(pass.is_plain()) {
    choose_walk();
    for (size_t slot = 0; slot < operands_.nodes().size(); ++slot) {
      builder_.add_operand(operands_.nodes()[slot]->type, level_of(slot));
      draft_.views.push_back(operands_.nodes()[slot]->view);
    }
    for (const Node* node : nodes_) values_[node] = emit(*node);
    for (const Effect& effect : pass.effects) emit(effect);
    draft_.program = &interned(builder_.finish());
  }

  void add_to(PlanBuilder& plan) { add_peeled(std::move(draft_), plan); }

 private:
  Dimensions dimensions(bool of_rows) const {
    const Domain& domain = pass_.domain;
    Dimensions found;
    for (size_t axis = domain.shape.size(); axis-- > 0;) {
      if (domain.is_row_axis(axis) != of_rows) continue;
      Dimension& dimension = found.emplace_back(Dimension{.extent = domain.shape[axis]});
      for (size_t slot = 0; const Node* node : operands_.nodes())
        dimension.strides.at(slot++) = node->view.stride(axis, domain.shape.size());
    }
    return found;
  }

  void choose_walk() {
    std::optional<size_t> leader;
    if (pass_.order == Order::kMemory) leader = 0;
    for (const Effect& effect : pass_.effects) {
      if (leader && effect.opcode == Opcode::kStore) leader = operands_.slot_of(*effect.target);
    }
    draft_.walked = simplified(dimensions(true), std::nullopt);
    // Without reductions the innermost dimension serves as the row, so that one index can serve all of it.
    draft_.row_rank = std::max<size_t>(draft_.walked.size(), 1);
    std::ranges::copy(simplified(dimensions(false), leader), std::back_inserter(draft_.walked));
  }

  Level level_of(size_t slot) const {
    const Dimensions& walked = draft_.walked;
    const auto moves = [&](const Dimension& dimension) { return dimension.strides[slot] != 0; };
    const auto first_move = static_cast<size_t>(std::ranges::find_if(walked, moves) - walked.begin());
    const bool per_row = !plain_ && first_move >= draft_.row_rank;
    for (const Effect& effect : pass_.effects) {
      if (operands_.slot_of(*effect.target) != slot) continue;
      if (effect.opcode == Opcode::kTotal) return Level::kTask;
      return effect.opcode == Opcode::kStore && per_row ? Level::kRow : Level::kElement;
    }
    // A task of one element keeps the program that a longer one would have.
    if (first_move == walked.size() && !walked.empty()) return Level::kTask;
    return per_row ? Level::kRow : Level::kElement;
  }

  ValueId add_argument(const ArgumentSource& source) {
    draft_.arguments.push_back(source);
    return builder_.argument(source.type);
  }

  // From the start of a gather's or a scatter's operand.
  ValueId offset_into(const Node& node) {
    const uint16_t slot = operands_.slot_of(node);
    std::vector<ValueId> indices;
    for (const auto [extent, stride] : node.indexed) {
      draft_.indexed.emplace_back(Dimension{.extent = extent}).strides[slot] = stride;
      indices.push_back(values_.at(node.inputs[indices.size()].get()));
    }
    const ValueId offset = builder_.offset(slot, indices);
    if (node.inputs.size() == indices.size()) return offset;
    // The input after the indices is the condition of only_where().
    const ValueId nowhere = builder_.constant(Value::of(kNoOffset), DType::kInt64);
    return builder_.apply(Primitive::kSelect, {values_.at(node.inputs.back().get()), offset, nowhere});
  }

  ValueId emit(const Node& node) {
    if (pass_.computes(node)) {
      const RowWork& work = *node.row_work();
      const ValueId input = values_.at(work.input.get());
      return work.opcode == Opcode::kScan ? builder_.scan(work.primitive, input)
                                          : builder_.reduce(work.primitive, input);
    }
    if (node.opcode == Opcode::kGather) return builder_.gather(operands_.slot_of(node), offset_into(node));
    std::array<ValueId, 3> inputs{};
    std::ranges::transform(node.inputs, inputs.begin(),
                           [&](const NodePointer& input) { return values_.at(input.get()); });
    switch (node.opcode) {
      case Opcode::kLoad: return builder_.load(operands_.slot_of(node));
      case Opcode::kArgument: return add_argument(node.source);
      case Opcode::kConstant: return builder_.constant(node.source.fixed, node.type);
      case Opcode::kConvert:
        return node.narrows ? builder_.narrow(inputs[0], node.type) : builder_.convert(inputs[0], node.type);
      case Opcode::kPosition:
        // A position has no address to hold its view's offset, so that is an argument.
        position_offsets_.emplace_back(operands_.slot_of(node), draft_.arguments.size());
        return builder_.apply(Primitive::kAdd,
                              {builder_.position(operands_.slot_of(node)), add_argument({.type = node.type})});
      default: return builder_.apply(node.primitive, inputs);
    }
  }

  void emit(const Effect& effect) {
    const uint16_t slot = operands_.slot_of(*effect.target);
    const ValueId value = values_.at(effect.value.get());
    if (effect.opcode == Opcode::kStore) return builder_.store(slot, value);
    if (effect.opcode == Opcode::kTotal) return builder_.total(slot, effect.primitive, value);
    if (effect.opcode == Opcode::kScatter) return builder_.scatter(slot, offset_into(*effect.target), value);
    builder_.accumulate(slot, offset_into(*effect.target), effect.primitive, value);
  }

  // Dimensions beyond kMaxRank become a task for each of their indices.
  void add_peeled(TaskDraft draft, PlanBuilder& plan) const {
    if (draft.walked.size() <= kMaxRank) {
      for (const auto& [slot, at] : position_offsets_) draft.arguments[at].fixed = Value::of(draft.views[slot].offset);
      return plan.add_task(draft);
    }
    const auto shortest = std::ranges::min_element(draft.walked.begin() + static_cast<ptrdiff_t>(draft.row_rank),
                                                   draft.walked.end(), {}, &Dimension::extent);
    const Dimension peeled = *shortest;
    draft.walked.erase(shortest);
    for (int64_t index = 0; index < peeled.extent; ++index) {
      for (size_t slot = 0; slot < draft.views.size() && index > 0; ++slot)
        draft.views[slot].offset += peeled.strides[slot];
      add_peeled(draft, plan);
    }
  }

  const Pass& pass_;
  std::vector<const Node*> nodes_;
  OperandTable operands_;
  bool plain_;
  ProgramBuilder builder_;
  TaskDraft draft_;
  std::map<const Node*, ValueId> values_;
  std::vector<std::pair<size_t, size_t>> position_offsets_;  // a slot, and the argument that holds its offset
};

}  // namespace

bool Pass::computes(const Node& node) const {
  const RowWork* work = node.row_work();
  return work != nullptr && node.opcode == Opcode::kLoad && work->domain == domain && node.view.offset == 0 &&
         node.view.has_strides(dense_strides(node.view.intermediate->shape));
}

std::vector<const Node*> Pass::nodes() const {
  std::vector<NodePointer> roots;
  for (const Effect& effect : effects) {
    roots.push_back(effect.value);
    roots.insert(roots.end(), effect.target->inputs.begin(), effect.target->inputs.end());
  }
  return nodes_under(roots, [&](const Node& node) { return computes(node); });
}

bool Pass::fits_a_task() const { return OperandTable(*this, nodes()).nodes().size() <= kMaxOperands; }

bool Pass::is_plain() const {
  const bool scatters = effects[0].opcode == Opcode::kScatter || effects[0].opcode == Opcode::kAccumulate;
  return domain.row_axes == 0 && !scatters &&
         std::ranges::all_of(nodes(), [](const Node* node) { return node->opcode <= Opcode::kApply; });
}

bool same_operand(const Node& a, const Node& b) {
  return &a == &b ||
         (a.opcode != Opcode::kGather && a.opcode == b.opcode && a.type == b.type && a.view.same_memory(b.view) &&
          a.view.offset == b.view.offset && a.view.has_strides(b.view.strides));
}

void add_tasks(const Pass& pass, PlanBuilder& plan) { PassCompiler(pass).add_to(plan); }

}  // namespace foothill::lower

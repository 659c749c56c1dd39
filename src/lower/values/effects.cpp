#include "lower/values/effects.h"

#include "core/error.h"
#include "lower/planning/scheduler.h"
#include "lower/values/proxy.h"

namespace foothill::lower {
namespace {

void require_memory(const Val& target) {
  const Node& node = *target.node();
  const bool is_view = node.opcode == Opcode::kLoad || node.opcode == Opcode::kGather;
  if (!is_view || (node.view.intermediate && node.view.intermediate->pending()))
    fail(ACL_ERROR_RT_INTERNAL_ERROR, "an operator stored to a value that is no view of memory");
}

// Whether the node loads all of its intermediate in order, when it is seen in this shape.
bool loads_whole(const Node& node, const Shape& shape) {
  return node.opcode == Opcode::kLoad && node.view.intermediate && node.view.offset == 0 &&
         count_of(shape) == count_of(node.view.intermediate->shape) && node.view.has_strides(dense_strides(shape));
}

// Returns whether the value's producer could write the target itself.
bool produce_in_place(const Val& target, const Val& value) {
  const Node& node = *value.node();
  if (!loads_whole(node, target.shape()) || !node.view.intermediate->produce || node.type != target.type() ||
      node.type != node.view.intermediate->type)
    return false;
  const std::optional<Val> view = target.view_as(node.view.intermediate->shape);
  if (view) node.view.intermediate->produce(*view);
  return view.has_value();
}

Pass pass_with(Effect effect, Domain domain, Order order) {
  Pass pass{std::move(domain), order};
  pass.effects.push_back(std::move(effect));
  return pass;
}

Pass pass_of(Domain domain, const Val& target, const Val& value) {
  return pass_with({Opcode::kStore, {}, target.node(), value.node()}, std::move(domain), Order::kMemory);
}

// Over the rows of the first reduction or scan that it can compute for itself, if there is one. The target then has an
// element for each element of those rows, or for each row.
Pass store_pass(const Val& target, const Val& value) {
  for (const Node* node : nodes_under({&value.node(), 1})) {
    if (node->row_work() == nullptr) continue;
    const Domain& rows = node->row_work()->domain;
    if (Pass pass = pass_of(rows, target, value); rows.shape == target.shape() && pass.computes(*node)) return pass;
    if (!loads_whole(*node, target.shape())) continue;
    const Shape& results = node->view.intermediate->shape;
    const std::optional<Val> to = target.view_as(results);
    const std::optional<Val> from = value.broadcast(target.shape()).view_as(results);
    if (to && from) return pass_of(rows, *to, *from);
  }
  return pass_of({target.shape()}, target, value);
}

void scatter(Opcode opcode, Primitive primitive, const Val& target, const Val& value) {
  Scheduler::current().add(
      pass_with({opcode, primitive, target.node(), value.node()}, {target.shape()}, Order::kElements));
}

}  // namespace

void store(const Val& target, const Val& value) {
  if (target.count() == 0) return;
  if (target.node()->view.proxy) return store(destination_of(target, true), value);
  require_memory(target);
  if (target.node()->opcode == Opcode::kGather) return scatter(Opcode::kScatter, {}, target, value);
  if (!produce_in_place(target, value)) Scheduler::current().add(store_pass(target, value));
}

void accumulate(const Val& target, const Val& value, Primitive primitive) {
  if (target.count() == 0) return;
  if (target.node()->view.proxy) return accumulate(destination_of(target, false), value, primitive);
  require_memory(target);
  scatter(Opcode::kAccumulate, primitive, target, value);
}

Val stored_copy(const Val& value) {
  Val copy = scratch(value.shape(), value.type());
  store(copy, value);
  return copy;
}

void store_total(const Val& target, Primitive primitive, const Val& value, Order order) {
  if (target.node()->view.proxy) return store_total(destination_of(target, true), primitive, value, order);
  require_memory(target);
  const Effect effect{Opcode::kTotal, primitive, target.reshape({}).node(), value.node()};
  Scheduler::current().add(pass_with(effect, {value.shape()}, order));
}

void report_size(const Val& count, std::vector<Resized> outputs) {
  for (const Resized& output : outputs) {
    if (output.binding >= Place::kScratch)
      fail(ACLNN_ERR_PARAM_INVALID,
           "an output whose size depends on the data must be INT64 if it holds indices, and not tiled");
  }
  const uint32_t binding = Scheduler::current().plan().add_size_binding(std::move(outputs));
  store({make_node({.opcode = Opcode::kLoad, .type = DType::kInt64, .view = {.binding = binding}}), {}},
        count.reshape({}));
}

void repeat(int64_t count, int64_t period, const std::function<void(int64_t)>& body) {
  Scheduler& scheduler = Scheduler::current();
  int64_t next = 0;
  const auto plan_turn = [&] {
    for (const int64_t end = next + period; next < end; ++next) body(next);
    return scheduler.cut();
  };
  // The first turn may differ, and computes whatever the loop loads. The next two show how the offsets advance.
  if (const int64_t times = (count - 1) / period - 3; times > 0) {
    const size_t first = plan_turn();
    const size_t second = plan_turn();
    plan_turn();
    if (scheduler.plan().repeat(first, second, times)) next += times * period;
  }
  for (; next < count; ++next) body(next);
}

void end_step() { Scheduler::current().end_step(); }

void note_not_portable(std::string text) { Scheduler::current().plan().note_not_portable(std::move(text)); }

}  // namespace foothill::lower

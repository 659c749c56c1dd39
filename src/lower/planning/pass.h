// A pass: effects that share one walk over a domain, and so become one task.
#pragma once

#include <vector>

#include "lower/planning/plan_builder.h"
#include "lower/values/effects.h"

namespace foothill::lower {

struct Effect {
  Opcode opcode{};
  Primitive primitive{};  // of a total or an accumulation
  NodePointer target;
  NodePointer value;
};

struct Pass {
  Domain domain;
  Order order = Order::kMemory;
  std::vector<Effect> effects{};

  // Whether the node loads a pending reduction or scan along this pass's own rows, which it then computes itself.
  bool computes(const Node& node) const;
  // Those that its effects need, in program order.
  std::vector<const Node*> nodes() const;
  // Whether it has at most kMaxOperands.
  bool fits_a_task() const;
  // Whether its program will be.
  bool is_plain() const;
};

// Loads and stores of the very same view share an operand, and so do equal positions.
bool same_operand(const Node& a, const Node& b);

// The pass fits a task. Everything that it loads and does not compute is in memory.
void add_tasks(const Pass& pass, PlanBuilder& plan);

}  // namespace foothill::lower

// Binding: giving a plan's tasks the addresses and scalars of one call.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "ir/task_sink.h"
#include "lower/plan.h"

namespace foothill::lower {

// Where a tensor of the call starts.
struct Address {
  void* base = nullptr;
  int64_t offset = 0;  // in bytes

  uintptr_t start() const { return reinterpret_cast<uintptr_t>(base) + static_cast<uintptr_t>(offset); }
};

// What an executor holds.
struct BoundPlan {
  std::shared_ptr<const Plan> plan;
  std::vector<Address> addresses;  // one for each binding
  std::vector<Value> arguments;    // of all its tasks

  // `addresses` has those of the call's tensors already. Needs a DefaultFloatMode.
  void set_plan(const std::shared_ptr<const Plan>& its_plan, std::span<const Scalar* const> scalars);
  ByteRange range(size_t binding) const {
    return {addresses[binding].start(),
            addresses[binding].start() + static_cast<uintptr_t>(plan->bindings[binding].span)};
  }
  // The task points into `operands`.
  Task task(const PlannedTask& planned, std::byte* scratch, std::span<std::byte*, kMaxOperands> operands) const;
};

// Sends the tasks to `sink`. The tensors are known to lie in live memory. With no `scratch`, the sink provides it.
//
// An input that a step would overwrite before it has read it is copied first. Returns the binding of the first such
// input that is not the very same view as the output, or null.
const Binding* bind(const BoundPlan& bound, std::byte* scratch, TaskSink& sink);
// Likewise for the steps from `first` up to `end`, in the scratch memory that the others have too.
const Binding* bind_steps(const BoundPlan& bound, size_t first, size_t end, std::byte* scratch, TaskSink& sink);

}  // namespace foothill::lower

// Phase two's share of an operator: giving a plan's tasks their addresses.
#pragma once

#include "ir/task_sink.h"
#include "ops/plan.h"

namespace foothill::ops {

// Sends the plan's tasks to `sink`. An input that overlaps an output in any way but element for element is copied to
// scratch memory first, so the result is as if it had been read before anything was written.
// Returns the binding of the first such input, or null. The bindings must already be known to lie in live memory.
const Binding* bind(const Plan& plan, TaskSink& sink);

// The planned task on its bindings' addresses, which are put in `addresses`.
Task with_addresses(const Plan& plan, const PlannedTask& planned, std::byte* scratch,
                    std::span<std::byte*, kMaxOperands> addresses);

}  // namespace foothill::ops

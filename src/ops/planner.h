// Phase one: from a call to its plan.
#pragma once

#include "lower/binding/bind.h"
#include "ops/call.h"

namespace foothill::ops {

// Checks the arguments and fills `bound`. A call that differs from an earlier one only in its addresses and scalars
// takes that one's plan, and its body does not run. Calls must not overlap, since they share those plans.
void plan_call(const Call& call, BoundPlan& bound);

}  // namespace foothill::ops

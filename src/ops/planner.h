// Phase one: from a call to its plan.
//
// An operator's body checks its arguments and stores Vals, which takes microseconds at the least. So it runs once for
// all the calls that it cannot tell apart. It sees the operator, the chip, each tensor's type, shape and strides, and
// the options, and those make the key of the plan. It never sees an address. Of a scalar it sees the type, and the
// answers to what it asks through Call::ask() or Call::inspect(), which the cache asks again of each later call.
//
// For example, DropoutGenMask(shape, prob, seed, offset, out) asks whether prob is from 0 to 1:
//
//   prob 0.1, offset 0     find_plan() knows no such key. make_plan() runs the body, which gives one task whose
//                          arguments are "prob", "seed" and "offset". keep_plan() files that under the answer yes.
//   prob 0.2, offset 12    find_plan() finds the key, asks, and hears yes. It fills in the address and the arguments.
//   prob 7, offset 24      It hears no, which leads to no plan. So the body runs, and refuses the call.
#pragma once

#include "lower/binding/bind.h"
#include "ops/call.h"

namespace foothill::ops {

// Checks the arguments. It shares nothing with other calls, so any number of threads may be at it.
std::shared_ptr<const Plan> make_plan(const Call& call);

// These two share the cache, so calls of them must not overlap. They fill `bound`, unless find_plan() returns false.
bool find_plan(const Call& call, BoundPlan& bound);
// `call` is the very one that make_plan() was given.
void keep_plan(const Call& call, std::shared_ptr<const Plan> plan, BoundPlan& bound);

}  // namespace foothill::ops

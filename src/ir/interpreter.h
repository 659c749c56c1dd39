// What each kind of task means, in the plainest code: one element at a time, in host memory. Back ends are tested
// against it.
#pragma once

#include <optional>

#include "ir/task.h"

namespace foothill {

// Functions come from the C library, and Contract and Attention accumulate in DOUBLE. All else gives the very bits that
// a back end must give. Returns a fault, if there was any.
std::optional<Fault> interpret(const Task& task);

}  // namespace foothill

// The return addresses on the calling thread's stack.
#pragma once

#include <vector>

namespace foothill::check {

// Innermost first. Equal stacks are one object, which lasts for good.
using NativeStack = std::vector<const void*>;

// One thread at a time may call these.
const NativeStack* native_stack();
// In a signal handler: from the instruction that was interrupted.
const NativeStack* interrupted_stack();

}  // namespace foothill::check

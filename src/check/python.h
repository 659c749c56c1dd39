// The Python interpreter, if the process has one.
#pragma once

#include <vector>

#include "check/stack_frame.h"

namespace foothill::check {

// Innermost first. Equal stacks are one object, which lasts for good.
using PythonStack = std::vector<const StackFrame*>;

// The calling thread's, or null if it runs no Python. One thread at a time may call it.
const PythonStack* python_stack();

// False before the interpreter starts, and from when it begins to end.
bool python_is_running();
// An address in its code, or null.
const void* python_code();

}  // namespace foothill::check

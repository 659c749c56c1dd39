// The functions and source lines of native code.
#pragma once

#include <map>

#include "check/native_stack.h"
#include "check/stack_frame.h"

struct Dwfl;

namespace foothill::check {

class Symbols {
 public:
  // From the innermost frame outside Foothill, out to main or to the Python interpreter.
  std::vector<StackFrame> frames_of(const NativeStack& stack);

 private:
  const StackFrame& frame_at(const void* return_address);

  Dwfl* modules_ = nullptr;
  std::map<const void*, StackFrame> known_;
};

// The file name of the program or library that called Foothill.
std::string calling_module(const NativeStack& stack);

}  // namespace foothill::check

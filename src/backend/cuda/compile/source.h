// From a program to CUDA C++ text.
#pragma once

#include <string>
#include <string_view>

#include "backend/cuda/compile/variant.h"

namespace foothill::cuda {

// The files of ir/element and kernel/, with no #include. Every kernel's text follows it.
std::string_view prelude();

// Defines the kernel `name`. Texts with different names can be joined.
std::string kernel_text(const Program& program, Variant variant, std::string_view name);

// What differs between kernels: members of the `Formula` that kernel/job.cuh describes, and the kernel's statements.
struct Parts {
  std::string members;
  std::string body;
};
Parts parts_of_plain_map(const Program& program, Variant variant);
Parts parts_of_code(const Program& program, Variant variant);

}  // namespace foothill::cuda

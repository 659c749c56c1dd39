// From a program to CUDA C++ text.
#pragma once

#include <string>
#include <string_view>

#include "backend/cuda/variant.h"

namespace foothill::cuda {

// The files of ir/element and kernel/, with no #include. Every kernel's text follows it.
std::string_view prelude();

// Defines the kernel `name`, and for a reduction also second_pass(name). Texts with different names can be joined.
std::string kernel_text(const Program& program, Variant variant, std::string_view name);

inline std::string second_pass(std::string_view name) { return std::string(name) + "_combine"; }

}  // namespace foothill::cuda

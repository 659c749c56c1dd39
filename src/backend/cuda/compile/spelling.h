// How types, constants and arithmetic are written in a kernel.
#pragma once

#include <string>
#include <string_view>

#include "ir/program.h"

namespace foothill::cuda {

std::string_view type_name(DType type);
std::string literal(const Value& value, DType type);
// The function that computes a primitive.
std::string function_of(Primitive primitive);

// For an instruction that touches no memory. Value n is called vn, after `uniform_prefix` if it is uniform.
std::string arithmetic_of(const Program& program, const Instruction& step, std::string_view uniform_prefix = "");

}  // namespace foothill::cuda

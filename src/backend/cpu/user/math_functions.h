// The functions that users' kernels call on arrays. Those that operators have too are the very same loops.
#pragma once

#include <string_view>

#include "backend/cpu/instruction_set.h"

namespace foothill::cpu {

// Such as "exp.f32" or "pow.f64". Null for an unknown name. The loop takes a multiple of kLoopGrain elements.
Loop math_function_named(std::string_view name, const InstructionSet& set);

}  // namespace foothill::cpu

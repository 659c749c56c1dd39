// Vector loops between FLOAT and the 16-bit floats. Kernels convert in the accumulator, so only kinds/ needs these.
#pragma once

#include "backend/cpu/instruction_set.h"

namespace foothill::cpu {

template <Simd Target>
void add_half_conversions(InstructionSet& set);

}  // namespace foothill::cpu

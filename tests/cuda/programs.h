// The programs that the CUDA tests compile and run.
#pragma once

#include <memory>
#include <random>
#include <string>
#include <vector>

#include "backend/cuda/compile/variant.h"

namespace foothill::cuda::testing {

struct NamedProgram {
  std::string name;  // of the first operator and type that gave it
  const Program* program;
  Variant variant;
};

// Those of each sample call, and those of every other operator, for one type of tensor for each type that it computes
// in, and of Cast between all types and FLOAT. A plain one has the simplest variant, and any other that of its call.
// Equal kernels appear once. Fails the test if it finds no call that an operator accepts.
std::vector<NamedProgram> operator_programs();

// Of exact primitives, in any types: `parts` programs joined as fusion joins them.
std::unique_ptr<const Program> random_program(std::mt19937_64& random, int parts);

// Operand 1 = operand 0 * the argument, in the type's compute type.
std::unique_ptr<const Program> scale_program(DType type);
// Operand 2 = the quotient or the remainder of operands 0 and 1, which are short integers, as `result`.
std::unique_ptr<const Program> quotient_program(DType type, Primitive primitive, DType result = DType::kInt32);
// Combines the elements of operand 0 into operand 1.
std::unique_ptr<const Program> reduction_program(DType type, Primitive primitive, DType total);

// Whether every back end gives the same bits: it has no transcendental function, nor a complex one built on those.
bool is_exact(const Program& program);

}  // namespace foothill::cuda::testing

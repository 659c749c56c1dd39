// A kernel: a program, compiled to the steps of one instruction set.
#pragma once

#include <vector>

#include "backend/cpu/instruction_set.h"
#include "core/task.h"

namespace foothill::cpu {

struct Kernel {
  // A uniform value that a loop needs as a whole block.
  struct Spread {
    ValueId value;
    uint32_t offset;
  };

  std::vector<Step> steps;
  std::vector<ValueId> uniforms;  // each has the Value at its own position among the locals
  std::vector<Spread> spreads;
  size_t local_bytes = 0;
  int64_t cost = 0;  // of one element, in units of the cheapest step
};

// A reduction becomes a store of every element's term to its operand, which the caller points at a buffer.
Kernel compile(const Program& program, const InstructionSet& set);

// Works out the task's uniform values, among the locals. Needs a DefaultFloatMode.
void prepare_locals(const Kernel& kernel, const Task& task, const InstructionSet& set, std::byte* locals);

}  // namespace foothill::cpu

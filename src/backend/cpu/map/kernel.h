// A kernel: a program, compiled to the steps of one instruction set.
#pragma once

#include <vector>

#include "backend/cpu/instruction_set.h"
#include "ir/task.h"

namespace foothill::cpu {

struct Kernel {
  // A uniform value that a loop needs as a whole block.
  struct Spread {
    ValueId value;
    uint32_t offset;
  };

  Run run = nullptr;
  bool direct = false;  // `run` is one loop for the whole program
  std::vector<Step> steps;
  std::vector<Step> prefetching_steps;  // for operands that are not in the cache, if these differ
  std::vector<ValueId> uniforms;        // each has the Value at its own position among the locals
  std::vector<Spread> spreads;
  size_t local_bytes = 0;
  int64_t cost = 0;  // of one element, in units of the cheapest step
};

inline Ref uniform_ref(ValueId value) { return {.offset = static_cast<uint32_t>(value * sizeof(Value))}; }
// Of a load or a store.
inline Ref operand_ref(const Instruction& step) {
  return {.base = static_cast<uint8_t>(step.slot), .scale = static_cast<uint8_t>(size_of(step.type))};
}

// A reduction becomes a store of every element's term to its operand, which the caller points at a buffer.
Kernel compile(const Program& program, const InstructionSet& set);

// Replaces the kernel's steps, if the instruction set has one loop for the whole program.
bool use_direct_loop(const Program& program, const InstructionSet& set, Kernel& kernel);

// Works out the task's uniform values, among the locals. Needs a DefaultFloatMode.
void prepare_locals(const Kernel& kernel, const Task& task, const InstructionSet& set, std::byte* locals);

}  // namespace foothill::cpu

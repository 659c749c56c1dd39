// The total of a plain Map, in the order that ir/program.h gives. Each piece is one run of its terms.
#pragma once

#include "backend/cpu/map/work.h"

namespace foothill::cpu {

class RunTotal {
 public:
  RunTotal(const Instruction& total, const InstructionSet& set);

  // The next terms. Only the last call may bring a number that is no multiple of kReductionLanes.
  void add(const std::byte* terms, int64_t count);
  Value fold();

 private:
  alignas(kCacheLine) std::array<std::byte, kReductionLanes * sizeof(Value)> lanes_;
  DType type_;
  Loop combine_;
};

// Combines the totals of the runs and stores the result, once all the work's pieces have run.
void finish_total(const Work& work);

}  // namespace foothill::cpu

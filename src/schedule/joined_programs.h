#pragma once

#include <array>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "ir/program.h"

namespace foothill::schedule {

// A program, and the operand of the joined program that each of its own is.
struct Part {
  const Program* program = nullptr;
  std::array<uint8_t, kMaxOperands> operands{};
};

// Remembers joined programs, so that a repeated step builds none and back ends compile none.
class JoinedPrograms {
 public:
  // The parts one after another. Operands are numbered in order of first appearance.
  const Program& join(std::span<const Part> parts);
  // Forgets them all if there are too many, so call it only when no task uses one.
  void trim();

 private:
  std::map<std::vector<uint64_t>, std::unique_ptr<const Program>> programs_;
  std::vector<uint64_t> key_;
};

}  // namespace foothill::schedule

#include "ir/user_kernel.h"

#include <fmt/format.h>

#include <algorithm>

namespace foothill {

const ByteRange* find_in(const Reach& reach, ByteRange bytes) {
  const auto found = std::ranges::upper_bound(reach, bytes.begin, {}, &ByteRange::end);
  return found != reach.end() && found->begin < bytes.end ? &*found : nullptr;
}

int64_t KernelLaunch::cost() const {
  int64_t total = 0;
  return __builtin_mul_overflow(programs(), kernel->cost, &total) ? INT64_MAX : total;
}

std::string KernelLaunch::describe(ProgramPlace place) const {
  const std::string& line = kernel->statements[place.statement].place;
  if (place.program == ProgramPlace::kSomeProgram) return "at " + line;
  const auto [x, y, z] = id_of(place.program);
  return fmt::format("program ({}, {}, {}) at {}", x, y, z, line);
}

std::string KernelLaunch::describe(ProgramPlace place, uintptr_t address) const {
  constexpr std::array kVerbs{"loads from", "stores to", "updates"};
  const Statement& statement = kernel->statements[place.statement];
  std::string where = fmt::format("the address {:#x}", address);
  if (statement.parameter != Statement::kUnknown) {
    const auto offset = static_cast<int64_t>(address - arguments[statement.parameter]);
    where = fmt::format("{}[{}]", kernel->parameters[statement.parameter],
                        offset / static_cast<int64_t>(statement.element_bytes));
  }
  return fmt::format("{}, {}, {} {}", kernel->name, describe(place), kVerbs[static_cast<size_t>(statement.verb)],
                     where);
}

}  // namespace foothill

#include "ir/user_kernel.h"

#include <fmt/format.h>

namespace foothill {

int64_t KernelLaunch::cost() const {
  int64_t total = 0;
  return __builtin_mul_overflow(programs(), kernel->cost, &total) ? INT64_MAX : total;
}

std::string KernelLaunch::describe(ProgramPlace place) const {
  const auto [x, y, z] = id_of(place.program);
  return fmt::format("program ({}, {}, {}) at {}", x, y, z, kernel->statements[place.statement].place);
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

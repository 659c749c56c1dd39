#pragma once

#include <cstdint>

#include "sweep/functions.h"

namespace foothill::test {

struct Miss {
  double ulps = 0;
  float input = 0;
  float result = 0;
};

struct Findings {
  uint64_t inputs = 0;
  Miss worst{};  // of the errors above half an ULP
  uint64_t over_bound = 0;
  Miss first_over_bound{};
};

// Tries every `stride`-th run of neighbouring inputs, on a stream of its own. Threads may sweep side by side.
Findings sweep(const Function& function, uint64_t stride);

}  // namespace foothill::test

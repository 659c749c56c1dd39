// Works out which tensors of a step must lie apart for its tasks to run as they were planned.
#pragma once

#include <map>
#include <vector>

#include "lower/plan.h"

namespace foothill::lower {

class HazardFinder {
 public:
  // The tasks come in order.
  void add(const PlannedTask& planned);
  // Adds the hazards or the crowd of the step to the plan, and starts on the next step.
  void end_step(Plan& plan);

 private:
  struct History {
    size_t first_write = SIZE_MAX;
    size_t last_use = 0;
  };

  void add_hazard(uint32_t written, uint32_t other, bool may_coincide);

  size_t tasks_ = 0;
  std::map<uint32_t, History> histories_;  // by binding
  std::vector<uint32_t> outputs_;
  std::map<std::pair<uint32_t, uint32_t>, bool> hazards_;
};

}  // namespace foothill::lower

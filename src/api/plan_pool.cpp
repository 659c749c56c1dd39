#include "api/plan_pool.h"

#include <array>

namespace foothill::api {
namespace {

constexpr size_t kMostBindingsKept = 16384;

constinit std::array<lower::BoundPlan*, 8> spare{};
constinit size_t spare_count = 0;

}  // namespace

std::unique_ptr<lower::BoundPlan> take_plan() {
  return spare_count > 0 ? std::unique_ptr<lower::BoundPlan>(spare[--spare_count])
                         : std::make_unique<lower::BoundPlan>();
}

void recycle(std::unique_ptr<lower::BoundPlan> plan) noexcept {
  plan->plan.reset();
  if (spare_count < spare.size() && plan->addresses.size() <= kMostBindingsKept) spare[spare_count++] = plan.release();
}

}  // namespace foothill::api

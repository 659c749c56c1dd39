#include "api/plan_pool.h"

#include <array>

namespace foothill::api {
namespace {

constexpr size_t kMostBindingsKept = 16384;

constinit std::array<ops::Plan*, 8> spare{};
constinit size_t spare_count = 0;

}  // namespace

std::unique_ptr<ops::Plan> take_plan() {
  return spare_count > 0 ? std::unique_ptr<ops::Plan>(spare[--spare_count]) : std::make_unique<ops::Plan>();
}

void recycle(std::unique_ptr<ops::Plan> plan) noexcept {
  if (spare_count < spare.size() && plan->bindings().size() <= kMostBindingsKept) spare[spare_count++] = plan.release();
}

}  // namespace foothill::api

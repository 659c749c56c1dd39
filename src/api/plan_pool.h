// Spent plans are kept for their memory, so that a steady run of calls allocates nothing.
#pragma once

#include <memory>

#include "ops/plan.h"

namespace foothill::api {

std::unique_ptr<ops::Plan> take_plan();
void recycle(std::unique_ptr<ops::Plan> plan) noexcept;

}  // namespace foothill::api

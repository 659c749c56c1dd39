// The bound plans of spent executors are kept for their memory, so that a steady run of calls allocates nothing.
#pragma once

#include <memory>

#include "lower/binding/bind.h"

namespace foothill::api {

std::unique_ptr<lower::BoundPlan> take_plan();
void recycle(std::unique_ptr<lower::BoundPlan> plan) noexcept;

}  // namespace foothill::api

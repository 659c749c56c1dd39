// The adapters of legacy operators. Each family is a file that returns its table.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

std::vector<Operator> view_adapters();
std::vector<Operator> recurrence_adapters();

inline constexpr std::array kAdapterFamilies{
    view_adapters,
    recurrence_adapters,
};

}  // namespace foothill::ops

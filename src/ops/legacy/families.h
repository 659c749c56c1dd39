// The adapters of legacy operators. Each family is a file that returns its table.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

std::vector<Operator> view_adapters();

inline constexpr std::array kAdapterFamilies{
    view_adapters,
};

}  // namespace foothill::ops

// Grouped, quantised and fused products. Each family is a file that returns its definitions.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

inline constexpr std::array<Family, 0> kFusedProductFamilies{};

}  // namespace foothill::ops

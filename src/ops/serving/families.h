// Caches, rotary positions and sampling. Each family is a file that returns its definitions.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

inline constexpr std::array<Family, 0> kServingFamilies{};

}  // namespace foothill::ops

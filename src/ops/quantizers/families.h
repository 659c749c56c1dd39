// Quantisers. Each family is a file that returns its definitions.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

std::vector<Operator> static_quantizers();
std::vector<Operator> dynamic_quantizers();
std::vector<Operator> gated_quantizers();

inline constexpr std::array kQuantizerFamilies{static_quantizers, dynamic_quantizers, gated_quantizers};

}  // namespace foothill::ops

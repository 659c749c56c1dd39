// Convolution, pooling and resampling. Each family is a file that returns its definitions.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

std::vector<Operator> convolutions();
std::vector<Operator> average_pools();
std::vector<Operator> max_pools();
std::vector<Operator> upsampling();
std::vector<Operator> grids();

inline constexpr std::array kImageFamilies{convolutions, average_pools, max_pools, upsampling, grids};

}  // namespace foothill::ops

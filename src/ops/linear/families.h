// Products and factorizations. Each family is a file that returns its definitions.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

std::vector<Operator> products();
std::vector<Operator> sums_of_products();
std::vector<Operator> factorizations();

inline constexpr std::array kLinearFamilies{products, sums_of_products, factorizations};

}  // namespace foothill::ops

// Grouped, quantised and fused products. Each family is a file that returns its definitions.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

std::vector<Operator> grouped_products();
std::vector<Operator> expert_products();
std::vector<Operator> quantized_products();
std::vector<Operator> packed_scales();
std::vector<Operator> chained_products();
std::vector<Operator> transposed_products();

inline constexpr std::array kFusedProductFamilies{grouped_products, expert_products,  quantized_products,
                                                  packed_scales,    chained_products, transposed_products};

}  // namespace foothill::ops

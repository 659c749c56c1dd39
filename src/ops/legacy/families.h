// The adapters of legacy operators. Each family is a file that returns its table.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

std::vector<Operator> overflow_status_adapters();
std::vector<Operator> view_adapters();
std::vector<Operator> recurrence_adapters();
std::vector<Operator> elementwise_adapters();
std::vector<Operator> indexing_adapters();
std::vector<Operator> reduction_adapters();
std::vector<Operator> norm_adapters();
std::vector<Operator> product_adapters();
std::vector<Operator> image_adapters();
std::vector<Operator> random_adapters();
std::vector<Operator> plug_in_adapters();

inline constexpr std::array kAdapterFamilies{
    elementwise_adapters, indexing_adapters, reduction_adapters,       norm_adapters,
    product_adapters,     image_adapters,    random_adapters,          view_adapters,
    recurrence_adapters,  plug_in_adapters,  overflow_status_adapters,
};

}  // namespace foothill::ops

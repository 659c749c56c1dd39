// Operators that communicate within the call. Each family is a file that returns its definitions.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

std::vector<Operator> reduced_products();
std::vector<Operator> sharded_products();
std::vector<Operator> expert_exchanges();
std::vector<Operator> token_dispatches();
std::vector<Operator> token_combinations();

inline constexpr std::array kCommunicatingFamilies{reduced_products, sharded_products, expert_exchanges,
                                                   token_dispatches, token_combinations};

}  // namespace foothill::ops

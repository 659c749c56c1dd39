// Mixtures of experts. Each family is a file that returns its definitions.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

std::vector<Operator> expert_gating();
std::vector<Operator> expert_dispatch();
std::vector<Operator> token_permutations();
std::vector<Operator> routing_maps();
std::vector<Operator> expert_combination();
std::vector<Operator> expert_placement();

inline constexpr std::array kExpertFamilies{expert_gating, expert_dispatch,    token_permutations,
                                            routing_maps,  expert_combination, expert_placement};

}  // namespace foothill::ops

// Fused norms, activations and losses. Each family is a file that returns its definitions.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

std::vector<Operator> fused_activations();
std::vector<Operator> residual_norms();
std::vector<Operator> quantizing_norms();
std::vector<Operator> activated_norms();
std::vector<Operator> cross_entropies();

inline constexpr std::array kFusedFamilies{fused_activations, residual_norms, quantizing_norms, activated_norms,
                                           cross_entropies};

}  // namespace foothill::ops

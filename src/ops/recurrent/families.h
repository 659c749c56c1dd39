// Recurrences and signals. Each family is a file that returns its definitions.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

std::vector<Operator> networks();
std::vector<Operator> fused_cells();
std::vector<Operator> delta_rules();
std::vector<Operator> spectra();

inline constexpr std::array kRecurrentFamilies{networks, fused_cells, delta_rules, spectra};

}  // namespace foothill::ops

// Recurrences and signals. Each family is a file that returns its definitions.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

std::vector<Operator> recurrences();

inline constexpr std::array kRecurrentFamilies{recurrences};

}  // namespace foothill::ops

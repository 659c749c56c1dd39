// Element-wise operators. Each family is a file that returns its definitions.
#pragma once

#include <array>

#include "ops/operator.h"

namespace foothill::ops {

std::vector<Operator> arithmetic();
std::vector<Operator> integer_arithmetic();
std::vector<Operator> functions();
std::vector<Operator> special_functions();
std::vector<Operator> activations();
std::vector<Operator> gradients();
std::vector<Operator> comparisons();
std::vector<Operator> representations();
std::vector<Operator> moves();
std::vector<Operator> foreach_forms();

inline constexpr std::array kElementwiseFamilies{arithmetic,        integer_arithmetic, functions,
                                                 special_functions, activations,        gradients,
                                                 comparisons,       representations,    moves};
inline constexpr std::array kForeachFamilies{foreach_forms};

}  // namespace foothill::ops

// PyTorch's names for the operators, so that its users can look them up.
#pragma once

#include <string>
#include <vector>

#include "ops/operator.h"

namespace foothill::tools {

// Each is without the underscore of an in-place form, and without an overload.
std::vector<std::string> pytorch_names_of(const ops::Operator& op);

}  // namespace foothill::tools

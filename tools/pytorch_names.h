// PyTorch's names for the operators, so that its users can look them up.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "ops/operator.h"

namespace foothill::tools {

// Each is without the underscore of an in-place form, and without an overload.
std::vector<std::string> pytorch_names_of(const ops::Operator& op);
// The functions that PyTorch splits up before they reach an operator, each with the names above that it may become.
std::map<std::string, std::vector<std::string>> pytorch_decompositions();

}  // namespace foothill::tools

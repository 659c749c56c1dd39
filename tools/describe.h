// An operator's definition in words, for its header, the reference and `foothill ops`.
#pragma once

#include <string>
#include <vector>

#include "ops/operator.h"

namespace foothill::tools {

std::string_view c_type_of(ops::Form form);
std::string header_path(const ops::Operator& op);
// The C parameters of phase one, up to workspaceSize.
std::string operand_list(const ops::Operator& op);
// In the notation of ops/legacy/signature.h.
std::string legacy_signature(const ops::Operator& op);
std::string formula_of(const ops::Operator& op);
// What Foothill computes. Each line names the parameters that have the same types.
std::vector<std::string> type_lines(const ops::Operator& op);
// Empty if every parameter is required.
std::string nullable_of(const ops::Operator& op);
// Empty if PyTorch has no name for it.
std::string pytorch_line(const ops::Operator& op);
std::string chips_of(const ops::Operator& op);
// Which facts are the manual's, and which are not.
std::string source_of(const ops::Operator& op);

}  // namespace foothill::tools

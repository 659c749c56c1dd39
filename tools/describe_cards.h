// What cards accept of an operator, in words, for the reference and `foothill ops`.
#pragma once

#include <string>
#include <vector>

#include "ops/card/verdict.h"

namespace foothill::tools {

// Each rule with its evidence, and the limits of shape and option.
std::vector<std::string> rule_lines(const ops::Operator& op);
// What follows for each type that Foothill computes, from the standing `best` down. Empty if there is no such type.
std::string verdicts_line(const ops::Operator& op, const Soc& soc, ops::Standing best);
// In Markdown: how much of the catalog rests on each strength of evidence.
std::string evidence_table(const Soc& soc);

}  // namespace foothill::tools

// A graph's calls in order, for a person to look at.
#pragma once

#include <string>

#include "runtime/graph/graph.h"

namespace foothill::runtime {

// In Chrome's trace format. Nothing is run, so each call is given the same length.
std::string outline_of(const Graph& graph);

}  // namespace foothill::runtime

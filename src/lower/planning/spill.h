// Spilling: a formula over more views than one task can have is computed in parts, which meet in scratch memory.
#pragma once

#include "lower/planning/pass.h"

namespace foothill::lower {

// A pass that gives the same bits and fits a task. It loads the parts that were cut off, which are still to be
// computed. `pass` has one effect.
Pass spilled(const Pass& pass);

}  // namespace foothill::lower

// Which elements of a Scatter may take effect in any order, because no indices can send them to the same place.
#pragma once

#include "ir/task.h"

namespace foothill {

// Whether two elements that differ along the walked dimension `dim` always land on different elements of the operand.
// It may say no where they do.
bool lands_apart(const Task& task, size_t slot, size_t dim);

}  // namespace foothill

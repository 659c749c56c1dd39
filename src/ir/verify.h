// The rules that back ends rely on. A task that breaks one is a fault of Foothill's, and is refused as an internal
// error.
#pragma once

#include "ir/task.h"

namespace foothill {

void verify(const Program& program);
// Its program has been verified. Its addresses and arguments are not looked at.
void verify(const Task& task);

}  // namespace foothill

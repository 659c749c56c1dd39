// The slow way to bind a step: for tensors whose ranges meet, it finds out whether their elements do.
#pragma once

#include "lower/binding/bind.h"

namespace foothill::lower {

// As bind(), for the one step after `before`. Refuses two outputs that share memory.
const Binding* add_with_staging(const BoundPlan& bound, const Step& before, const Step& step, std::byte* scratch,
                                TaskSink& sink);

}  // namespace foothill::lower

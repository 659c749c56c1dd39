// A device in saturation mode has no infinities and no NaN among its results. It keeps a flag that says it met one.
#pragma once

#include "lower/values/val.h"

namespace foothill::lower {

// One INT32, which is not 0 after an overflow. It can be stored to.
Val overflow_flag();

// For each binding: whether the steps so far have written it, if they do more than move elements or choose among them.
std::vector<bool> arithmetic_results();

// Replaces infinities by the largest finite values and NaN by 0, and sets the flag if it finds any.
void saturate(const Val& tensor);

}  // namespace foothill::lower

// Indexed loads and stores that only some elements take part in.
#pragma once

#include "lower/values/val.h"

namespace foothill::lower {

// `picked` comes from pick() or take(), and the condition broadcasts to it. Where that is false, an element is none:
// it reads as 0, and a store to it touches no memory. Its indices are checked all the same.
Val only_where(const Val& condition, const Val& picked);

}  // namespace foothill::lower

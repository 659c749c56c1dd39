// Holds the data types of a call to what the chip accepts.
#pragma once

#include "core/evidence.h"
#include "ops/call.h"

namespace foothill::ops {

// Refuses what the chip refuses, and notes what is doubtful as not portable. The proof is whole only in check mode.
Proof judge_types(const Call& call);

}  // namespace foothill::ops

// For a direct loop on rows that are in the cache. It sweeps each row where it lies, ragged end and all, since there a
// trip through the tiles would cost as much as the work.
#pragma once

#include "backend/cpu/map/feeder.h"

namespace foothill::cpu {

bool can_be_swept(const Work& work);

// The rows that start among the task's elements from `begin` up to `end`.
void sweep_rows(Feeder& feeder, int64_t begin, int64_t end);

}  // namespace foothill::cpu

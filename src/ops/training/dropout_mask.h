// A dropout mask has a bit for each element, the lowest of each byte first. A set bit keeps its element.
#pragma once

#include "ops/composite/composite.h"

namespace foothill::ops {

// Clients round its size up, each in its own way.
inline void require_dropout_bits(const In& mask, int64_t count) {
  if (mask.count() < (count + 7) / 8)
    refuse("{} has shape {}, but it must have a bit for each of {} elements", mask.name(), to_text(mask.shape()),
           count);
}

// 1 or 0, as INT64, for the elements at these places.
inline Val is_kept(const Val& mask, const Val& places) {
  return take(mask.flat(), 0, places >> 3).to(kInt64) >> (places & 7) & 1;
}

}  // namespace foothill::ops

// The ways in which legacy operators give the options of their windows.
#pragma once

#include "ops/checks.h"

namespace foothill::ops {

// An option has a value for each of the last axes, and perhaps a 1 for the batch and one for the channels before those.
inline Shape spatial(const Ints& option, size_t axes) {
  require_length(option, {axes, axes + 2});
  for (size_t d = 0; d + axes < option.size(); ++d) require_between(option[d], 1, 1);
  return shape_of(option.values.last(axes));
}

// The first of each pair. The second must equal it, unless it only says whether a last window hangs over the end.
inline Shape leading_pads(const Ints& pads, size_t axes, bool rounds_up) {
  require_length(pads, {2 * axes});
  Shape before;
  for (size_t d = 0; d < axes; ++d) {
    if (!rounds_up && pads.values[2 * d] != pads.values[2 * d + 1])
      refuse("{} is {}, but Foothill pads both ends of a dimension alike here", pads.name, to_text(pads.values));
    before.push_back(pads[2 * d]);
  }
  return before;
}

}  // namespace foothill::ops

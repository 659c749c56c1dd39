// The windows that convolution and pooling slide over the last axes of a tensor.
#pragma once

#include "lower/moves.h"
#include "ops/composite/arguments.h"

namespace foothill::ops {

// Along one axis.
struct Window {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  Padding padding{};
  bool round_up = false;  // a last window may hang over the end, unless it starts in the padding there

  // From its first element to just past its last.
  int64_t reach() const { return product(size - 1, dilation) + 1; }
};
using Windows = std::vector<Window>;

// The option for one of the axes, from an array with a value for each or one for all.
int64_t for_axis(const Ints& option, size_t axis, int64_t least);

// Refuses NHWC and NDHWC, whose axes would mean something else.
void require_channels_first(const In& x);

// How many windows fit along each axis. Refuses an axis that holds none.
Shape window_counts(const In& x, const Windows& windows);

// [..., counts..., sizes...]. Where a window leaves x, it holds `fill`.
Val windows_of(const Val& x, const Windows& windows, Dims counts, const Val& fill);

// From that to [..., sizes..., counts...].
Val sizes_first(const Val& windows, size_t axes);

}  // namespace foothill::ops

// The windows that convolution and pooling slide over the last axes of a tensor.
#pragma once

#include "lower/values/moves.h"
#include "ops/arguments.h"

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

// For the last `axes` axes. Without strides, windows touch. Twice as many paddings are those before and then those
// after.
Windows pool_windows(const In& self, size_t axes, const Ints& kernel, const Ints& strides, const Ints& paddings,
                     bool round_up);

// Windows that cover an axis as evenly as they can.
struct AdaptiveWindows {
  Val places;   // [window, element], in which a short window repeats its last
  Val lengths;  // [window, 1]
};
std::vector<AdaptiveWindows> adaptive_windows(const In& self, const Ints& counts, size_t axes);

inline Shape with_last_sizes(const Val& x, Dims sizes) {
  return joined(Dims(x.shape()).first(x.rank() - sizes.size()), sizes);
}

// How many windows fit along each axis. Refuses an axis that holds none.
Shape window_counts(const In& x, const Windows& windows);

// [..., counts..., sizes...]. Where a window leaves x, it holds `fill`.
Val windows_of(const Val& x, const Windows& windows, Dims counts, const Val& fill);

// Scratch memory of this shape that starts as `start`, and its windows, to which values can be added.
struct WindowSums {
  Val sums;
  Val windows;
};
WindowSums window_sums(const Val& start, const Windows& windows, Dims counts, const Shape& shape);
// The gradient of windows_of().
Val sum_of_windows(const Val& terms, const Windows& windows, const Shape& shape);

// From what windows_of() gives to [..., sizes..., counts...].
Val sizes_first(const Val& windows, size_t axes);

}  // namespace foothill::ops

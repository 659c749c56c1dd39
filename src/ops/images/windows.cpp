#include "ops/images/windows.h"

#include <algorithm>

#include "ops/composite/requirements.h"

namespace foothill::ops {

int64_t for_axis(const Ints& option, size_t axis, int64_t least) {
  // So the product of two options cannot overflow.
  return require_between(option[option.size() > 1 ? axis : 0], least, INT32_MAX);
}

void require_channels_first(const In& x) {
  if (x.format() == ACL_FORMAT_NHWC || x.format() == ACL_FORMAT_NDHWC || x.format() == ACL_FORMAT_HWCN)
    refuse("{} has format {}, but it must be ND, NCL, NCHW or NCDHW", x.name(), name_of(x.format()));
}

Shape window_counts(const In& x, const Windows& windows) {
  Shape counts;
  for (size_t d = x.rank() - windows.size(); const Window& window : windows) {
    const int64_t size = x.shape()[d];
    const int64_t padded = std::min(size, kLargestOption) + window.padding.before + window.padding.after;
    const int64_t room = padded - window.reach() + (window.round_up ? window.stride - 1 : 0);
    if (size == 0 || size > kLargestOption || room < 0) {
      refuse(
          "{} has shape {}, but dimension {} must have from 1 to 2^40 elements, and with its padding hold a window of "
          "{}",
          x.name(), to_text(x.shape()), d, window.reach());
    }
    const bool starts_past_end =
        window.round_up && room / window.stride * window.stride >= size + window.padding.before;
    counts.push_back(room / window.stride + (starts_past_end ? 0 : 1));
    ++d;
  }
  return counts;
}

Val windows_of(const Val& x, const Windows& windows, Dims counts, const Val& fill) {
  const size_t first = x.rank() - windows.size();
  std::vector<Padding> paddings;
  for (size_t d = 0; d < windows.size(); ++d) {
    const Window& window = windows[d];
    const int64_t covered = (counts[d] - 1) * window.stride + window.reach();
    paddings.push_back(
        {window.padding.before, std::max<int64_t>(covered - window.padding.before - x.shape()[first + d], 0)});
  }
  Val result = pad(x, paddings, fill);
  for (size_t d = 0; d < windows.size(); ++d)
    result =
        result.windows(static_cast<int>(first + d), counts[d], windows[d].stride, windows[d].size, windows[d].dilation);
  return result;
}

Val sizes_first(const Val& windows, size_t axes) {
  Axes order = axes_between(0, windows.rank());
  const auto count = static_cast<ptrdiff_t>(axes);
  std::rotate(order.end() - 2 * count, order.end() - count, order.end());
  return windows.permute(order);
}

}  // namespace foothill::ops

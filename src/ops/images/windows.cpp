#include "ops/images/windows.h"

#include <algorithm>

#include "ops/composite/composite.h"

namespace foothill::ops {

int64_t for_axis(const Ints& option, size_t axis, int64_t least) {
  // So the product of two options cannot overflow.
  return require_between(option[option.size() > 1 ? axis : 0], least, INT32_MAX);
}

void require_channels_first(const In& x) {
  if (x.format() == ACL_FORMAT_NHWC || x.format() == ACL_FORMAT_NDHWC || x.format() == ACL_FORMAT_HWCN)
    refuse("{} has format {}, but it must be ND, NCL, NCHW or NCDHW", x.name(), name_of(x.format()));
}

Windows pool_windows(const In& self, size_t axes, const Ints& kernel, const Ints& strides, const Ints& paddings,
                     bool round_up) {
  require_rank(self, axes + 1, axes + 2);
  require_channels_first(self);
  require_length(kernel, {1, axes});
  require_length(strides, {0, 1, axes});
  Windows windows(axes);
  for (size_t d = 0; d < axes; ++d) {
    const int64_t size = for_axis(kernel, d, 1);
    const auto margin = [&](size_t i) {
      return paddings.size() > 0 ? require_between(paddings[i % paddings.size()], 0, size / 2) : 0;
    };
    windows[d] = {
        size, strides.size() > 0 ? for_axis(strides, d, 1) : size, 1, {margin(d), margin(d + axes)}, round_up};
  }
  return windows;
}

std::vector<AdaptiveWindows> adaptive_windows(const In& self, const Ints& counts, size_t axes) {
  require_rank(self, axes + 1, axes + 2);
  require_channels_first(self);
  require_length(counts, {axes});
  std::vector<AdaptiveWindows> all;
  for (size_t d = 0; d < axes; ++d) {
    const int64_t size =
        require_between("a size of the image in self", self.shape()[self.rank() - axes + d], 1, INT32_MAX);
    const Val window = positions(for_axis(counts, d, 0)).unsqueeze(-1);
    const int64_t count = std::max<int64_t>(window.count(), 1);
    const Val first = window * size / count;
    const Val last = ((window + 1) * size - 1) / count;
    const int64_t longest = std::min(size / count + (size % count == 0 ? 0 : 2), size);
    all.push_back({min(first + positions(longest), last), last - first + 1});
  }
  return all;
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

WindowSums window_sums(const Val& start, const Windows& windows, Dims counts, const Shape& shape) {
  const size_t first = shape.size() - windows.size();
  Shape padded = shape;
  Windows unpadded = windows;
  for (size_t d = 0; d < windows.size(); ++d) {
    const int64_t before = std::exchange(unpadded[d].padding, {}).before;
    padded[first + d] = std::max(before + shape[first + d], (counts[d] - 1) * windows[d].stride + windows[d].reach());
  }
  const Val whole = stored_copy(start.broadcast(padded));
  Val inner = whole;
  for (const int axis : axes_between(first, shape.size()))
    inner = inner.slice(axis, windows[axis - first].padding.before, shape[axis]);
  return {inner, windows_of(whole, unpadded, counts, start)};
}

Val sum_of_windows(const Val& terms, const Windows& windows, const Shape& shape) {
  const Dims counts = Dims(terms.shape()).subspan(shape.size() - windows.size(), windows.size());
  const WindowSums target = window_sums(terms.number(0), windows, counts, shape);
  // The longest loop is then the innermost.
  accumulate(sizes_first(target.windows, windows.size()), sizes_first(terms, windows.size()));
  return target.sums;
}

Val sizes_first(const Val& windows, size_t axes) {
  Axes order = axes_between(0, windows.rank());
  const auto count = static_cast<ptrdiff_t>(axes);
  std::rotate(order.end() - 2 * count, order.end() - count, order.end());
  return windows.permute(order);
}

}  // namespace foothill::ops

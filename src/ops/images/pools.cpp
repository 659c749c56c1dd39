// Pooling and resampling of images.
#include <limits>

#include "ops/composite/composite.h"
#include "ops/images/windows.h"

namespace foothill::ops {
namespace {

// Four paddings are (top, left, bottom, right).
Windows pool_windows(const In& self, const Ints& kernel, const Ints& strides, const Ints& paddings, bool round_up) {
  require_rank(self, 3, 4);
  require_channels_first(self);
  require_length(kernel, {1, 2});
  Windows windows(2);
  for (size_t d = 0; d < 2; ++d) {
    const int64_t size = for_axis(kernel, d, 1);
    const auto margin = [&](size_t i) {
      return paddings.size() > 0 ? require_between(paddings[i % paddings.size()], 0, size / 2) : 0;
    };
    windows[d] = {size, strides.size() > 0 ? for_axis(strides, d, 1) : size, 1, {margin(d), margin(d + 2)}, round_up};
  }
  return windows;
}

// How many elements each window covers along one axis. What hangs over the padding never counts.
Val covered(const Window& window, int64_t count, int64_t size, bool with_padding) {
  const Val start = positions(count) * window.stride - window.padding.before;
  if (with_padding) return min(start + window.size, size + window.padding.after) - start;
  return min(start + window.size, size) - max(start, 0);
}

void avg_pool(In self, Ints kernel, Ints strides, Ints paddings, bool ceil_mode, bool count_padding,
              Int64 divisor_override, Int8 cube_math_type, Out out) {
  require_cube_math_type(cube_math_type);
  for (const Ints& option : {strides, paddings}) require_length(option, {1, 2});
  note_if_empty(self);
  const Windows windows = pool_windows(self, kernel, strides, paddings, ceil_mode);
  const Shape counts = window_counts(self, windows);
  const Val terms = windows_of(self, windows, counts, constant(0, kFloat).to(self.type())).widened();
  const Val divisor = divisor_override != 0
                          ? argument(Value::of(divisor_override.value), kInt64)
                          : covered(windows[0], counts[0], self.size(-2), count_padding).unsqueeze(-1) *
                                covered(windows[1], counts[1], self.size(-1), count_padding);
  out = (sum(terms, {-2, -1}).squeeze({-2, -1}) / divisor.to(kFloat)).to(self.type());
}

void max_pool(In self, Ints kernel, Ints strides, Int64 auto_pad, Ints pads, Ints dilations, Int64 ceil_mode, Out out) {
  require_between(auto_pad, 0, 0);
  require_length(strides, {0, 1, 2});
  for (const Ints& option : {pads, dilations}) require_length(option, {0, 1, 2, 4});
  for (size_t i = 0; i < dilations.size(); ++i) require_between(dilations[i], 1, 1);
  const Windows windows = pool_windows(self, kernel, strides, pads, ceil_mode != 0);
  const Val lowest = constant(-std::numeric_limits<double>::infinity(), kFloat).to(self.type());
  const Val terms = windows_of(self, windows, window_counts(self, windows), lowest).widened();
  out = largest(terms, {-2, -1}).squeeze({-2, -1}).to(self.type());
}

void upsample_nearest(In self, Ints output_size, Out out) {
  require_rank(self, 4);
  require_length(output_size, {2});
  const int height = self.format() == ACL_FORMAT_NHWC ? 1 : 2;
  Val image = self;
  for (const int axis : {height + 1, height}) {
    const int64_t from = require_between("a size of the image in self", self.size(axis), 1, INT32_MAX);
    const int64_t to = for_axis(output_size, axis - height, 1);
    image = take(image, axis, positions(to) * from / to);
  }
  out = image;
}

}  // namespace

std::vector<Operator> pools() {
  // clang-format off
  return {
      {.name = "AvgPool2d", .header = "avgpool2d",
       .parameters = {"self", "kernelSize", "strides", "paddings", "ceilMode", "countIncludePad", "divisorOverride",
                      "cubeMathType", "out"},
       .body = composite("out = the mean of each window of self", avg_pool), .types = kFloats,
       .note = "The rank is 3 or 4. A padding is at most half the kernel, and a `divisorOverride` of 0 means none."},
      {.name = "MaxPool", .header = "max_pool",
       .parameters = {"self", "kernelShape", "strides", "autoPad", "pads", "dilations", "ceilMode", "out"},
       .body = composite("out = the largest of each window of self", max_pool), .types = kFloats,
       .note = "The rank is 3 or 4. A padding is at most half the kernel. Empty `strides` are the kernel's size. "
               "`autoPad` is 0, and dilations are 1.",
       .guessed = "BFLOAT16; four `pads` are top, left, bottom and right"},
      {.name = "UpsampleNearest2d", .header = "upsample_nearest_2d", .parameters = {"self", "outputSize", "out"},
       .body = composite("out[i] = self[i * size of self / size of out], along both axes of the image", upsample_nearest),
       .types = kFloatsAndDouble | kUInt8,
       .note = "The shape is [N, C, H, W], or [N, H, W, C] in the format NHWC.", .guessed = "the source index rounds down"},
  };
  // clang-format on
}

}  // namespace foothill::ops

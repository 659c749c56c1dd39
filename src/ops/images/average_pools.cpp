// The means of windows.
#include "ops/card/limits.h"
#include "ops/composite/cube_math_type.h"
#include "ops/images/families.h"
#include "ops/images/taps.h"
#include "ops/images/windows.h"

namespace foothill::ops {
namespace {

// How many elements each window covers along one axis. What hangs over the padding never counts.
Val covered(const Window& window, int64_t count, int64_t size, bool with_padding) {
  const Val start = positions(count) * window.stride - window.padding.before;
  if (with_padding) return min(start + window.size, size + window.padding.after) - start;
  return min(start + window.size, size) - max(start, 0);
}

struct Averaging {
  Windows windows;
  Shape counts;
  Val divisors;
};

Averaging averaging(const In& self, size_t axes, const Ints& kernel, const Ints& strides, const Ints& paddings,
                    bool ceil_mode, bool count_padding, Int64 divisor_override) {
  require_length(paddings, {1, axes});
  const Windows windows = pool_windows(self, axes, kernel, strides, paddings, ceil_mode);
  const Shape counts = window_counts(self, windows);
  Val divisors = argument(Value::of(divisor_override != 0 ? divisor_override.value : 1), kInt64);
  for (size_t d = 0; d < axes && divisor_override == 0; ++d)
    divisors =
        divisors.unsqueeze(-1) * covered(windows[d], counts[d], self.shape()[self.rank() - axes + d], count_padding);
  return {windows, counts, divisors.to(compute_type(self.type()))};
}

void store_averages(const In& self, const Averaging& pool, const Out& out) {
  const Val terms = windows_of(self, pool.windows, pool.counts, zero(self.type())).widened();
  const Axes inner = axes_between(self.rank(), terms.rank());
  out = (sum(terms, inner).squeeze(inner) / pool.divisors).to(self.type());
}

void store_average_gradient(const In& grad, const In& self, const Averaging& pool, const Out& out) {
  require_same_type(grad, self);
  require_shape(grad, with_last_sizes(self, pool.counts));
  const Val shares = trailed(in_memory(grad.widened() / pool.divisors), self.rank() + pool.windows.size());
  out = sum_of_windows(shares, pool.windows, self.shape()).to(self.type());
}

void avg_pool2d(In self, Ints kernel, Ints strides, Ints paddings, bool ceil_mode, bool count_padding, Int64 divisor,
                CubeMathType /*narrowing*/, Out out) {
  kManualLimits.note_if_empty(self);
  store_averages(self, averaging(self, 2, kernel, strides, paddings, ceil_mode, count_padding, divisor), out);
}

void avg_pool3d(In self, Ints kernel, Ints strides, Ints paddings, bool ceil_mode, bool count_padding, Int64 divisor,
                Out out) {
  store_averages(self, averaging(self, 3, kernel, strides, paddings, ceil_mode, count_padding, divisor), out);
}

void avg_pool2d_backward(In grad, In self, Ints kernel, Ints strides, Ints paddings, bool ceil_mode, bool count_padding,
                         Int64 divisor, CubeMathType /*narrowing*/, Out out) {
  store_average_gradient(grad, self, averaging(self, 2, kernel, strides, paddings, ceil_mode, count_padding, divisor),
                         out);
}

void avg_pool3d_backward(In grad, In self, Ints kernel, Ints strides, Ints paddings, bool ceil_mode, bool count_padding,
                         Int64 divisor, Out out) {
  store_average_gradient(grad, self, averaging(self, 3, kernel, strides, paddings, ceil_mode, count_padding, divisor),
                         out);
}

std::vector<Taps> adaptive_taps(const In& self, const Ints& sizes, size_t axes) {
  std::vector<Taps> taps;
  for (const AdaptiveWindows& along : adaptive_windows(self, sizes, axes)) {
    const Val inside = (positions_along(along.places, 1) < along.lengths).to(compute_type(self.type()));
    taps.push_back({along.places, inside / along.lengths.to(inside.type())});
  }
  return taps;
}

template <size_t kAxes>
void adaptive_avg_pool(In self, Ints sizes, Out out) {
  out = resampled(self, adaptive_taps(self, sizes, kAxes)).to(self.type());
}

template <size_t kAxes>
void adaptive_avg_pool_backward(In grad, In self, Out out) {
  require_rank(grad, kAxes + 1, kAxes + 2);
  require_same_type(grad, self);
  const Ints sizes{"a size of gradOutput", Dims(grad.shape()).last(kAxes)};
  const std::vector<Taps> taps = adaptive_taps(self, sizes, kAxes);
  require_shape(grad, with_last_sizes(self, sizes.values));
  out = resampled_back(grad, taps, self.shape()).to(self.type());
}

}  // namespace

std::vector<Operator> average_pools() {
  constexpr const char* kMeans = "out = the mean of each window of self";
  constexpr const char* kAdaptive = "out = the mean of each of outputSize windows that cover self";
  constexpr const char* kGradient = "gradInput = the gradient of those means";
  // clang-format off
  return with_guesses({
      {.name = "AvgPool2d", .header = "avgpool2d",
       .parameters = {"self", "kernelSize", "strides", "paddings", "ceilMode", "countIncludePad", "divisorOverride",
                      "cubeMathType", "out"},
       .body = composite(kMeans, avg_pool2d), .computes = kFloats, .accepts = {tested(kFloat16And32), manual()},
       .note = "The rank is 3 or 4. A padding is at most half the kernel, and a `divisorOverride` of 0 means none.",
       .limits = kCubeMathLimits,
       .guessed = "empty `strides` are the kernel's size"},
  }, {
      {.name = "AvgPool3d",
       .parameters = {"self", "kernelSize", "stride", "padding", "ceilMode", "countIncludePad", "divisorOverride", "out"},
       .body = composite(kMeans, avg_pool3d), .computes = kFloatsAndDouble, .accepts = {tested(kFloats)}},
      {.name = "AvgPool2dBackward", .header = "avgpool2d_backward",
       .parameters = {"gradOutput", "self", "kernelSize", "stride", "padding", "ceilMode", "countIncludePad",
                      "divisorOverride", "cubeMathType", "gradInput"},
       .body = composite(kGradient, avg_pool2d_backward), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), like("AvgPool2d")}, .limits = kCubeMathLimits},
      {.name = "AvgPool3dBackward",
       .parameters = {"gradOutput", "self", "kernelSize", "stride", "padding", "ceilMode", "countIncludePad",
                      "divisorOverride", "gradInput"},
       .body = composite(kGradient, avg_pool3d_backward), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloats), like("AvgPool3d")}},
      {.name = "AdaptiveAvgPool2d", .parameters = {"self", "outputSize", "out"},
       .body = composite(kAdaptive, adaptive_avg_pool<2>), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), documented(kFloatsAndDouble)}},
      {.name = "AdaptiveAvgPool3d", .parameters = {"self", "outputSize", "out"},
       .body = composite(kAdaptive, adaptive_avg_pool<3>), .computes = kFloatsAndDouble,
       .accepts = {documented(kFloatsAndDouble)}},
      {.name = "AdaptiveAvgPool2dBackward", .parameters = {"gradOutput", "self", "gradInput"},
       .body = composite(kGradient, adaptive_avg_pool_backward<2>), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), like("AdaptiveAvgPool2d")}},
      {.name = "AdaptiveAvgPool3dBackward", .parameters = {"gradOutput", "self", "gradInput"},
       .body = composite(kGradient, adaptive_avg_pool_backward<3>), .computes = kFloatsAndDouble,
       .accepts = {like("AdaptiveAvgPool3d")}},
  });
  // clang-format on
}

}  // namespace foothill::ops

// Convolution, as a product of the weight and columns that each hold one window.
#include <algorithm>

#include "lower/kinds.h"
#include "ops/composite/composite.h"
#include "ops/images/windows.h"

namespace foothill::ops {
namespace {

// `patches` is [batch, group, channel, kernel..., position...], and `image` is [batch, group, channel, position...].
// Calls work() on matching pieces of the two, so that the copy of one piece of patches stays small.
void in_pieces(const Val& patches, const Val& image, const std::function<void(const Val&, const Val&)>& work) {
  constexpr int64_t kMostElements = 1 << 22;
  Axes divisible{0};
  for (int axis = 3 - static_cast<int>(image.rank()); axis < 0; ++axis) divisible.push_back(axis);
  const auto axis = std::ranges::find_if(divisible, [&](int each) { return image.size(each) > 1; });
  if (patches.count() <= kMostElements || axis == divisible.end()) return work(patches, image);
  const int64_t size = image.size(*axis);
  const int64_t piece = std::max<int64_t>(kMostElements / (patches.count() / size), 1);
  for (int64_t first = 0; first < size; first += piece) {
    const int64_t count = std::min(piece, size - first);
    in_pieces(patches.slice(*axis, first, count), image.slice(*axis, first, count), work);
  }
}

// Keeps the first `kept` axes, and merges the others into rows, and the last `columns` of them into columns.
Val as_matrices(const Val& x, size_t kept, size_t columns) {
  const Dims shape = x.shape();
  const Shape matrix{count_of(shape.subspan(kept, x.rank() - kept - columns)), count_of(shape.last(columns))};
  return x.reshape(joined(shape.first(kept), matrix));
}

Val in_groups(const Val& x, int axis, int64_t groups) { return x.split(axis, groups, x.size(axis) / groups); }

void correlate(const Val& input, const Val& weight, const std::optional<Val>& bias, const Windows& windows,
               const Val& output) {
  const size_t axes = windows.size();
  const Val patches = sizes_first(
      windows_of(input, windows, Dims(output.shape()).last(axes), constant(0, kFloat).to(input.type())), axes);
  const Val filters = as_matrices(weight, 1, axes + 1);
  in_pieces(patches, output, [&](const Val& piece, const Val& target) {
    const Val sums =
        matmul(filters, as_matrices(piece, 2, axes), bias ? kFloat : target.type()).reshape(target.shape());
    store(target, bias ? sums + *bias : sums);
  });
}

// Each element of the input adds its multiple of the kernel to a window of the output, whose padding is then cut off.
void correlate_transposed(const Val& input, const Val& weight, const std::optional<Val>& bias, const Windows& windows,
                          const Val& output) {
  const size_t axes = windows.size();
  Shape padded = output.shape();
  Windows unpadded = windows;
  for (size_t d = 0; d < axes; ++d) padded[3 + d] += 2 * std::exchange(unpadded[d].padding, {}).before;
  const Val sums = scratch(padded, kFloat);
  store(sums, bias.value_or(constant(0, kFloat)));

  const Val patches =
      sizes_first(windows_of(sums, unpadded, Dims(input.shape()).last(axes), constant(0, kFloat)), axes);
  const Val filters = as_matrices(weight, 1, axes + 1).move_axis(-1, -2);
  in_pieces(patches, input, [&](const Val& target, const Val& piece) {
    accumulate(target, matmul(filters, as_matrices(piece, 2, axes), kFloat).reshape(target.shape()));
  });
  Val inner = sums;
  for (const int axis : axes_between(3, output.rank()))
    inner = inner.slice(axis, windows[axis - 3].padding.before, output.size(axis));
  store(output, inner);
}

Shape transposed_sizes(const In& input, const Windows& windows, const Ints& output_padding) {
  require_length(output_padding, {1, windows.size()});
  Shape sizes;
  for (size_t d = 0; d < windows.size(); ++d) {
    const Window& window = windows[d];
    const int64_t extra = require_between(output_padding.name, for_axis(output_padding, d, 0), 0,
                                          std::max(window.stride, window.dilation) - 1);
    const int64_t steps = require_between("a size of input", input.shape()[2 + d], 1, INT32_MAX) - 1;
    sizes.push_back(steps * window.stride + window.reach() + extra - 2 * window.padding.before);
    if (sizes.back() < 1)
      refuse("padding is {}, which leaves nothing of dimension {} of the output", window.padding.before, 2 + d);
  }
  return sizes;
}

void convolution(In input, In weight, const std::optional<In>& bias, Ints stride, Ints padding, Ints dilation,
                 bool transposed, Ints output_padding, Int64 groups, Out output, Int8 cube_math_type) {
  require_cube_math_type(cube_math_type);
  require_rank(input, 3, 5);
  require_rank(weight, input.rank());
  for (const In& tensor : {input, weight, In(output)}) require_channels_first(tensor);
  Windows windows(input.rank() - 2);
  for (const Ints& option : {stride, padding, dilation}) require_length(option, {1, windows.size()});
  for (size_t d = 0; d < windows.size(); ++d) {
    const int64_t margin = for_axis(padding, d, 0);
    windows[d] = {require_between("a size of the kernel", weight.shape()[2 + d], 1, INT32_MAX),
                  for_axis(stride, d, 1),
                  for_axis(dilation, d, 1),
                  {margin, margin}};
  }
  if (!transposed && std::ranges::any_of(output_padding.values, [](int64_t n) { return n != 0; }))
    refuse("outputPadding is {}, but it must be 0 unless the convolution is transposed",
           to_text(output_padding.values));

  const int64_t of_all_groups = product(weight.size(1), require_between(groups, 1));
  const auto [in_channels, channels] =
      transposed ? std::pair(weight.size(0), of_all_groups) : std::pair(of_all_groups, weight.size(0));
  if (weight.size(0) % groups != 0 || input.size(1) != in_channels) {
    refuse("input has shape {} and weight has {}, but input must have {} channels, and groups, {}, must divide {}",
           to_text(input.shape()), to_text(weight.shape()), in_channels, groups.value, weight.size(0));
  }
  const Shape sizes = transposed ? transposed_sizes(input, windows, output_padding) : window_counts(input, windows);
  const Val target = output.expect(joined(Shape{input.size(0), channels}, sizes), output.type());
  std::optional<Val> shift;
  if (bias) {
    require_shape(*bias, {channels});
    shift = bias->reshape(joined(Shape{groups, channels / groups}, Shape(windows.size(), 1))).widened();
  }
  if (target.count() == 0) return;
  (transposed ? correlate_transposed : correlate)(in_groups(input, 1, groups), in_groups(weight, 0, groups), shift,
                                                  windows, in_groups(target, 1, groups));
}

void im2col(In self, Ints kernel, Ints dilation, Ints padding, Ints stride, Out out) {
  require_rank(self, 3, 4);
  require_channels_first(self);
  for (const Ints& option : {kernel, dilation, padding, stride}) require_length(option, {2});
  Windows windows(2);
  for (size_t d = 0; d < 2; ++d)
    windows[d] = {for_axis(kernel, d, 1),
                  for_axis(stride, d, 1),
                  for_axis(dilation, d, 1),
                  {for_axis(padding, d, 0), padding[d]}};
  const Shape counts = window_counts(self, windows);
  const Val patches = sizes_first(windows_of(self, windows, counts, constant(0, kFloat).to(self.type())), 2);
  const Shape columns{product(self.size(-3), kernel[0] * kernel[1]), count_of(counts)};
  store(out.expect(joined(Dims(self.shape()).first(self.rank() - 3), columns), self.type()).reshape(patches.shape()),
        patches);
}

}  // namespace

std::vector<Operator> convolutions() {
  // clang-format off
  return {
      {.name = "Convolution", .header = "convolution",
       .parameters = {"input", "weight", "bias", "stride", "padding", "dilation", "transposed", "outputPadding", "groups",
                      "output", "cubeMathType"},
       .body = composite("output = the cross-correlation of input and weight, or its transpose, + bias", convolution),
       .types = kFloats,
       .note = "It has 1, 2 or 3 dimensions, with the shapes of PyTorch. An array has a value for each, or one for all. "
               "The types may differ.",
       .guessed = "BFLOAT16"},
      {.name = "Im2col", .header = "im2col", .parameters = {"self", "kernelSize", "dilation", "padding", "stride", "out"},
       .body = composite("column i of out = window i of self", im2col), .types = kFloats,
       .note = "[N, C, H, W] gives [N, C * kH * kW, windows], or both lack N. The padding is 0."},
  };
  // clang-format on
}

}  // namespace foothill::ops

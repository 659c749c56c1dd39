// Convolutions and their gradients.
#include <algorithm>

#include "ops/composite/cube_math_type.h"
#include "ops/images/correlation.h"
#include "ops/images/families.h"

namespace foothill::ops {
namespace {

Val in_groups(const Val& x, int axis, int64_t groups) { return x.split(axis, groups, x.size(axis) / groups); }

Shape transposed_sizes(const In& input, const Windows& windows, const Ints& output_padding) {
  require_length(output_padding, {1, windows.size()});
  Shape sizes;
  for (size_t d = 0; d < windows.size(); ++d) {
    const Window& window = windows[d];
    const int64_t extra = require_between(output_padding.name, for_axis(output_padding, d, 0), 0,
                                          std::max(window.stride, window.dilation) - 1);
    const int64_t steps = require_between("a size of input", input.shape()[2 + d], 1, INT32_MAX) - 1;
    sizes.push_back(steps * window.stride + window.reach() + extra - window.padding.before - window.padding.after);
    if (sizes.back() < 1)
      refuse("padding is {}, which leaves nothing of dimension {} of the output", window.padding.before, 2 + d);
  }
  return sizes;
}

// The arguments of a convolution, once they are checked.
struct Convolution {
  Val input;
  Val weight;
  Windows windows;
  bool is_transposed;
  int64_t groups;
  Shape shape;  // of the output

  void store_result(OptionalIn bias, const Val& target) const {
    std::optional<Val> shift;
    if (bias) {
      require_shape(*bias, {shape[1]});
      shift = in_groups(*bias, 0, groups);
    }
    if (target.count() == 0) return;
    (is_transposed ? correlate_transposed : correlate)(in_groups(input, 1, groups), in_groups(weight, 0, groups), shift,
                                                       windows, in_groups(target, 1, groups));
  }

  void store_input_gradient(const Val& grad, const Val& target) const {
    if (target.count() == 0) return;
    (is_transposed ? correlate : correlate_transposed)(in_groups(grad, 1, groups), in_groups(weight, 0, groups), {},
                                                       windows, in_groups(target, 1, groups));
  }

  Val weight_gradient(const Val& grad, DType type) const {
    const auto [wide, narrow] = is_transposed ? std::pair(grad, input) : std::pair(input, grad);
    return correlate_with_gradient(in_groups(wide, 1, groups), in_groups(narrow, 1, groups), windows, type)
        .reshape(weight.shape());
  }
};

Val sum_by_channel(const Val& x) { return sum(x.widened().move_axis(1, 0), axes_between(1, x.rank())).flat(); }

Convolution checked(const In& input, const In& weight, const Ints& stride, const Ints& padding, const Ints& dilation,
                    bool transposed, const Ints& output_padding, Int64 groups) {
  require_rank(input, 3, 5);
  require_rank(weight, input.rank());
  for (const In& tensor : {input, weight}) require_channels_first(tensor);
  Windows windows(input.rank() - 2);
  for (const Ints& option : {stride, dilation}) require_length(option, {1, windows.size()});
  // In two dimensions each side may have its own: top, bottom, left and right.
  const bool has_sides = windows.size() == 2 && padding.size() == 4;
  if (!has_sides) require_length(padding, {1, windows.size()});
  for (size_t d = 0; d < windows.size(); ++d) {
    const auto margin = [&](size_t side) { return for_axis(padding, has_sides ? 2 * d + side : d, 0); };
    windows[d] = {require_between("a size of the kernel", weight.shape()[2 + d], 1, INT32_MAX),
                  for_axis(stride, d, 1),
                  for_axis(dilation, d, 1),
                  {margin(0), margin(1)}};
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
  return {input, weight, windows, transposed, groups, joined(Shape{input.size(0), channels}, sizes)};
}

void convolution(In input, In weight, OptionalIn bias, Ints stride, Ints padding, Ints dilation, bool transposed,
                 Ints output_padding, Int64 groups, Out output, CubeMathType /*narrowing*/) {
  require_channels_first(output);
  const Convolution work = checked(input, weight, stride, padding, dilation, transposed, output_padding, groups);
  work.store_result(bias, output.expect(work.shape, output.type()));
}

void convolution_backward(In grad, In input, In weight, OptionalInts /*bias_sizes*/, Ints stride, Ints padding,
                          Ints dilation, bool transposed, Ints output_padding, Int64 groups, OutputMask mask,
                          CubeMathType /*narrowing*/, OptionalOut input_grad, OptionalOut weight_grad,
                          OptionalOut bias_grad) {
  const Convolution work = checked(input, weight, stride, padding, dilation, transposed, output_padding, groups);
  require_shape(grad, work.shape);
  if (const Out* out = mask.wanted(0, 3, input_grad))
    work.store_input_gradient(grad, out->expect(input.shape(), out->type()));
  if (const Out* out = mask.wanted(1, 3, weight_grad)) out->assign(work.weight_gradient(grad, out->type()));
  if (const Out* out = mask.wanted(2, 3, bias_grad)) out->assign(sum_by_channel(grad));
}

void conv_depthwise2d(In input, In weight, Ints kernel, OptionalIn bias, Ints stride, Ints padding, Ints dilation,
                      Out out, CubeMathType /*narrowing*/) {
  for (const In& x : {input, weight}) require_rank(x, 4);
  require_length(kernel, {2});
  require_shape(weight, {weight.size(0), 1, kernel[0], kernel[1]});
  convolution(input, weight, bias, stride, padding, dilation, false, {}, {"the channels of self", input.size(1)}, out,
              {});
}

// From [time, batch, channel].
Val time_last(const Val& x) { return x.move_axis(0, 2); }

Convolution along_time(const In& input, const In& weight, Int64 padding) {
  for (const In& x : {input, weight}) require_rank(x, 3);
  require_shape(weight, weight.shape_with(1, input.size(2)));
  const int64_t steps = require_between("the first size of the input", input.size(0), 1, INT32_MAX) +
                        2 * require_between(padding, 0, INT32_MAX);
  const Window window{require_between("the first size of weight", weight.size(0), 1, steps), 1, 1, {padding, padding}};
  return {time_last(input),
          weight.permute({2, 1, 0}),
          {window},
          false,
          1,
          {input.size(1), weight.size(2), steps - window.size + 1}};
}

void conv_tbc(In input, In weight, In bias, Int64 padding, Out out, CubeMathType /*narrowing*/) {
  const Convolution work = along_time(input, weight, padding);
  work.store_result(bias, time_last(out.expect({work.shape[2], work.shape[0], work.shape[1]}, out.type())));
}

void conv_tbc_backward(In grad, In input, In weight, In /*bias*/, Int64 padding, CubeMathType /*narrowing*/,
                       Out input_grad, Out weight_grad, Out bias_grad) {
  const Convolution work = along_time(input, weight, padding);
  require_shape(grad, {work.shape[2], work.shape[0], work.shape[1]});
  work.store_input_gradient(time_last(grad), time_last(input_grad.expect(input.shape(), input_grad.type())));
  weight_grad.assign(work.weight_gradient(time_last(grad), kFloat).permute({2, 1, 0}));
  bias_grad.assign(sum_by_channel(time_last(grad)));
}

struct Columns {
  Windows windows;
  Shape counts;
  Shape shape;
};

Columns columns_of(const In& image, const Ints& kernel, const Ints& dilation, const Ints& padding, const Ints& stride) {
  require_rank(image, 3, 4);
  require_channels_first(image);
  for (const Ints& option : {kernel, dilation, padding, stride}) require_length(option, {2});
  Windows windows(2);
  for (size_t d = 0; d < 2; ++d)
    windows[d] = {for_axis(kernel, d, 1),
                  for_axis(stride, d, 1),
                  for_axis(dilation, d, 1),
                  {for_axis(padding, d, 0), padding[d]}};
  const Shape counts = window_counts(image, windows);
  const Shape matrix{product(image.size(-3), kernel[0] * kernel[1]), count_of(counts)};
  return {windows, counts, joined(Dims(image.shape()).first(image.rank() - 3), matrix)};
}

void im2col(In self, Ints kernel, Ints dilation, Ints padding, Ints stride, Out out) {
  const Columns columns = columns_of(self, kernel, dilation, padding, stride);
  const Val patches = sizes_first(windows_of(self, columns.windows, columns.counts, zero(self.type())), 2);
  store(out.expect(columns.shape, self.type()).reshape(patches.shape()), patches);
}

void col2im(In grad, Ints size, Ints kernel, Ints dilation, Ints padding, Ints stride, Out out) {
  const Columns columns = columns_of(out, kernel, dilation, padding, stride);
  require_length(size, {2});
  require_shape(out, with_last_sizes(out, size.values));
  require_shape(grad, columns.shape);
  const Val patches = grad.widened().reshape(joined(with_last_sizes(out, kernel.values), columns.counts));
  out = sum_of_windows(sizes_first(patches, 2), columns.windows, out.shape()).to(grad.type());
}

}  // namespace

std::vector<Operator> convolutions() {
  // clang-format off
  return with_guesses({
      {.name = "Convolution", .header = "convolution",
       .parameters = {"input", "weight", "bias", "stride", "padding", "dilation", "transposed", "outputPadding", "groups",
                      "output", "cubeMathType"},
       .body = composite("output = the cross-correlation of input and weight, or its transpose, + bias", convolution),
       .computes = kFloats, .accepts = {tested(kFloat16And32), manual_in_part(kFloat16And32), documented({kBFloat16})},
       .note = "It has 1, 2 or 3 dimensions, with the shapes of PyTorch. An array has a value for each, or one for all. "
               "The types may differ.",
       .limits = kCubeMathLimits},
      {.name = "Im2col", .header = "im2col", .parameters = {"self", "kernelSize", "dilation", "padding", "stride", "out"},
       .body = composite("column i of out = window i of self", im2col), .computes = kFloats,
       .accepts = {tested(kFloat16And32), manual()},
       .note = "[N, C, H, W] gives [N, C * kH * kW, windows], or both lack N. The padding is 0."},
  }, {
      {.name = "ConvolutionBackward",
       .parameters = {"gradOutput", "input", "weight", "biasSizes", "stride", "padding", "dilation", "transposed",
                      "outputPadding", "groups", "outputMask", "cubeMathType", "gradInput", "gradWeight", "gradBias"},
       .body = composite("gradInput, gradWeight, gradBias = the gradients of Convolution", convolution_backward), .computes = kFloats,
       .accepts = {tested(kFloat16And32), sent({kBFloat16}, "transformers"), like("Convolution")},
       .limits = kCubeMathLimits},
      {.name = "ConvDepthwise2d", .header = guessed("convolution"),
       .parameters = {"self", "weight", "kernelSize", "bias", "stride", "padding", "dilation", "out", "cubeMathType"},
       .body = composite("as Convolution, with a group for each channel", conv_depthwise2d), .computes = kFloats,
       .accepts = {like("Convolution")}, .limits = kCubeMathLimits},
      {.name = "ConvTbc", .header = guessed("convolution"), .parameters = {"self", "weight", "bias", "pad", "output", "cubeMathType"},
       .body = composite("as Convolution, of [time, batch, channel] by [kernel, channel, filter]", conv_tbc), .computes = kFloats,
       .accepts = {tested({kFloat16})}, .limits = kCubeMathLimits},
      {.name = "ConvTbcBackward", .header = guessed("convolution_backward"),
       .parameters = {"self", "input", "weight", "bias", "pad", "cubeMathType", "gradInput", "gradWeight", "gradBias"},
       .body = composite("gradInput, gradWeight, gradBias = the gradients of ConvTbc, whose own is self", conv_tbc_backward),
       .computes = kFloats, .accepts = {tested({kFloat16}), like("ConvTbc")},
       .limits = kCubeMathLimits},
      {.name = "Im2colBackward", .parameters = {"gradOutput", "inputSize", "kernelSize", "dilation", "padding", "stride", "out"},
       .body = composite("out = 0; window i of out += column i of gradOutput", col2im), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), documented(kFloat16And32)}},
  });
  // clang-format on
}

}  // namespace foothill::ops

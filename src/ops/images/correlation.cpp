#include "ops/images/correlation.h"

#include <algorithm>

#include "lower/values/kinds.h"
#include "ops/composite/composite.h"

namespace foothill::ops {
namespace {

constexpr int64_t kLongestShortRow = 48;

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

Val patches_of(const Val& input, const Windows& windows, const Val& output) {
  return sizes_first(windows_of(input, windows, Dims(output.shape()).last(windows.size()), zero(input.type())),
                     windows.size());
}

// Small images would make short copies and narrow products. So their batch becomes one more axis of positions, the
// innermost, with windows of one element. `image` has an element for each window.
bool is_batch_of_small(const Val& image) { return image.size(0) > 1 && image.size(-1) <= kLongestShortRow; }
Val batch_last(const Val& image) { return image.move_axis(0, -1).unsqueeze(0); }
std::optional<Val> with_batch_axis(const std::optional<Val>& bias) {
  return bias ? std::optional(bias->unsqueeze(-1)) : std::nullopt;
}
Windows with_batch_axis(Windows windows) {
  windows.emplace_back();
  return windows;
}

// Windows that overlap along the first axis share one copy. A strip is a row of the input, with a line for each channel
// and each place in the rest of the kernel. A row of the output is then a product with some neighbouring strips.
void correlate_by_strips(const Val& input, const Val& weight, const std::optional<Val>& bias, Windows windows,
                         const Val& output) {
  constexpr int64_t kMostElements = 1 << 19;
  const size_t axes = windows.size();
  const Window down = windows[0];
  const auto strips_for = [&](int64_t rows) { return (rows - 1) * down.stride + down.size; };
  // The rows and the channels are only padded, in this order, so that strips are then copied from first to last.
  windows[0] = {};
  windows.insert(windows.begin(), {.padding = down.padding});
  const Shape counts = joined(Shape{strips_for(output.size(3)), input.size(2)}, Dims(output.shape()).last(axes - 1));
  const int rank = static_cast<int>(input.rank());
  const Val strips = sizes_first(
      windows_of(input.move_axis(3, 2), windows, counts, zero(input.type())).squeeze({rank, rank + 1}), axes - 1);
  const Val filters = as_matrices(weight.move_axis(3, 2), 1, axes + 1).unsqueeze(1);
  const int64_t lines = filters.size(-1) / down.size;

  const int64_t image_elements = strips.count() / input.size(0);
  const int64_t images = std::max<int64_t>(kMostElements / image_elements, 1);
  const int64_t rows = (output.size(3) - 1) / (image_elements / kMostElements + 1) + 1;
  for (int64_t image = 0; image < input.size(0); image += images) {
    const auto of_images = [&](const Val& x) { return x.slice(0, image, std::min(images, input.size(0) - image)); };
    for (int64_t row = 0; row < output.size(3); row += rows) {
      const Val target = of_images(output).slice(3, row, std::min(rows, output.size(3) - row)).move_axis(3, 2);
      const Val copy = stored_copy(of_images(strips).slice(2, row * down.stride, strips_for(target.size(2))));
      const Val stacks =
          as_matrices(copy, 2, axes - 1).windows(2, target.size(2), down.stride * lines, down.size * lines, 1);
      const Val sums = matmul(filters, transposed(stacks), bias ? kFloat : target.type()).reshape(target.shape());
      store(target, bias ? sums + bias->move_axis(2, 1) : sums);
    }
  }
}

// Each row of the output takes a pass over the filters, which only a long one repays.
bool suits_strips(const Val& weight, const Windows& windows, const Val& output) {
  const int64_t row = count_of(Dims(output.shape()).subspan(4));
  return windows[0].size > windows[0].stride && windows[0].dilation == 1 && weight.count() > 0 &&
         row > kLongestShortRow && 2 * row >= weight.size(1);
}

}  // namespace

void correlate(const Val& input, const Val& weight, const std::optional<Val>& bias, const Windows& windows,
               const Val& output) {
  if (is_batch_of_small(output))
    return correlate(batch_last(input), weight.unsqueeze(-1), with_batch_axis(bias), with_batch_axis(windows),
                     batch_last(output));
  if (suits_strips(weight, windows, output)) return correlate_by_strips(input, weight, bias, windows, output);
  const size_t axes = windows.size();
  const Val filters = as_matrices(weight, 1, axes + 1);
  in_pieces(patches_of(input, windows, output), output, [&](const Val& piece, const Val& target) {
    const Val sums =
        matmul(filters, as_matrices(piece, 2, axes), bias ? kFloat : target.type()).reshape(target.shape());
    store(target, bias ? sums + *bias : sums);
  });
}

void correlate_transposed(const Val& input, const Val& weight, const std::optional<Val>& bias, const Windows& windows,
                          const Val& output) {
  if (is_batch_of_small(input)) {
    return correlate_transposed(batch_last(input), weight.unsqueeze(-1), with_batch_axis(bias),
                                with_batch_axis(windows), batch_last(output));
  }
  const size_t axes = windows.size();
  const WindowSums result =
      window_sums(bias.value_or(zero(kFloat)), windows, Dims(input.shape()).last(axes), output.shape());
  const Val filters = transposed(as_matrices(weight, 1, axes + 1));
  in_pieces(sizes_first(result.windows, axes), input, [&](const Val& target, const Val& piece) {
    accumulate(target, matmul(filters, as_matrices(piece, 2, axes), kFloat).reshape(target.shape()));
  });
  store(output, result.sums);
}

Val correlate_with_gradient(const Val& input, const Val& grad, const Windows& windows) {
  if (is_batch_of_small(grad))
    return correlate_with_gradient(batch_last(input), batch_last(grad), with_batch_axis(windows));
  const size_t axes = windows.size();
  const auto with_batch_in_columns = [&](const Val& x) {
    return as_matrices(x.move_axis(0, -1 - static_cast<int>(axes)), 1, axes + 1);
  };
  std::optional<Val> sums;
  const Val patches = patches_of(input, windows, grad);
  in_pieces(patches, grad, [&](const Val& piece, const Val& part) {
    const Val terms = matmul(with_batch_in_columns(part), transposed(with_batch_in_columns(piece)), kFloat);
    sums = piece.count() == patches.count() ? terms : stored_copy(sums ? *sums + terms : terms);
  });
  return sums.value();
}

}  // namespace foothill::ops

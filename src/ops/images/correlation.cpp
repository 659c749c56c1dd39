#include "ops/images/correlation.h"

#include <algorithm>
#include <numeric>

#include "lower/values/kinds.h"
#include "ops/composite/composite.h"

namespace foothill::ops {
namespace {

// Into [group, channel, ..., batch, position...].
Val batch_before_positions(const Val& x, size_t axes) { return x.move_axis(0, -1 - static_cast<int>(axes)); }

// [group, channel, kernel..., batch, position...]
Val patches_of(const Val& input, const Windows& windows, Dims counts) {
  const size_t axes = windows.size();
  return batch_before_positions(sizes_first(windows_of(input, windows, counts, zero(input.type())), axes), axes);
}

void store_product(const Val& input, const Val& weight, const std::optional<Val>& bias, const Windows& windows,
                   bool mirrored, const Val& output) {
  const size_t axes = windows.size();
  Factors factors{.left = weight,
                  .right = patches_of(input, windows, Dims(output.shape()).last(axes)),
                  .depth_axes = 1 + static_cast<int>(axes),
                  .column_axes = 1 + static_cast<int>(axes),
                  .mirrored = mirrored};
  if (bias) factors.bias = trailed(*bias, 3 + axes);
  store(batch_before_positions(output, axes), product_of(factors, output.type()));
}

// Along one axis of a transposed correlation, the outputs that lie a stride apart meet the same taps of the kernel.
// They are a plain correlation of the input with those taps, mirrored.
struct Phase {
  int64_t first_output = 0;
  int64_t outputs = 0;
  int64_t first_tap = 0;
  int64_t taps = 0;
  int64_t first_input = 0;  // of the first output's window, which may start before the input
};

struct Phases {
  int64_t tap_step = 1;
  int64_t dilation = 1;  // in the input
  std::vector<Phase> list{};
  Padding padding{};  // of the input, so that every window lies within it

  Phases(const Window& window, int64_t inputs, int64_t outputs) {
    const int64_t common = std::gcd(window.stride, window.dilation);
    tap_step = window.stride / common;
    dilation = window.dilation / common;
    for (int64_t tap = 0; tap < std::min(tap_step, window.size); ++tap) {
      const int64_t reached = tap * window.dilation - window.padding.before;  // by the first input
      const int64_t first = (reached % window.stride + window.stride) % window.stride;
      if (first >= outputs) continue;
      const int64_t count = (outputs - first - 1) / window.stride + 1;
      const int64_t taps = (window.size - tap - 1) / tap_step + 1;
      const int64_t last_of_first = (first - reached) / window.stride;
      list.push_back({first, count, tap, taps, last_of_first - (taps - 1) * dilation});
      padding = {std::max(padding.before, -list.back().first_input),
                 std::max(padding.after, last_of_first + count - inputs)};
    }
  }
};

// The weight is [group, channel of the output, channel of the input, kernel...]. The axes from `d` on are still whole.
void store_phases(const Val& padded, const Val& weight, const std::optional<Val>& bias, const Windows& windows,
                  std::span<const Phases> phases, size_t d, const Val& output) {
  if (d == windows.size()) {
    Windows plain;
    for (size_t k = 0; k < d; ++k) plain.push_back({.size = weight.shape()[3 + k], .dilation = phases[k].dilation});
    return store_product(padded, weight, bias, plain, true, output);
  }
  const int axis = 3 + static_cast<int>(d);
  for (const Phase& phase : phases[d].list) {
    const int64_t start = phases[d].padding.before + phase.first_input;
    store_phases(padded.slice(axis, start, padded.size(axis) - start),
                 weight.slice(axis, phase.first_tap, phase.taps, phases[d].tap_step), bias, windows, phases, d + 1,
                 output.slice(axis, phase.first_output, phase.outputs, windows[d].stride));
  }
}

// Each phase is a task, and a kernel that is large beside the input meets mostly padding.
bool suits_phases(std::span<const Phases> phases, const Val& input, const Windows& windows) {
  constexpr double kMostTasks = 27;
  // Adding a sum to its window costs as much as the terms of several channels.
  const double most_work = 2 + 16 / static_cast<double>(input.size(2));
  double tasks = 1;
  double work = 1;
  for (size_t d = 0; d < windows.size(); ++d) {
    const auto real = [](int64_t n) { return static_cast<double>(n); };
    double terms = 0;
    for (const Phase& phase : phases[d].list) terms += real(phase.outputs) * real(phase.taps);
    tasks *= real(std::ssize(phases[d].list));
    work *= terms / real(input.shape()[3 + d]) / real(windows[d].size);
  }
  return tasks <= kMostTasks && work <= most_work;
}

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

// The multiples of the kernel are a product, which is then added to the windows of the output.
void add_to_windows(const Val& input, const Val& weight, const Val& start, const Windows& windows, const Val& output) {
  const size_t axes = windows.size();
  const WindowSums result = window_sums(start, windows, Dims(input.shape()).last(axes), output.shape());
  const Val filters =
      transposed(weight.reshape({weight.size(0), weight.size(1), count_of(Dims(weight.shape()).subspan(2))}));
  in_pieces(sizes_first(result.windows, axes), input, [&](const Val& target, const Val& piece) {
    const Factors factors{.left = filters, .right = piece, .column_axes = static_cast<int>(axes)};
    accumulate(target, product_of(factors, kFloat).reshape(target.shape()));
  });
  store(output, result.sums);
}

}  // namespace

void correlate(const Val& input, const Val& weight, const std::optional<Val>& bias, const Windows& windows,
               const Val& output) {
  store_product(input, weight, bias, windows, false, output);
}

void correlate_transposed(const Val& input, const Val& weight, const std::optional<Val>& bias, const Windows& windows,
                          const Val& output) {
  const Val start = bias ? trailed(*bias, 2 + windows.size()).widened() : zero(kFloat);
  if (input.count() == 0) return store(output, start);
  std::vector<Phases> phases;
  std::vector<Padding> paddings;
  bool has_gaps = false;
  for (size_t d = 0; d < windows.size(); ++d) {
    const int64_t outputs = output.shape()[3 + d];
    const Phases& along = phases.emplace_back(windows[d], input.shape()[3 + d], outputs);
    paddings.push_back(along.padding);
    has_gaps = has_gaps || std::ssize(along.list) < std::min(windows[d].stride, outputs);
  }
  if (!suits_phases(phases, input, windows)) return add_to_windows(input, weight, start, windows, output);
  if (has_gaps) store(output, start);
  store_phases(pad(input, paddings, zero(input.type())), weight.move_axis(2, 1), bias, windows, phases, 0, output);
}

Val correlate_with_gradient(const Val& input, const Val& grad, const Windows& windows, DType type) {
  const size_t axes = windows.size();
  const int side = 1 + static_cast<int>(axes);
  Axes positions_first = axes_between(0, 1 + 2 * side);
  std::rotate(positions_first.begin() + 1, positions_first.begin() + 1 + side, positions_first.end());
  return product_of({.left = batch_before_positions(grad, axes),
                     .right = patches_of(input, windows, Dims(grad.shape()).last(axes)).permute(positions_first),
                     .depth_axes = side,
                     .column_axes = side},
                    type);
}

}  // namespace foothill::ops

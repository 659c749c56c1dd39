// The largest elements of windows. An element's place is its row-major position in its own image, and the first of
// equals wins.
#include <algorithm>
#include <bit>

#include "ops/card/limits.h"
#include "ops/composite/composite.h"
#include "ops/images/families.h"
#include "ops/images/windows.h"

namespace foothill::ops {
namespace {

// A window of at most this many elements is as many element-wise steps, which are far quicker than one short row.
constexpr int64_t kSmallWindow = 9;

Shape image_shape(const Val& x, size_t axes) { return shape_of(Dims(x.shape()).last(axes)); }

// For each position in the last axes, in order, the elements that lie there.
std::vector<Val> taken_apart(const Val& terms, size_t axes) {
  if (axes == 0) return {terms};
  std::vector<Val> parts;
  const int first = -static_cast<int>(axes);
  for (int64_t i = 0; i < terms.size(first); ++i)
    std::ranges::copy(taken_apart(terms.at(first, i), axes - 1), std::back_inserter(parts));
  return parts;
}

void max_pool(In self, Ints kernel, Ints strides, Int64 auto_pad, Ints pads, Ints dilations, Int64 ceil_mode, Out out) {
  require_between(auto_pad, 0, 0);
  for (const Ints& option : {pads, dilations}) require_length(option, {0, 1, 2, 4});
  for (size_t i = 0; i < dilations.size(); ++i) require_between(dilations[i], 1, 1);
  const Windows windows = pool_windows(self, 2, kernel, strides, pads, ceil_mode != 0);
  const Val lowest = identity(Primitive::kMax, kFloat).to(self.type());
  const Val terms = windows_of(self, windows, window_counts(self, windows), lowest).widened();
  if (count_of(image_shape(terms, 2)) > kSmallWindow) {
    out = largest(terms, {-2, -1}).squeeze({-2, -1}).to(self.type());
    return;
  }
  const std::vector<Val> parts = taken_apart(terms, 2);
  Val top = parts[0];
  for (size_t i = 1; i < parts.size(); ++i) top = max(top, parts[i]);
  out = top.to(self.type());
}

// The last axes as one.
Val flat_images(const Val& x, size_t axes) {
  return x.reshape(joined(Dims(x.shape()).first(x.rank() - axes), Shape{count_of(image_shape(x, axes))}));
}

// Stores the largest of the terms along their last axes, and returns the least label of those that equal it.
Val store_largest(const In& self, const Val& terms, const Val& labels, const Out& out) {
  const Axes inner = axes_between(self.rank(), terms.rank());
  const Val top = largest(terms, inner);
  out = top.squeeze(inner).to(self.type());
  return stored_copy(first_place_of(top, terms, labels, inner).squeeze(inner));
}

struct MaxWindows {
  Windows windows;
  Shape counts;
  Shape sizes;  // of one window
  Shape image;

  MaxWindows(const In& self, size_t axes, const Ints& kernel, const Ints& strides, const Ints& paddings,
             const Ints& dilations, bool ceil_mode)
      : windows(pool_windows(self, axes, kernel, strides, paddings, ceil_mode)), image(image_shape(self, axes)) {
    require_length(paddings, {1, axes});
    require_length(dilations, {1, axes});
    for (size_t d = 0; d < axes; ++d) {
      windows[d].dilation = for_axis(dilations, d, 1);
      sizes.push_back(windows[d].size);
    }
    counts = window_counts(self, windows);
    kPlugInLimits.note_if_above("a dilation", std::ranges::max(dilations.values), 1);
  }

  // Stores the largest of each window, and returns its position in that window.
  Val store_winners(const In& self, const Out& out) const {
    const Val lowest = identity(Primitive::kMax, compute_type(self.type()));
    // Infinity keeps its meaning in a narrower type, and the least integer does not.
    const Val terms = is_integral(self.type()) ? windows_of(self.widened(), windows, counts, lowest)
                                               : windows_of(self, windows, counts, lowest.to(self.type())).widened();
    const Val is_inside = windows_of(constant(1, kInt64).broadcast(image), windows, counts, zero(kInt64));
    const Val labels = select(is_inside, positions_in(sizes), count_of(sizes) - 1);
    if (count_of(sizes) > kSmallWindow) return store_largest(self, terms, in_memory(labels), out);

    const Axes inner = axes_between(sizes.size(), labels.rank());
    const std::vector<Val> parts = taken_apart(terms, sizes.size());
    Val top = parts[0];
    Val winners = in_memory(smallest(labels, inner).squeeze(inner).to(kInt8)).to(terms.type());
    for (int i = 1; i < std::ssize(parts); ++i) {
      const Val next = max(top, parts[i]);
      winners = select(max(equal(next, top), is_nan(top)), winners, i);
      top = next;
    }
    out = top.to(self.type());
    return stored_copy(winners.to(kInt8).broadcast(top.shape())).to(kInt64);
  }

  // A dilated window may lie wholly in the padding, and still gets a place in the image.
  Val places_of(const Val& winners) const {
    Val origins = zero(kInt64);  // of each window
    Val offsets = zero(kInt64);  // of each element from its window's origin
    for (size_t d = 0; d < windows.size(); ++d) {
      const Window& window = windows[d];
      const size_t rank = windows.size() - d;
      origins = origins * image[d] + trailed(positions(counts[d]) * window.stride - window.padding.before, rank);
      offsets = offsets * image[d] + trailed(positions(sizes[d]) * window.dilation, rank);
    }
    return clamp(in_memory(origins) + take(in_memory(offsets).flat(), 0, winners), 0, count_of(image) - 1);
  }
};

template <size_t kAxes>
void max_pool_with_indices(In self, Ints kernel, Ints strides, Ints paddings, Ints dilations, bool ceil_mode, Out out,
                           Out indices) {
  const MaxWindows pool(self, kAxes, kernel, strides, paddings, dilations, ceil_mode);
  indices.assign(pool.places_of(pool.store_winners(self, out)));
}

// Images of this shape, which hold the values at the places and otherwise 0.
Val at_places(const In& values, const Val& places, const Shape& shape, size_t axes, bool adds) {
  const Val images = zeros(shape, compute_type(values.type()));
  const Val named = pick(flat_images(images, axes), {{-1, flat_images(places, axes)}});
  const Val terms = flat_images(values, axes).widened();
  adds ? accumulate(named, terms) : store(named, terms);
  return images.to(values.type());
}

template <size_t kAxes>
void adaptive_max_pool_backward(In grad, In self, In indices, Out out) {
  require_rank(self, kAxes + 1, kAxes + 2);
  require_rank(grad, self.rank());
  require_shape(grad, with_last_sizes(self, image_shape(grad, kAxes)));
  require_same_shape(indices, grad);
  out = at_places(grad, indices, self.shape(), kAxes, true);
}

template <size_t kAxes>
void max_pool_with_indices_backward(In grad, In self, In indices, Ints kernel, Ints strides, Ints paddings,
                                    Ints dilations, bool ceil_mode, Out out) {
  require_shape(grad,
                with_last_sizes(self, MaxWindows(self, kAxes, kernel, strides, paddings, dilations, ceil_mode).counts));
  adaptive_max_pool_backward<kAxes>(grad, self, indices, out);
}

// The card's layout of this mask is not known, and only the backward operator reads it. Here, column i is for window i,
// and holds the winner's position within the window, as digits of 7 bits in the first rows.
constexpr int64_t kDigitBits = 7;

Shape mask_shape(const In& self, const MaxWindows& pool) {
  return with_last_sizes(self, Shape{count_of(pool.sizes), 32 * ((count_of(pool.counts) + 15) / 16 + 1)});
}

Val digit_shifts(const MaxWindows& pool) {
  const int64_t bits = std::bit_width(static_cast<uint64_t>(count_of(pool.sizes)));
  return (positions((bits + kDigitBits - 1) / kDigitBits) * kDigitBits).unsqueeze(-1);
}

void max_pool2d_with_mask(In self, Ints kernel, Ints strides, Ints paddings, Ints dilations, bool ceil_mode, Out out,
                          Out mask) {
  const MaxWindows pool(self, 2, kernel, strides, paddings, dilations, ceil_mode);
  const Val winners = flat_images(pool.store_winners(self, out), 2).unsqueeze(-2);
  const Val digits = ((winners >> digit_shifts(pool)) & 127).to(kInt8);
  const Shape shape = mask_shape(self, pool);
  const std::array<Padding, 2> rest{{{0, shape.end()[-2] - digits.size(-2)}, {0, shape.back() - digits.size(-1)}}};
  mask = pad(digits, rest, zero(kInt8));
}

void max_pool2d_with_mask_backward(In grad, In self, In mask, Ints kernel, Ints strides, Ints paddings, Ints dilations,
                                   bool ceil_mode, Out out) {
  const MaxWindows pool(self, 2, kernel, strides, paddings, dilations, ceil_mode);
  require_shape(grad, with_last_sizes(self, pool.counts));
  require_shape(mask, mask_shape(self, pool));
  const Val shifts = digit_shifts(pool);
  const Val digits = mask.slice(-2, 0, shifts.size(0)).slice(-1, 0, count_of(pool.counts)).to(kInt64);
  out = at_places(grad, pool.places_of(sum(digits << shifts, {-2}).reshape(grad.shape())), self.shape(), 2, true);
}

template <size_t kAxes>
void adaptive_max_pool(In self, Ints sizes, Out out, Out indices) {
  // [..., counts..., sizes...]
  Val places = zero(kInt64);
  for (size_t d = 0; const AdaptiveWindows& along : adaptive_windows(self, sizes, kAxes)) {
    Shape shape(2 * kAxes, 1);
    shape[d] = along.places.size(0);
    shape[kAxes + d] = along.places.size(1);
    places = places * self.shape()[self.rank() - kAxes + d++] + in_memory(along.places).reshape(shape);
  }
  places = in_memory(places);
  indices.assign(store_largest(self, take(flat_images(self, kAxes), -1, places).widened(), places, out));
}

void store_unpooled(const In& self, const In& indices, const Ints& sizes, size_t axes, const Out& out) {
  require_rank(self, axes + 1, axes + 2);
  require_same_shape(indices, self);
  require_length(sizes, {axes});
  for (size_t d = 0; d < axes; ++d) for_axis(sizes, d, 0);
  out = at_places(self, indices, with_last_sizes(self, sizes.values), axes, false);
}

void max_unpool2d(In self, In indices, Ints sizes, Out out) { store_unpooled(self, indices, sizes, 2, out); }

// The indices and the output's size say all that the stride and the padding could.
void max_unpool3d(In self, In indices, Ints sizes, Ints strides, Ints paddings, Out out) {
  for (const Ints& option : {strides, paddings}) require_length(option, {3});
  store_unpooled(self, indices, sizes, 3, out);
}

}  // namespace

std::vector<Operator> max_pools() {
  constexpr TypeSet kNumbers = kFloatsAndDouble | kIntegers;
  const Parameter places = index_tensor("indices");
  const Parameter mask{"indices", {kInt8}};
  const auto forward = [](const Parameter& indices) {
    return std::vector<Parameter>{"self", "kernelSize", "stride", "padding", "dilation", "ceilMode", "out", indices};
  };
  const auto backward = [](const Parameter& indices) {
    return std::vector<Parameter>{"gradOutput", "self",     indices,    "kernelSize", "stride",
                                  "padding",    "dilation", "ceilMode", "gradInput"};
  };
  constexpr const char* kLargest = "out = the largest of each window of self; indices = its position in its image";
  constexpr const char* kAdaptive =
      "out = the largest of each of outputSize windows that cover self; indices = its position in its image";
  constexpr const char* kGradient = "gradInput = 0; gradInput[indices] += gradOutput";
  constexpr const char* kUnpooled = "out = 0; out[indices] = self, in each image";
  constexpr const char* kUndilated = "By the plug-in's documents, `dilation` is 1.";
  // clang-format off
  return with_guesses({
      {.name = "MaxPool", .header = "max_pool",
       .parameters = {"self", "kernelShape", "strides", "autoPad", "pads", "dilations", "ceilMode", "out"},
       .body = composite("out = the largest of each window of self", max_pool), .computes = kFloats,
       .accepts = {manual_in_part(kFloat16And32), presumed({kBFloat16})},
       .note = "The rank is 3 or 4. A padding is at most half the kernel. Empty `strides` are the kernel's size. "
               "`autoPad` is 0, and dilations are 1.",
       .guessed = "four `pads` are top, left, bottom and right"},
  }, {
      {.name = "MaxPool2dWithIndices", .parameters = forward(places), .body = composite(kLargest, max_pool_with_indices<2>), .computes = kNumbers,
       .accepts = {tested(kFloat16And32), like("MaxPool2dWithMask")}, .limits = kUndilated},
      {.name = "MaxPool3dWithArgmax", .parameters = forward(places), .body = composite(kLargest, max_pool_with_indices<3>), .computes = kNumbers,
       .accepts = {tested(kFloat16And32), documented(kFloats)}, .limits = kUndilated},
      {.name = "MaxPool2dWithMask", .parameters = forward(mask),
       .body = composite("out = the largest of each window of self; indices = a mask for the backward operator", max_pool2d_with_mask),
       .computes = kNumbers, .accepts = {tested(kFloat16And32), documented(kFloats)},
       .limits = kUndilated,
       .guessed = "the contents of `indices`, which is [..., kH * kW, 32 * (ceil(oH * oW / 16) + 1)]"},
      {.name = "MaxPool2dWithIndicesBackward", .parameters = backward(places),
       .body = composite(kGradient, max_pool_with_indices_backward<2>), .computes = kFloatsAndDouble,
       .accepts = {tested({kFloat}), like("MaxPool2dWithIndices")}, .limits = kUndilated},
      {.name = "MaxPool3dWithArgmaxBackward", .parameters = backward(places),
       .body = composite(kGradient, max_pool_with_indices_backward<3>), .computes = kFloatsAndDouble,
       .accepts = {tested({kFloat16}), like("MaxPool3dWithArgmax")}, .limits = kUndilated},
      {.name = "MaxPool2dWithMaskBackward", .parameters = backward(mask), .body = composite(kGradient, max_pool2d_with_mask_backward),
       .computes = kFloatsAndDouble,
       .accepts = {tested({kFloat16}), sent({kFloat, kBFloat16}, "transformers"), like("MaxPool2dWithMask")},
       .limits = kUndilated},
      {.name = "AdaptiveMaxPool2d", .parameters = {"self", "outputSize", "out", places},
       .body = composite(kAdaptive, adaptive_max_pool<2>), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32)}},
      {.name = "AdaptiveMaxPool3d", .parameters = {"self", "outputSize", "out", places},
       .body = composite(kAdaptive, adaptive_max_pool<3>), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), documented({kFloat})}},
      {.name = "AdaptiveMaxPool2dBackward", .parameters = {"gradOutput", "self", places, "gradInput"},
       .body = composite(kGradient, adaptive_max_pool_backward<2>), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), like("AdaptiveMaxPool2d")}},
      {.name = "AdaptiveMaxPool3dBackward", .parameters = {"gradOutput", "self", places, "gradInput"},
       .body = composite(kGradient, adaptive_max_pool_backward<3>), .computes = kFloatsAndDouble,
       .accepts = {tested({kFloat}), like("AdaptiveMaxPool3d")}},
      {.name = "MaxUnpool2d", .parameters = {"self", places, "outputSize", "out"}, .body = composite(kUnpooled, max_unpool2d),
       .computes = kNumbers,
       .accepts = {tested({kFloat}), documented(kFloat16And32 | kIntegers.without(kInt16) | kDouble)}},
      {.name = "MaxUnpool3d", .parameters = {"self", places, "outputSize", "stride", "padding", "out"},
       .body = composite(kUnpooled, max_unpool3d), .computes = kNumbers, .accepts = {tested(kFloat16And32)}},
  });
  // clang-format on
}

}  // namespace foothill::ops

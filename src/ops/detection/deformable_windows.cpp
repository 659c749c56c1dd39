// The windows of a deformable convolution. Each element is sampled at an offset from its usual place, and the windows
// lie side by side, so that a plain convolution whose stride is its kernel does the rest. Channels come last.
#include "ops/detection/boxes.h"
#include "ops/detection/families.h"

namespace foothill::ops {
namespace {

struct Deformation {
  Ints kernel;
  Ints strides;
  Ints paddings;
  Ints dilations;
  Int64 groups;
  bool is_modulated;
};

// The pixels before and after each sample, along one axis of the image.
struct Neighbours {
  Val place;
  int64_t pixels;

  Val pixel(int side) const { return floor(place) + side; }
  Val index(int side) const { return clamp(pixel(side).to(kInt64), 0, pixels - 1); }
  Val is_inside(int side) const { return (pixel(side) >= 0) * (pixel(side) < pixels); }
  Val weight(int side) const { return side == 0 ? 1 - (place - floor(place)) : place - floor(place); }
};

// Arrays are [batch, window's row, kernel's row, window's column, kernel's column, group, channel].
struct DeformedWindows {
  Neighbours rows;
  Neighbours columns;
  Val modulation;
  Shape image;  // [batch, row, column, 1, 1, group, channel]
  Shape shape;
  Shape side_by_side;

  Val pixels_of(const Val& x, int row, int column) const {
    return pick(x.reshape(image), {{1, rows.index(row)}, {2, columns.index(column)}});
  }
  Val if_inside(const Val& value, int row, int column) const {
    return select(rows.is_inside(row) * columns.is_inside(column), value, 0);
  }
  // Of the four pixels around each sample. Those outside the image count as 0.
  Val weighted_sum(const Val& x, const std::function<Val(int row, int column)>& weight) const {
    const auto term = [&](int row, int column) {
      return if_inside(pixels_of(x, row, column).widened() * weight(row, column), row, column);
    };
    return term(0, 0) + term(1, 0) + term(0, 1) + term(1, 1);
  }
  Val sampled(const Val& x) const {
    return weighted_sum(x, [&](int row, int column) { return rows.weight(row) * columns.weight(column); });
  }
};

DeformedWindows deformed_windows(const In& x, const In& offsets, const Deformation& how) {
  require_rank(x, 4);
  require_not_empty(x);
  require_same_type(offsets, x);
  require_length(how.kernel, {2});
  for (const Ints& option : {how.strides, how.paddings, how.dilations}) require_length(option, {4});
  for (const Ints& option : {how.strides, how.dilations}) {
    if (option[0] != 1 || option[3] != 1)
      refuse("{} is {}, but it must be 1 for the batch and the channels", option.name, to_text(option.values));
  }
  require_divisor(how.groups, "the number of channels", x.size(3));
  const auto bounded = [](Int64 option, int64_t least) { return require_between(option, least, INT32_MAX); };
  const auto windows_along = [&](size_t axis) {
    const int64_t padded =
        x.shape()[1 + axis] + bounded(how.paddings[2 * axis], 0) + bounded(how.paddings[2 * axis + 1], 0);
    const int64_t reach = (bounded(how.kernel[axis], 1) - 1) * bounded(how.dilations[1 + axis], 1) + 1;
    if (reach > padded)
      refuse("the kernel reaches over {} pixels, but {} has {} with its padding", reach, x.name(), padded);
    return (padded - reach) / bounded(how.strides[1 + axis], 1) + 1;
  };
  const Shape area{x.size(0), windows_along(0), windows_along(1)};
  // For each window: the offsets along x, those along y, and the factors.
  const Shape of_window{how.is_modulated ? 3 : 2, how.groups, how.kernel[0], how.kernel[1]};
  require_shape(offsets, joined(area, Shape{count_of(of_window)}));
  const Val planes = offsets.reshape(joined(area, of_window)).widened();
  const auto plane = [&](int64_t which) { return planes.at(3, which).permute({0, 1, 4, 2, 5, 3}).unsqueeze(-1); };
  const auto neighbours_along = [&](size_t axis) {
    const Val usual = trailed(positions(area[1 + axis]), 6 - 2 * axis) * how.strides[1 + axis].value +
                      trailed(positions(how.kernel[axis]), 5 - 2 * axis) * how.dilations[1 + axis].value -
                      how.paddings[2 * axis].value;
    return Neighbours{in_memory(usual.to(kFloat) + plane(axis == 0 ? 1 : 0)), x.shape()[1 + axis]};
  };
  const Shape channels{how.groups, x.size(3) / how.groups};
  return {neighbours_along(0),
          neighbours_along(1),
          how.is_modulated ? plane(2) : constant(1, kFloat),
          joined(Dims(x.shape()).first(3), Shape{1, 1}, channels),
          joined(Shape{area[0], area[1], how.kernel[0], area[2], how.kernel[1]}, channels),
          {area[0], product(area[1], how.kernel[0]), product(area[2], how.kernel[1]), x.size(3)}};
}

void deformable_offsets(In x, In offsets, Ints kernel, Ints strides, Ints paddings, Ints dilations, Int64 groups,
                        Text /*format*/, bool is_modulated, Out out) {
  const DeformedWindows windows =
      deformed_windows(x, offsets, {kernel, strides, paddings, dilations, groups, is_modulated});
  out = (windows.sampled(x) * windows.modulation).to(x.type()).reshape(windows.side_by_side);
}

void deformable_offsets_backward(In grad, In x, In offsets, Ints kernel, Ints strides, Ints paddings, Ints dilations,
                                 Int64 groups, Text /*format*/, bool is_modulated, Out x_grad, Out offsets_grad) {
  const DeformedWindows windows =
      deformed_windows(x, offsets, {kernel, strides, paddings, dilations, groups, is_modulated});
  require_shape(grad, windows.side_by_side);
  const Neighbours& rows = windows.rows;
  const Neighbours& columns = windows.columns;
  const Val g = grad.reshape(windows.shape).widened();
  const Val modulated = g * windows.modulation;

  const Val sums = zeros(x.shape(), kFloat);
  for (const int row : {0, 1}) {
    for (const int column : {0, 1}) {
      accumulate(windows.pixels_of(sums, row, column),
                 windows.if_inside(modulated * rows.weight(row) * columns.weight(column), row, column));
    }
  }
  x_grad = sums.to(x.type());

  std::vector<Val> planes{
      modulated * windows.weighted_sum(x, [&](int row, int column) { return (2 * column - 1) * rows.weight(row); }),
      modulated * windows.weighted_sum(x, [&](int row, int column) { return (2 * row - 1) * columns.weight(column); })};
  if (is_modulated) planes.push_back(g * windows.sampled(x));
  for (Val& plane : planes) plane = sum(plane, {6}).squeeze({6}).permute({0, 1, 3, 5, 2, 4});
  offsets_grad = stacked_as(x.type(), std::move(planes), 3).reshape(offsets.shape());
}

}  // namespace

std::vector<Operator> deformable_convolutions() {
  const Parameter dilations = attribute("dilations", "[1 1 1 1]");
  const Parameter groups = attribute("deformable_groups", "1");
  const Parameter format = attribute("data_format", "NHWC", "NHWC");
  const Parameter modulated = attribute("modulated", "true");
  // clang-format off
  return legacy_only({
      {.name = "DeformableOffsets", .parameters = {"x", "offsets", "ksize", "strides", "pads", dilations, groups, format, modulated, "y"},
       .body = composite("y = the windows of x side by side, with each element sampled at its offset and scaled by its factor", deformable_offsets),
       .computes = kFloat16And32, .accepts = {tested({kFloat})},
       .note = "The channels of `offsets` are the offsets along x, those along y, and with `modulated` the factors, each by group, row and column."},
      {.name = "DeformableOffsetsGrad",
       .parameters = {"grad", "x", "offsets", "ksize", "strides", "pads", dilations, groups, format, modulated, "grad_x", "grad_offsets"},
       .body = composite("the gradients of DeformableOffsets", deformable_offsets_backward),
       .computes = kFloat16And32, .accepts = {tested({kFloat})}},
  });
  // clang-format on
}

}  // namespace foothill::ops

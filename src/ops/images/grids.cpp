// Sampling an image at coordinates from -1 to 1. A grid has the coordinate of the image's last axis first.
#include "ops/composite/composite.h"
#include "ops/images/families.h"
#include "ops/images/filters.h"
#include "ops/images/windows.h"

namespace foothill::ops {
namespace {

enum Interpolation : uint8_t { kBilinear, kRounded, kBicubic };
enum Outside : uint8_t { kZeros, kBorder, kMirror };

struct Sampling {
  int64_t interpolation;
  int64_t outside;
  bool aligns_corners;
};

// A position along an axis, and how fast it moves with the one that it came from.
struct Coordinate {
  Val place;
  Val slope;
};

Coordinate brought_inside(const Val& place, int64_t size, Sampling how) {
  Coordinate at{place, place.number(1)};
  if (how.outside == kZeros) return at;
  if (const int64_t span = how.aligns_corners ? size - 1 : size; how.outside == kMirror && span > 0) {
    const double edge = how.aligns_corners ? 0 : -0.5;
    const Val distance = abs(place - edge);
    const Val is_flipped = fmod(floor(distance / span), 2);
    at = {select(is_flipped, span - fmod(distance, span), fmod(distance, span)) + edge,
          select(not_equal(place < edge, is_flipped), -1, 1)};
  }
  return {clamp(at.place, 0, size - 1), at.slope * (at.place > 0) * (at.place < size - 1)};
}

// Arrays are [batch, 1, point, taps of the first axis, ...], and have taps along their own axis alone.
struct AxisTaps {
  Val index;
  Val weight;
  Val slope;  // of the weight, by the grid's coordinate
};

AxisTaps axis_taps(const Val& coordinate, int64_t size, size_t later_axes, Sampling how) {
  const DType type = coordinate.type();
  const Val half = argument(static_cast<double>(how.aligns_corners ? size - 1 : size) / 2, type);
  const Val source = how.aligns_corners ? (coordinate + 1) * half : (coordinate + 1) * half - 0.5;
  const auto neighbours = [&](int64_t count) { return trailed(positions(count), 1 + later_axes).to(type); };
  const auto taps = [&](const Val& place, const Val& weight, const Val& slope) {
    const Val counts = (place >= 0) * (place < size);
    return AxisTaps{in_memory(clamp(place.to(kInt64), 0, size - 1)), in_memory(select(counts, weight, 0)),
                    in_memory(select(counts, slope * half, 0))};
  };
  if (how.interpolation == kBicubic) {
    const Val place = floor(source) + (neighbours(4) - 1);
    const Val slope = cubic_slope(abs(source - place), -0.75);
    return taps(brought_inside(place, size, how).place, cubic_weight(abs(source - place), -0.75),
                select(source < place, -slope, slope));
  }
  const Coordinate at = brought_inside(source, size, how);
  if (how.interpolation == kRounded) return taps(round(at.place), source.number(1), source.number(0));
  const Val place = floor(at.place) + neighbours(2);
  return taps(place, 1 - abs(at.place - place), (2 * neighbours(2) - 1) * at.slope);
}

struct Samples {
  std::vector<AxisTaps> axes;
  Shape shape;  // of the result
  int64_t points;

  // [batch, channel, point, taps...], of an image.
  Val taps_in(const Val& image) const {
    std::vector<Index> indices;
    indices.reserve(axes.size());
    for (const AxisTaps& axis : axes) indices.push_back({static_cast<int>(3 + indices.size()), axis.index});
    return pick(image.unsqueeze(2), indices);
  }
  // Times every weight, or for one axis its slope.
  Val weighted(Val x, std::optional<size_t> derived = {}) const {
    for (size_t d = 0; d < axes.size(); ++d) x = x * (d == derived ? axes[d].slope : axes[d].weight).to(x.type());
    return x;
  }
  Axes tap_axes() const { return axes_between(3, 3 + axes.size()); }
};

Samples samples_of(const In& input, const In& grid, size_t axes, Int64 interpolation, Int64 outside, bool aligns) {
  const Sampling how{require_between(interpolation, kBilinear, axes == 2 ? kBicubic : kRounded),
                     require_between(outside, kZeros, kMirror), aligns};
  for (const In& x : {input, grid}) require_rank(x, axes + 2);
  require_channels_first(input);
  require_same_type(grid, input);
  const Dims area = Dims(grid.shape()).subspan(1, axes);
  require_shape(grid, joined(Shape{input.size(0)}, area, Shape{std::ssize(area)}));
  Samples samples{{}, joined(Dims(input.shape()).first(2), area), count_of(area)};
  for (size_t d = 0; d < axes; ++d) {
    const Val coordinate = grid.at(-1, static_cast<int64_t>(axes - 1 - d)).reshape({input.size(0), 1, samples.points});
    const int64_t size = require_between("a size of the image in input", input.shape()[2 + d], 1, INT32_MAX);
    samples.axes.push_back(axis_taps(trailed(coordinate.widened(), 3 + axes), size, axes - 1 - d, how));
  }
  return samples;
}

template <size_t kAxes>
void grid_sampler(In input, In grid, Int64 interpolation, Int64 outside, bool aligns, Out out) {
  const Samples samples = samples_of(input, grid, kAxes, interpolation, outside, aligns);
  out = sum(samples.weighted(samples.taps_in(input).widened()), samples.tap_axes())
            .reshape(samples.shape)
            .to(input.type());
}

void store_sampling_gradients(const Samples& samples, const In& grad, const In& input, const Out* input_grad,
                              const Out* grid_grad) {
  require_shape(grad, samples.shape);
  require_same_type(grad, input);
  const size_t axes = samples.axes.size();
  const Val g = trailed(grad.reshape({input.size(0), input.size(1), samples.points}).widened(), 3 + axes);
  if (input_grad != nullptr) {
    const Val sums = zeros(input.shape(), g.type());
    accumulate(samples.taps_in(sums), samples.weighted(g));
    *input_grad = sums.to(input.type());
  }
  if (grid_grad == nullptr) return;
  const Shape points = joined(Shape{input.size(0)}, Dims(samples.shape).last(axes), Shape{1});
  std::vector<Val> coordinates;
  for (size_t d = axes; d-- > 0;) {
    // The taps on the two sides of a point nearly cancel, so FLOAT would leave few digits.
    const Val terms = samples.weighted(g.to(kDouble) * samples.taps_in(input).to(kDouble), d).move_axis(1, 2);
    coordinates.push_back(sum(terms, axes_between(2, 3 + axes)).reshape(points).to(input.type()));
  }
  *grid_grad = concatenate(std::move(coordinates), -1);
}

template <size_t kAxes>
void grid_sampler_backward(In grad, In input, In grid, Int64 interpolation, Int64 outside, bool aligns, OutputMask mask,
                           OptionalOut input_grad, OptionalOut grid_grad) {
  store_sampling_gradients(samples_of(input, grid, kAxes, interpolation, outside, aligns), grad, input,
                           mask.wanted(0, 2, input_grad), mask.wanted(1, 2, grid_grad));
}

void affine_grid(In theta, Ints size, bool aligns, Out out) {
  require_length(size, {4, 5});
  const int64_t axes = std::ssize(size.values) - 2;
  require_shape(theta, {size[0], axes, axes + 1});
  const Val matrix = theta.widened().reshape(joined(Shape{size[0]}, Shape(axes, 1), Shape{axes, axes + 1}));
  Val grid = matrix.at(-1, axes);
  for (int64_t d = 0; d < axes; ++d) {
    const int64_t count = require_between(size[axes + 1 - d], 1, INT32_MAX);
    const Val place = (2 * positions(count) + 1 - count).to(matrix.type()) / (aligns && count > 1 ? count - 1 : count);
    grid = grid + matrix.at(-1, d) * trailed(place, d + 2);
  }
  out = grid.to(theta.type());
}

}  // namespace

std::vector<Operator> grids() {
  const std::vector<Parameter> forward{"input", "grid", "interpolationMode", "paddingMode", "alignCorners", "out"};
  const std::vector<Parameter> backward{"gradOutput",   "input",      "grid",      "interpolationMode", "paddingMode",
                                        "alignCorners", "outputMask", "inputGrad", "gridGrad"};
  constexpr const char* kSampled = "out = input, at the coordinates in grid";
  constexpr const char* kGradients = "inputGrad, gridGrad = the gradients of that sampling";
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "GridSampler2D", .parameters = forward, .body = composite(kSampled, grid_sampler<2>), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), documented(kFloat16And32 | kDouble)},
       .note = "`interpolationMode` from 0 is bilinear, nearest and bicubic. `paddingMode` from 0 is zeros, border and reflection."},
      {.name = "GridSampler3D", .parameters = forward, .body = composite(kSampled, grid_sampler<3>), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), documented(kFloat16And32 | kDouble)},
       .note = "The modes are those of GridSampler2D, without bicubic."},
      {.name = "GridSampler2DBackward", .parameters = backward, .body = composite(kGradients, grid_sampler_backward<2>),
       .computes = kFloatsAndDouble, .accepts = {tested(kFloat16And32), like("GridSampler2D")}},
      {.name = "GridSampler3DBackward", .parameters = backward, .body = composite(kGradients, grid_sampler_backward<3>),
       .computes = kFloatsAndDouble, .accepts = {tested(kFloat16And32), like("GridSampler3D")}},
      {.name = "AffineGrid", .parameters = {"theta", "size", "alignCorners", "out"},
       .body = composite("out = theta @ (x, y, 1), for each point of an image of that size", affine_grid), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), documented(kFloat16And32)}},
  });
  // clang-format on
}

}  // namespace foothill::ops

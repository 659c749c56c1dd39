// Changing the size of images, with the coordinates of PyTorch.
#include <cmath>

#include "ops/composite/composite.h"
#include "ops/images/families.h"
#include "ops/images/filters.h"
#include "ops/images/taps.h"
#include "ops/images/windows.h"

namespace foothill::ops {
namespace {

enum class Filter : uint8_t { kNearest, kNearestCentre, kLinear, kCubic, kSmoothLinear, kSmoothCubic };

// Along one axis.
struct Zoom {
  int64_t from;
  int64_t to;
  bool aligns_corners;
  double given;  // to / from, or at most 0 to take that from the sizes
  DType type;    // of coordinates

  double step() const {
    if (aligns_corners) return to > 1 ? static_cast<double>(from - 1) / static_cast<double>(to - 1) : 0;
    return given > 0 ? 1 / given : static_cast<double>(from) / static_cast<double>(to);
  }
  Val coordinates(double shift) const {
    return (positions(to).to(type).unsqueeze(-1) + shift) * argument(step(), type);
  }
  Val inside(const Val& place) const { return clamp(place.to(kInt64), 0, from - 1); }
};

// The filter widens as the image shrinks, so that every element counts.
Taps smoothing_taps(const Zoom& zoom, bool cubic) {
  const double stretch = std::max(zoom.step(), 1.0);
  const double reach = (cubic ? 2 : 1) * stretch;
  const Val centre = zoom.coordinates(0.5);
  const auto count = static_cast<int64_t>(std::min(2 * std::ceil(reach) + 1, static_cast<double>(zoom.from)));
  const Val place = max(trunc(centre - argument(reach, zoom.type) + 0.5), 0) + positions(count).to(zoom.type);
  const Val distance = abs((place - centre + 0.5) * argument(1 / stretch, zoom.type));
  const Val weight =
      stored_copy(select(place < zoom.from, cubic ? cubic_weight(distance, -0.5) : max(1 - distance, 0), 0));
  const Val whole = sum(weight, {-1});
  return {zoom.inside(place), select(whole, weight / whole, 0)};
}

Taps taps_of(const Zoom& zoom, Filter filter) {
  using enum Filter;
  if (filter <= kNearestCentre) return {zoom.inside(floor(zoom.coordinates(filter == kNearest ? 0 : 0.5)))};
  if (filter >= kSmoothLinear) return smoothing_taps(zoom, filter == kSmoothCubic);
  if (filter == kLinear && zoom.from == zoom.to) return {positions(zoom.to).unsqueeze(-1)};
  const Val source = zoom.aligns_corners ? zoom.coordinates(0) : zoom.coordinates(0.5) - 0.5;
  const Val centre = filter == kLinear ? max(source, 0) : source;
  const Val place = floor(centre) + (filter == kLinear ? positions(2) : positions(4) - 1).to(zoom.type);
  const Val distance = abs(place - centre);
  return {zoom.inside(place), filter == kLinear ? 1 - distance : cubic_weight(distance, -0.75)};
}

double zoom_given(const ScalarIn& scale) {
  const double given = scale.inspect().real();
  if (!std::isfinite(given)) refuse("{} is {}, but it must be finite", scale.name(), given);
  return given;
}

std::vector<Taps> taps_for(const In& image, const Ints& size, Filter filter, bool aligns,
                           std::span<const double> given) {
  require_rank(image, given.size() + 2);
  require_channels_first(image);
  require_length(size, {given.size()});
  std::vector<Taps> taps;
  for (size_t d = 0; d < given.size(); ++d) {
    const int64_t from = require_between("a size of the image", image.shape()[2 + d], 1, INT32_MAX);
    taps.push_back(
        taps_of({from, for_axis(size, d, 1), aligns, given[d], image.type() == kDouble ? kDouble : kFloat}, filter));
  }
  return taps;
}

void store_zoomed(const In& self, const Ints& size, Filter filter, bool aligns, std::span<const double> given,
                  const Out& out) {
  out = resampled(self, taps_for(self, size, filter, aligns, given)).to(self.type());
}

void store_zoom_gradient(const In& grad, const Ints& size, const Ints& input_size, Filter filter, bool aligns,
                         std::span<const double> given, const Out& input_grad) {
  const Out out = input_grad.in_shape(shape_of(input_size.values));
  const std::vector<Taps> taps = taps_for(out, size, filter, aligns, given);
  require_shape(grad, joined(Dims(out.shape()).first(2), size.values));
  out = resampled_back(grad, taps, out.shape()).to(grad.type());
}

// There is a scale for each axis of the image.
template <Filter kFilter, class... Scales>
struct Upsample {
  static void forward(In self, Ints size, bool aligns, Scales... scales, Out out) {
    store_zoomed(self, size, kFilter, aligns, std::array{zoom_given(scales)...}, out);
  }
  static void backward(In grad, Ints size, Ints input_size, bool aligns, Scales... scales, Out out) {
    store_zoom_gradient(grad, size, input_size, kFilter, aligns, std::array{zoom_given(scales)...}, out);
  }
  static void nearest(In self, Ints size, Scales... scales, Out out) { forward(self, size, false, scales..., out); }
  static void nearest_backward(In grad, Ints size, Ints input_size, Scales... scales, Out out) {
    backward(grad, size, input_size, false, scales..., out);
  }
};

void upsample_nearest1d(In self, Ints size, Out out) {
  store_zoomed(self, size, Filter::kNearest, false, std::array{0.0}, out);
}

void upsample_nearest2d(In self, Ints output_size, Out out) {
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

// The parameters that the function has besides these are its scales.
Operator zoom(const char* name, Body body, std::vector<Parameter> parameters, const char* out, TypeSet types,
              std::vector<CardRule> accepts) {
  const size_t axes = body.signature.size() - parameters.size() - 1;
  const std::array scales{"scalesD", "scalesH", "scalesW"};
  parameters.insert(parameters.end(), scales.end() - axes, scales.end());
  parameters.emplace_back(out);
  return {.name = name,
          .parameters = std::move(parameters),
          .body = std::move(body),
          .computes = types,
          .accepts = std::move(accepts),
          .note = "A scale that is not above 0 is taken from the sizes."};
}

}  // namespace

std::vector<Operator> upsampling() {
  using enum Filter;
  using D = Double;
  constexpr const char* kGradient = "gradInput = the gradient of that resampling";
  const auto nearest = [](const char* name, auto* function, std::vector<CardRule> accepts) {
    return zoom(name, composite("out = the nearest element of self", function), {"self", "outputSize"}, "out",
                kFloatsAndDouble | kUInt8, std::move(accepts));
  };
  const auto nearest_back = [](const char* name, auto* function, std::vector<CardRule> accepts) {
    return zoom(name, composite(kGradient, function), {"gradOutput", "outputSize", "inputSize"}, "gradInput",
                kFloatsAndDouble, std::move(accepts));
  };
  const auto blend = [](const char* name, auto* function, std::vector<CardRule> accepts) {
    return zoom(name, composite("out = self, interpolated", function), {"self", "outputSize", "alignCorners"}, "out",
                kFloatsAndDouble, std::move(accepts));
  };
  const auto blend_back = [](const char* name, auto* function, std::vector<CardRule> accepts) {
    return zoom(name, composite(kGradient, function), {"gradOutput", "outputSize", "inputSize", "alignCorners"},
                "gradInput", kFloatsAndDouble, std::move(accepts));
  };
  // clang-format off
  return with_guesses({
      {.name = "UpsampleNearest2d", .header = "upsample_nearest_2d", .parameters = {"self", "outputSize", "out"},
       .body = composite("out[i] = self[i * size of self / size of out], along both axes of the image", upsample_nearest2d),
       .computes = kFloatsAndDouble | kUInt8, .accepts = {manual()},
       .note = "The shape is [N, C, H, W], or [N, H, W, C] in the format NHWC.", .guessed = "the source index rounds down"},
  }, {
      {.name = "UpsampleNearest1d", .parameters = {"self", "outputSize", "out"},
       .body = composite("out = the nearest element of self", upsample_nearest1d), .computes = kFloatsAndDouble | kUInt8,
       .accepts = {like("UpsampleNearest1dV2")}},
      nearest("UpsampleNearest1dV2", Upsample<kNearest, Float>::nearest,
              {tested(kFloat16And32 | kDouble | kUInt8), documented(kFloatsAndDouble)}),
      nearest("UpsampleNearest2dV2", Upsample<kNearest, Float, Float>::nearest,
              {tested(kFloat16And32), documented(kFloatsAndDouble)}),
      nearest("UpsampleNearest3d", Upsample<kNearest, D, D, D>::nearest,
              {tested(kFloat16And32), documented(kFloatsAndDouble)}),
      nearest("UpsampleNearestExact1d", Upsample<kNearestCentre, D>::nearest, {tested(kFloats)}),
      nearest("UpsampleNearestExact2d", Upsample<kNearestCentre, D, D>::nearest, {tested(kFloats)}),
      nearest("UpsampleNearestExact3d", Upsample<kNearestCentre, D, D, D>::nearest, {tested(kFloats)}),
      nearest_back("UpsampleNearest1dBackward", Upsample<kNearest, D>::nearest_backward,
                   {tested({kFloat}), like("UpsampleNearest1dV2")}),
      nearest_back("UpsampleNearest2dBackward", Upsample<kNearest, D, D>::nearest_backward,
                   {tested(kFloat16And32), like("UpsampleNearest2dV2")}),
      nearest_back("UpsampleNearest3dBackward", Upsample<kNearest, D, D, D>::nearest_backward,
                   {tested(kFloat16And32), like("UpsampleNearest3d")}),
      nearest_back("UpsampleNearestExact1dBackward", Upsample<kNearestCentre, D>::nearest_backward,
                   {tested(kFloats), like("UpsampleNearestExact1d")}),
      nearest_back("UpsampleNearestExact2dBackward", Upsample<kNearestCentre, D, D>::nearest_backward,
                   {tested(kFloats), like("UpsampleNearestExact2d")}),
      nearest_back("UpsampleNearestExact3dBackward", Upsample<kNearestCentre, D, D, D>::nearest_backward,
                   {tested(kFloats), like("UpsampleNearestExact3d")}),
      blend("UpsampleLinear1d", Upsample<kLinear, D>::forward, {tested(kFloat16And32), documented(kFloatsAndDouble)}),
      blend("UpsampleBilinear2d", Upsample<kLinear, D, D>::forward, {tested(kFloat16And32), documented(kFloats)}),
      blend("UpsampleTrilinear3d", Upsample<kLinear, D, D, D>::forward,
            {tested(kFloat16And32), documented(kFloatsAndDouble)}),
      blend("UpsampleBicubic2d", Upsample<kCubic, D, D>::forward, {documented(kFloatsAndDouble)}),
      blend("UpsampleBilinear2dAA", Upsample<kSmoothLinear, D, D>::forward, {tested(kFloats)}),
      blend("UpsampleBicubic2dAA", Upsample<kSmoothCubic, D, D>::forward, {tested(kFloats)}),
      blend_back("UpsampleLinear1dBackward", Upsample<kLinear, D>::backward,
                 {tested(kFloat16And32), like("UpsampleLinear1d")}),
      blend_back("UpsampleBilinear2dBackward", Upsample<kLinear, D, D>::backward, {like("UpsampleBilinear2d")}),
      blend_back("UpsampleBilinear2dBackwardV2", Upsample<kLinear, D, D>::backward,
                 {tested(kFloat16And32), like("UpsampleBilinear2d")}),
      blend_back("UpsampleTrilinear3dBackward", Upsample<kLinear, D, D, D>::backward,
                 {tested(kFloat16And32), like("UpsampleTrilinear3d")}),
      blend_back("UpsampleBicubic2dBackward", Upsample<kCubic, D, D>::backward, {like("UpsampleBicubic2d")}),
      blend_back("UpsampleBilinear2dAABackward", Upsample<kSmoothLinear, D, D>::backward,
                 {tested(kFloats), like("UpsampleBilinear2dAA")}),
      blend_back("UpsampleBicubic2dAAGrad", Upsample<kSmoothCubic, D, D>::backward,
                 {tested(kFloats), like("UpsampleBicubic2dAA")}),
  });
  // clang-format on
}

}  // namespace foothill::ops

// Position-sensitive pooling: each bin of a region is the mean of a rectangle in a channel of its own.
//
// The rectangles' sizes are data. So their sums come from the four corners in a table of running sums, in DOUBLE.
#include "ops/detection/boxes.h"
#include "ops/detection/families.h"

namespace foothill::ops {
namespace {

// Arrays are [region, output channel, bin's row, bin's column, 1, 1].
struct Rectangles {
  Val image;
  Box box;   // as INT64, without the high ends
  Val area;  // as DOUBLE
  Shape table;
  Shape pooled;

  // Calls `visit` with the entries of the table at each corner, and the sign that they count with.
  void for_each_corner(const Val& sums, const std::function<void(const Val&, int)>& visit) const {
    const auto at = [&](const Val& x, const Val& y) { return pick(sums.reshape(table), {{0, image}, {4, y}, {5, x}}); };
    visit(at(box[0].high, box[1].high), 1);
    visit(at(box[0].low, box[1].high), -1);
    visit(at(box[0].high, box[1].low), -1);
    visit(at(box[0].low, box[1].low), 1);
  }
};

Rectangles rectangles_of(const In& rois, const In& features, const Float& scale, Int64 bins, Int64 channels) {
  require_rank(features, 4);
  require_rank(rois, 3);
  require_shape(rois, rois.shape_with(1, 5));
  require_between(bins, 1, INT32_MAX);
  require_shape(features, features.shape_with(1, product(bins * bins, require_between(channels, 1))));
  const int64_t count = product(rois.size(0), rois.size(2));
  const Val numbers = transposed(rois).reshape({count, 5}).widened();
  const Box region = box_of_corners(trailed(round(numbers.slice(1, 1, 4)), 7), 1);
  const auto bins_along = [&](const Span& span, size_t axis, int64_t pixels) {
    const Val start = span.low * scale.to(kFloat);
    const Val length = max((span.high + 1) * scale.to(kFloat) - start, 0.1) / bins.value;
    const Val bin = trailed(positions(bins), 6 - axis).to(kFloat);
    const auto inside = [&](const Val& edge) { return in_memory(clamp(edge.to(kInt64), 0, pixels)); };
    return Span{inside(floor(bin * length + start)), inside(((bin + 1) * length + start).apply(Primitive::kCeil))};
  };
  const Box box{bins_along(region[0], 3, features.size(3)), bins_along(region[1], 2, features.size(2))};
  // An empty bin reads nothing, so its image need not exist.
  const Val area = area_of(box);
  return {select(area, trailed(numbers.at(1, 0), 6).to(kInt64), 0),
          box,
          area.to(kDouble),
          {features.size(0), channels, bins, bins, features.size(2) + 1, features.size(3) + 1},
          {count, channels, bins, bins}};
}

Val running_sums(const Val& x) { return scan(Primitive::kAdd, scan(Primitive::kAdd, x, -1), -2); }

void ps_roi_pooling(In features, In rois, Float scale, Int64 channels, Int64 bins, Out out) {
  const Rectangles rectangles = rectangles_of(rois, features, scale, bins, channels);
  const std::array<Padding, 2> margins{{{1, 0}, {1, 0}}};
  const Val table = in_memory(pad(running_sums(features.to(kDouble)), margins, zero(kDouble)));
  Val sums = zero(kDouble);
  rectangles.for_each_corner(table, [&](const Val& corner, int sign) { sums = sums + sign * corner; });
  out = select(rectangles.area, sums / rectangles.area, 0).reshape(rectangles.pooled).to(features.type());
}

void ps_roi_pooling_backward(In grad, In rois, Float scale, Int64 channels, Int64 bins, Ints size, Out out) {
  const Rectangles rectangles = rectangles_of(rois, out, scale, bins, channels);
  require_length(size, {2});
  require_shape(out, {out.size(0), out.size(1), size[0], size[1]});
  require_shape(grad, rectangles.pooled);
  const Val share = select(rectangles.area, trailed(grad, 6).to(kDouble) / rectangles.area, 0);
  const Val steps = zeros({out.size(0), out.size(1), size[0] + 1, size[1] + 1}, kDouble);
  rectangles.for_each_corner(steps, [&](const Val& corner, int sign) { accumulate(corner, sign * share); });
  out = running_sums(steps.slice(2, 0, size[0]).slice(3, 0, size[1])).to(grad.type());
}

}  // namespace

std::vector<Operator> position_sensitive_pools() {
  // clang-format off
  return legacy_only({
      {.name = "PSROIPoolingV2", .parameters = {"x", "rois", "spatial_scale", "output_dim", "group_size", "y"},
       .body = composite("y[r, c, i, j] = the mean over bin (i, j) of region r, in channel (c * group_size + i) * group_size + j", ps_roi_pooling),
       .computes = kFloat16And32, .accepts = {tested(kFloat16And32)},
       .note = "`rois` is [batch, 5, regions]: an image's number, x1, y1, x2 and y2. An empty bin gives 0. `x` must be finite."},
      {.name = "PSROIPoolingGradV2D", .parameters = {"x", "rois", "spatial_scale", "output_dim", "group_size", "input_size", "y"},
       .body = composite("y = the gradient of PSROIPoolingV2's features", ps_roi_pooling_backward),
       .computes = kFloat16And32, .accepts = {tested(kFloat16And32)}, .note = "`x` must be finite."},
  });
  // clang-format on
}

}  // namespace foothill::ops

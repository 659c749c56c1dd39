// Regions of a feature map, each cut into bins that give the mean of some bilinear samples.
#include "lower/values/kinds.h"
#include "ops/detection/boxes.h"
#include "ops/detection/families.h"
#include "ops/images/windows.h"

namespace foothill::ops {
namespace {

enum RegionEnds : uint8_t { kAsGiven = 0, kOnePixelMore = 1, kPixelCentres = 3 };

// The bins along one axis of the feature map. Arrays are [region, bin].
struct BinAxis {
  Val start;
  Val length;
  int64_t pixels;

  BinAxis part(int64_t first, int64_t count) const {
    return {start.slice(0, first, count), length.slice(0, first, count), pixels};
  }
  // What a sample at `place` takes from a pixel. One that is over a pixel outside takes nothing.
  Val weight(const Val& place, const Val& pixel) const {
    return select((place >= -1) * (place <= pixels), max(1 - abs(clamp(place, 0, pixels - 1) - pixel), 0), 0);
  }
};

struct Regions {
  Val image;
  BinAxis rows;
  BinAxis columns;
  int64_t samples;  // along each axis of a bin, or 0 for as many as it has pixels
  Shape features;
  Shape pooled;
};

Regions regions_of(const In& rois, const Shape& features, const Float& scale, Int64 height, Int64 width, Int64 samples,
                   Int64 ends) {
  require_box_rows(rois, 5);
  if (ends != kAsGiven && ends != kOnePixelMore && ends != kPixelCentres)
    refuse("{} is {}, but it must be 0, 1 or 3", ends.name, ends.value);
  const Box box = box_of_corners(rois.slice(1, 1, 4).unsqueeze(1), -1);
  const auto bins_along = [&](const Span& span, Int64 count, int64_t pixels) {
    const Val low = span.low * scale.to(kFloat);
    const Val size = (ends == kOnePixelMore ? span.high + 1 : span.high) * scale.to(kFloat) - low;
    const Val length = (ends == kPixelCentres ? size : max(size, 1)) / require_between(count, 1, INT32_MAX);
    return BinAxis{(ends == kPixelCentres ? low - 0.5 : low) + positions(count).to(kFloat) * length, length,
                   require_between("a size of the feature map", pixels, 1, INT32_MAX)};
  };
  return {rois.at(1, 0).to(kInt64),
          bins_along(box[1], height, features[2]),
          bins_along(box[0], width, features[3]),
          require_between(samples, 0, INT32_MAX),
          features,
          {rois.size(0), features[1], height, width}};
}

// With a fixed number of samples, a bin reads the pixels around each. Arrays are [region, channel, bin's row, bin's
// column, tap's row, tap's column].
class BinTaps {
 public:
  explicit BinTaps(const Regions& regions)
      : image_(trailed(regions.image, 6)),
        rows_(taps_along(regions.rows, regions.samples, 0)),
        columns_(taps_along(regions.columns, regions.samples, 1)) {}

  Val in(const Val& features) const {
    return pick(trailed(features, 6), {{0, image_}, {2, rows_.index}, {3, columns_.index}});
  }
  Val weighted(const Val& x) const {
    const Val weight = rows_.weight * columns_.weight;
    return select(weight, x * weight, 0);
  }

 private:
  struct Along {
    Val index;
    Val weight;
  };

  static Along taps_along(const BinAxis& bins, int64_t samples, size_t axis) {
    const Val taps = positions(2 * samples);
    const Val place = bins.start.unsqueeze(-1) + ((taps >> 1).to(kFloat) + 0.5) * bins.length.unsqueeze(-1) / samples;
    const Val pixel = floor(clamp(place, 0, bins.pixels - 1)) + (taps & 1).to(kFloat);
    Shape shape{place.size(0), 1, 1, 1, 1, 1};
    shape[2 + axis] = place.size(1);
    shape[4 + axis] = place.size(2);
    return {in_memory(min(pixel.to(kInt64), bins.pixels - 1)).reshape(shape),
            in_memory(bins.weight(place, pixel) / samples).reshape(shape)};
  }

  Val image_;
  Along rows_;
  Along columns_;
};

// If a region's size decides how many samples it has, no plan can list them. So each bin gets a weight for every pixel
// of the axis, as [region, bin, pixel], and pooling is two products.
Val weights_of_pixels(const BinAxis& bins) {
  // Samples are over half a pixel apart, so no more than these can be within one of a pixel.
  constexpr int64_t kNearSamples = 6;
  const Val start = trailed(bins.start, 4);
  const Val samples = trailed(bins.length, 4).apply(Primitive::kCeil);
  const Val step = trailed(bins.length, 4) / samples;
  const Val pixel = positions(bins.pixels).unsqueeze(1).to(kFloat);
  const Val sample = max(floor((pixel - 1 - start) / step - 0.5), 0) + positions(kNearSamples).to(kFloat);
  return sum(select(sample < samples, bins.weight(start + (sample + 0.5) * step, pixel) / samples, 0), {3})
      .squeeze({3});
}

// Some neighbouring regions.
struct RegionWeights {
  int64_t first;
  int64_t count;
  Val rows;     // [region and bin, image and row]
  Val columns;  // [region, bin, column]
};

// Few enough at a time that what lies between the two products takes little memory.
void for_each_group(const Regions& regions, const std::function<void(const RegionWeights&)>& visit) {
  constexpr int64_t kMostElements = 1 << 22;
  const int64_t all_rows = product(regions.features[0], regions.features[2]);
  const int64_t widest = std::max(all_rows, product(regions.features[1], regions.features[3]));
  const int64_t at_once = std::max<int64_t>(kMostElements / widest / regions.pooled[2], 1);
  const Val images = positions(regions.features[0]);
  for (int64_t first = 0; first < regions.pooled[0]; first += at_once) {
    const int64_t count = std::min(at_once, regions.pooled[0] - first);
    // A number that names no image is a fault.
    const Val image = trailed(take(images, 0, regions.image.slice(0, first, count)), 4);
    const Val rows =
        where(equal(image, images.unsqueeze(1)), weights_of_pixels(regions.rows.part(first, count)).unsqueeze(2), 0);
    visit({first, count, rows.reshape({count * regions.pooled[2], all_rows}),
           weights_of_pixels(regions.columns.part(first, count))});
  }
}

Val pooled_by_products(const Regions& regions, const Val& features) {
  const auto [channels, width] = std::pair(features.size(1), features.size(3));
  Val pooled = scratch(regions.pooled, kFloat);
  const Val matrix =
      in_memory(features.widened().move_axis(1, 2).reshape({features.size(0) * features.size(2), channels * width}));
  for_each_group(regions, [&](const RegionWeights& group) {
    const Val strips = matmul(group.rows, matrix, kFloat).reshape({group.count, regions.pooled[2] * channels, width});
    store(pooled.slice(0, group.first, group.count).move_axis(1, 2),
          matmul(strips, transposed(group.columns), kFloat).split(1, regions.pooled[2], channels));
  });
  return pooled;
}

Val spread_by_products(const Regions& regions, const Val& grad) {
  const Shape& shape = regions.features;
  const int64_t bins = regions.pooled[2];
  const Val sums = zeros({shape[0] * shape[2], shape[1] * shape[3]}, kFloat);
  for_each_group(regions, [&](const RegionWeights& group) {
    const Val part = grad.slice(0, group.first, group.count).widened().move_axis(1, 2);
    const Val strips = matmul(part.reshape({group.count, bins * shape[1], regions.pooled[3]}), group.columns, kFloat);
    store(sums, sums + matmul(transposed(group.rows), strips.reshape({group.count * bins, sums.size(1)}), kFloat));
  });
  return sums.reshape({shape[0], shape[2], shape[1], shape[3]}).move_axis(2, 1);
}

Val pooled_by_taps(const Regions& regions, const Val& features) {
  const BinTaps taps(regions);
  return sum(taps.weighted(taps.in(features).widened()), {4, 5}).squeeze({4, 5});
}

Val spread_by_taps(const Regions& regions, const Val& grad) {
  const BinTaps taps(regions);
  Val sums = zeros(regions.features, kFloat);
  accumulate(taps.in(sums), taps.weighted(trailed(grad.widened(), 6)));
  return sums;
}

void roi_align(In features, In rois, Float scale, Int64 height, Int64 width, Int64 samples, Int64 ends, Out out) {
  require_rank(features, 4);
  require_channels_first(features);
  const Regions regions = regions_of(rois, features.shape(), scale, height, width, samples, ends);
  if (out.expect(regions.pooled, features.type()).count() == 0) return;
  out = (regions.samples > 0 ? pooled_by_taps : pooled_by_products)(regions, features).to(features.type());
}

void roi_align_backward(In grad, In rois, Ints shape, Int64 width, Int64 height, Float scale, Int64 samples, Int64 ends,
                        Out out) {
  require_rank(grad, 4);
  require_channels_first(grad);
  require_length(shape, {4});
  require_shape(out, shape_of(shape.values));
  // The plug-in's ROIAlign module passes the height first.
  if (grad.size(2) == width && grad.size(3) == height) std::swap(height, width);
  const Regions regions = regions_of(rois, out.shape(), scale, height, width, samples, ends);
  require_shape(grad, regions.pooled);
  if (grad.count() == 0) return out = zero(grad.type()).broadcast(out.shape());
  out = (regions.samples > 0 ? spread_by_taps : spread_by_products)(regions, grad).to(grad.type());
}

}  // namespace

std::vector<Operator> roi_aligns() {
  constexpr const char* kGuessed =
      "with `roiEndMode` 0 and 1 a region is at least a pixel wide and high, and a sample that is "
      "over a pixel outside counts as 0, as in torchvision";
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "ROIAlign", .header = guessed("roi_align"),
       .parameters = {"features", "rois", "spatialScale", "pooledHeight", "pooledWidth", "sampleNum", "roiEndMode", "out"},
       .body = composite("out = the mean of bilinear samples in each bin of each region", roi_align),
       .computes = kFloats, .accepts = {tested({kFloat}), presumed({kFloat16})},
       .note = "A row of `rois` is an image's number, x1, y1, x2 and y2. `roiEndMode` 0 takes those as they are, 1 adds 1 to "
               "x2 and y2, and 3 moves the scaled region back by half a pixel. `sampleNum` 0 takes a sample for each "
               "pixel of a bin: that costs a product with the whole of `features`, which must then be finite.",
       .guessed = kGuessed},
      {.name = "ROIAlignBackward", .header = guessed("roi_align_backward"),
       .parameters = {"gradOutput", "rois", "inputShape", "pooledWidth", "pooledHeight", "spatialScale", "sampleNum", "roiEndMode", "gradInput"},
       .body = composite("gradInput = the gradient of ROIAlign's features", roi_align_backward),
       .computes = kFloats, .accepts = {tested({kFloat}), like("ROIAlign")},
       .note = "`pooledWidth` and `pooledHeight` may come in either order.", .guessed = kGuessed},
  });
  // clang-format on
}

}  // namespace foothill::ops

// Boxes as the changes that lead to them from anchors, and back.
#include <numbers>

#include "ops/detection/families.h"
#include "ops/detection/rotated_boxes.h"

namespace foothill::ops {
namespace {

Val coefficient_in(const Floats& list, size_t place, size_t length) {
  if (list.size() != length) refuse("{} has length {}, but its length must be {}", list.name, list.size(), length);
  return argument(list[place], kFloat);
}

void require_box_for_each(const In& anchors, const In& boxes) {
  require_box_rows(anchors, 4);
  require_same_shape(boxes, anchors);
  require_same_type(boxes, anchors);
}

// Corners name pixels, of which the last belongs to the box too.
Val pixels_in(const Span& span) { return span.size() + 1; }

void bounding_box_encode(In anchors, In boxes, const Floats& means, const Floats& deviations, Out out) {
  require_box_for_each(anchors, boxes);
  const Box from = box_of_corners(anchors, 1);
  const Box to = box_of_corners(boxes, 1);
  const auto shift = [&](size_t axis) { return (to[axis].centre() - from[axis].centre()) / pixels_in(from[axis]); };
  const auto growth = [&](size_t axis) { return log(pixels_in(to[axis]) / pixels_in(from[axis])); };
  std::vector<Val> deltas{shift(0), shift(1), growth(0), growth(1)};
  for (size_t k = 0; k < deltas.size(); ++k)
    deltas[k] = (deltas[k] - coefficient_in(means, k, 4)) / coefficient_in(deviations, k, 4);
  out = stacked_as(anchors.type(), std::move(deltas), 1);
}

void bounding_box_decode(In anchors, In deltas, const Floats& means, const Floats& deviations, Ints image,
                         Float least_ratio, Out out) {
  require_box_for_each(anchors, deltas);
  require_length(image, {2});
  const Box from = box_of_corners(anchors, 1);
  const Val most_growth = abs(log(least_ratio.to(kFloat)));
  const auto delta = [&](size_t k) {
    return deltas.at(1, static_cast<int64_t>(k)).widened() * coefficient_in(deviations, k, 4) +
           coefficient_in(means, k, 4);
  };
  const auto moved = [&](size_t axis) {
    const Val size = pixels_in(from[axis]);
    const Val grown = size * exp(clamp(delta(2 + axis), -most_growth, most_growth));
    const Span span = Span::around(from[axis].centre() + size * delta(axis), grown - 1);
    const int64_t last = require_between(image[1 - axis], 1) - 1;
    return Span{clamp(span.low, 0, last), clamp(span.high, 0, last)};
  };
  const Span x = moved(0);
  const Span y = moved(1);
  out = stacked_as(anchors.type(), {x.low, y.low, x.high, y.high}, 1);
}

void yolo_boxes_encode(In anchors, In boxes, In strides, Out out) {
  constexpr double kMargin = 1e-6;
  require_box_for_each(anchors, boxes);
  require_shape(strides, {anchors.size(0)});
  const Box from = box_of_corners(anchors, 1);
  const Box to = box_of_corners(boxes, 1);
  const auto place_in_cell = [&](size_t axis) {
    return clamp((to[axis].centre() - from[axis].centre()) / strides.to(kFloat) + 0.5, kMargin, 1 - kMargin);
  };
  const auto growth = [&](size_t axis) { return log(max(to[axis].size() / from[axis].size(), kMargin)); };
  out = stacked_as(anchors.type(), {place_in_cell(0), place_in_cell(1), growth(0), growth(1)}, 1);
}

void require_rotated_box_for_each(const In& anchors, const In& boxes) {
  require_rank(anchors, 3);
  require_shape(anchors, anchors.shape_with(1, 5));
  require_same_shape(boxes, anchors);
  require_same_type(boxes, anchors);
}

Val tangent_of(const In& boxes) { return radians_of(boxes.at(1, 4).widened()).apply(Primitive::kTan); }

void rotated_box_encode(In anchors, In boxes, const Floats& weights, Out out) {
  require_rotated_box_for_each(anchors, boxes);
  const Box from = box_of_corners(anchors, 1);
  const Box to = box_of_corners(boxes, 1);
  const auto shift = [&](size_t axis) { return (to[axis].centre() - from[axis].centre()) / from[axis].size(); };
  const auto growth = [&](size_t axis) { return log(to[axis].size() / from[axis].size()); };
  std::vector<Val> deltas{shift(0), shift(1), growth(0), growth(1), tangent_of(boxes) - tangent_of(anchors)};
  for (size_t k = 0; k < deltas.size(); ++k) deltas[k] = deltas[k] * coefficient_in(weights, k, 5);
  out = stacked_as(anchors.type(), std::move(deltas), 1);
}

void rotated_box_decode(In anchors, In deltas, const Floats& weights, Out out) {
  require_rotated_box_for_each(anchors, deltas);
  const Box from = box_of_corners(anchors, 1);
  const auto delta = [&](size_t k) {
    return deltas.at(1, static_cast<int64_t>(k)).widened() / coefficient_in(weights, k, 5);
  };
  const auto moved = [&](size_t axis) {
    const Val size = from[axis].size();
    return Span::around(from[axis].centre() + size * delta(axis), size * exp(delta(2 + axis)));
  };
  const Span x = moved(0);
  const Span y = moved(1);
  const Val degrees = (tangent_of(anchors) + delta(4)).apply(Primitive::kAtan) * (180 / std::numbers::pi);
  out = stacked_as(anchors.type(), {x.low, y.low, x.high, y.high, degrees}, 1);
}

}  // namespace

std::vector<Operator> box_coders() {
  const Parameter means = attribute("means", "[0 0 0 0]");
  const Parameter deviations = attribute("stds", "[1 1 1 1]");
  const Parameter weights = attribute("weight", "[1 1 1 1 1]");
  constexpr const char* kPixels = "A row is x1, y1, x2 and y2, and a box is x2 - x1 + 1 wide.";
  constexpr const char* kTurned = "Boxes are [batch, 5, boxes]: x1, y1, x2, y2 and an angle in degrees.";
  constexpr const char* kWeights = "what a `weight` other than 1 does";
  // clang-format off
  return legacy_only({
      {.name = "BoundingBoxEncode", .parameters = {"anchor_box", "ground_truth_box", means, deviations, "deltas"},
       .body = composite("deltas = ((the centre's shift / the anchor's size, log(size / the anchor's size)) - means) / stds", bounding_box_encode),
       .computes = kFloat16And32, .accepts = {tested(kFloat16And32)}, .note = kPixels},
      {.name = "BoundingBoxDecode", .parameters = {"rois", "deltas", means, deviations, "max_shape", "wh_ratio_clip", "bboxes"},
       .body = composite("bboxes = the inverse of BoundingBoxEncode, kept inside an image of max_shape", bounding_box_decode),
       .computes = kFloat16And32, .accepts = {tested(kFloat16And32), documented(kFloat16And32)},
       .note = "A size changes by no more than the factor `wh_ratio_clip` or its inverse."},
      {.name = "YoloBoxesEncode", .parameters = {"anchor_boxes", "gt_bboxes", {"stride", {kInt32}}, "encoded_bboxes"},
       .body = composite("encoded_bboxes = (the centre's shift / stride + 0.5, log(size / the anchor's size))", yolo_boxes_encode),
       .computes = kFloat16And32, .accepts = {tested({kFloat})},
       .note = "The first two stay 1e-6 inside the range from 0 to 1, and a ratio of sizes is at least 1e-6.", .tuning = "performance_mode"},
      {.name = "RotatedBoxEncode", .parameters = {"anchor_box", "gt_box", weights, "y"},
       .body = composite("y = weight * (the centre's shift / the anchor's size, log(size / the anchor's size), the change in tan(angle))", rotated_box_encode),
       .computes = kFloat16And32, .accepts = {tested(kFloat16And32)}, .note = kTurned, .guessed = kWeights},
      {.name = "RotatedBoxDecode", .parameters = {"anchor_box", "deltas", weights, "y"},
       .body = composite("y = the inverse of RotatedBoxEncode", rotated_box_decode),
       .computes = kFloat16And32, .accepts = {tested(kFloat16And32)}, .note = kTurned, .guessed = kWeights},
  });
  // clang-format on
}

}  // namespace foothill::ops

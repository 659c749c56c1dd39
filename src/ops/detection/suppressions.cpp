// Non-maximum suppression: the best box is kept, those that overlap it too much are dropped, and so on.
#include <cmath>

#include "lower/values/kinds.h"
#include "ops/detection/families.h"
#include "ops/detection/rotated_boxes.h"

namespace foothill::ops {
namespace {

// Takes two tables of boxes, each [numbers of a box, ...].
using OverlapOf = Val (*)(const Val&, const Val&);

Val upright_overlap(const Val& first, const Val& second) {
  const Box a = box_of_corners(first, 0);
  const Box b = box_of_corners(second, 0);
  const Val common = common_area(a, b);
  return select(common, common / (area_of(a) + area_of(b) - common), 0);
}

Val rotated_overlap(const Val& first, const Val& second) {
  const RotatedBoxes a(first);
  const RotatedBoxes b(second);
  const Val common = a.common_area(b);
  return select(min(a.area(), b.area()) > 0, common / (a.area() + b.area() - common), 0);
}

// The last axis has any two opposite corners.
Val upright_table(const Val& boxes) {
  const auto [x, y] = box_of_corners(boxes, -1);
  return stacked_as(kFloat, {min(x.low, x.high), min(y.low, y.high), max(x.low, x.high), max(y.low, y.high)}, 0);
}

Val scores_above(const Val& scores, const Val& threshold) {
  return select(scores.widened() > threshold, scores.widened(), -HUGE_VAL);
}

// The INT64 places of the boxes that are kept in each row, from the best one on, and then -1 up to `most` places. A
// score of -infinity rules a box out. Each turn keeps one box of every row, so no table of all pairs is made.
Val kept_boxes(const Val& table, const Val& scores, OverlapOf overlap_of, const Val& threshold, int64_t most) {
  Val kept = stored_copy(constant(-1, kInt64).broadcast(scores.shape_with(-1, most)));
  if (kept.count() == 0) return kept;
  const Val waiting = stored_copy(scores);
  const Val places = positions(scores.size(-1));
  repeat(std::min(most, places.count()), 1, [&](int64_t turn) {
    const Val top = largest(waiting, {-1});
    const Val place = kept.slice(-1, turn, 1);
    store(place, where(top > -HUGE_VAL, first_place_of(top, waiting, places, {-1}), -1));
    const Val best = stored_copy(pick(table, {{-1, max(place, 0)}}));
    const Val is_done = (overlap_of(best, table) > threshold) + equal(places, place).to(kFloat);
    store(waiting, select(is_done, -HUGE_VAL, waiting));
  });
  return kept;
}

Val count_of_kept(const Val& kept) { return sum(kept >= 0, {-1}).squeeze({-1}); }

void non_max_suppression(In boxes, In scores, In most, In iou_threshold, In score_threshold, bool pads, Out out,
                         Out count) {
  require_box_rows(boxes, 4);
  require_shape(scores, {boxes.size(0)});
  for (const In& x : {most, iou_threshold, score_threshold}) require_count(x, 1);
  require_rank(out, 1);
  const Val found = kept_boxes(upright_table(boxes), scores_above(scores, score_threshold.reshape({}).widened()),
                               upright_overlap, iou_threshold.reshape({}).widened(), out.count());
  const Val kept = select(positions(out.count()) < most.reshape({}).to(kInt64), found, -1);
  out = max(kept, 0).to(kInt32);
  count = count_of_kept(kept).to(kInt32);
  if (!pads) report_size(count_of_kept(kept), {{out.binding(), 0}});
}

void nms_with_mask(In proposals, Float threshold, Out boxes, Out places, Out is_kept) {
  require_rank(proposals, 2);
  const int64_t count = proposals.size(0);
  if (proposals.size(1) != 8) require_box_rows(proposals, 5);
  const Val kept = kept_boxes(upright_table(proposals), scores_above(proposals.at(1, 4), constant(-HUGE_VAL, kFloat)),
                              upright_overlap, threshold.to(kFloat), count);
  const Val flags = zeros({1 + count}, kUInt8);
  store(take(flags, 0, kept + 1), constant(1, kInt32));
  boxes = proposals.slice(1, 0, 5);
  places = positions(count).to(kInt32);
  is_kept = flags.slice(0, 1, count);
}

void rotated_nms(In boxes, In scores, In labels, Float iou_threshold, Float score_threshold, Int64 most, Int64 mode,
                 Out kept_boxes_out, Out places) {
  require_box_rows(boxes, 5);
  const int64_t count = boxes.size(0);
  require_shape(scores, {count});
  require_count(labels, 1);
  require_shape(kept_boxes_out, boxes.shape());
  require_shape(places, {count});
  const Val degrees = boxes.at(1, 4).widened();
  const RotatedBoxes rotated = require_between(mode, 0, 1) == 0 ? RotatedBoxes(box_of_centre(boxes, 1), degrees)
                                                                : RotatedBoxes(box_of_corners(boxes, 1), -degrees);
  const int64_t room = require_between(most, -1) < 0 ? count : std::min(most.value, count);
  const Val kept = kept_boxes(rotated.table(), scores_above(scores, score_threshold.to(kFloat)), rotated_overlap,
                              iou_threshold.to(kFloat), room);
  store(kept_boxes_out.expect(boxes.shape(), boxes.type()).slice(0, 0, room), take(boxes, 0, max(kept, 0)));
  store(places.slice(0, 0, room), kept);
  report_size(count_of_kept(kept), {{kept_boxes_out.binding(), 0}, {places.binding(), 0}});
}

void batch_nms(In boxes, In scores, Float score_threshold, Float iou_threshold, Int64 most_of_class, Int64 most,
               bool /*normalizes*/, bool /*is_transposed*/, Out boxes_out, Out scores_out, Out classes_out,
               Out count_out) {
  require_rank(scores, 3);
  require_not_empty(scores);
  require_rank(boxes, 4);
  require_same_type(scores, boxes);
  const int64_t batch = scores.size(0);
  const int64_t classes = scores.size(2);
  require_shape(boxes, {batch, scores.size(1), boxes.size(2) == 1 ? 1 : classes, 4});
  const int64_t room = std::min({require_between(most_of_class, 1), require_between(most, 1), scores.size(1)});

  // Arrays are [batch, class, box] at first, and then [batch, the kept boxes of all classes].
  const Val by_class = scores_above(transposed(scores), score_threshold.to(kFloat));
  const Val kept =
      kept_boxes(upright_table(boxes.move_axis(2, 1)), by_class, upright_overlap, iou_threshold.to(kFloat), room);
  const Shape merged{batch, classes * room};
  const Val kept_scores = where(kept >= 0, pick(by_class, {{-1, max(kept, 0)}}), -HUGE_VAL).reshape(merged);
  const Val order = first_in_order(kept_scores, -1, true, std::min(most.value, merged[1]));
  const Val places = in_memory(pick(kept.reshape(merged), {{-1, order}}));

  const Val its_class = order / room;
  const Val box = max(places, 0).unsqueeze(-1);
  const Val corners =
      pick(boxes.broadcast(boxes.shape_with(2, classes)), {{1, box.unsqueeze(-1)}, {2, trailed(its_class, 4)}})
          .squeeze({2});
  const auto filled_up = [&](const Val& found) {
    const std::array<Padding, 2> rest{{{0, most - order.size(1)}, {}}};
    const Val values = where(trailed(places >= 0, found.rank()), found.to(kFloat), 0).to(boxes.type());
    return pad(values, std::span(rest).first(found.rank() - 1), zero(boxes.type()));
  };
  boxes_out = filled_up(corners);
  scores_out = filled_up(pick(kept_scores, {{-1, order}}));
  classes_out = filled_up(its_class);
  count_out = count_of_kept(places).to(kInt32);
}

}  // namespace

std::vector<Operator> suppressions() {
  // clang-format off
  return legacy_only({
      {.name = "NonMaxSuppressionV4",
       .parameters = {"boxes", "scores", {"max_output_size", {kInt32}}, "iou_threshold", "score_threshold",
                      attribute("pad_to_max_output_size", "false"), {"selected_indices", {kInt32}}, {"valid_outputs", {kInt32}}},
       .body = composite("selected_indices = the boxes that no better one that is kept overlaps by more than iou_threshold", non_max_suppression),
       .computes = kFloat16And32, .accepts = {tested({kFloat})}, .note = "The best box comes first. No more are kept than `selected_indices` holds.",
       .guessed = "a score must be above `score_threshold`, the first of equal scores is the better, and zeros fill `selected_indices` up"},
      {.name = "NMSWithMask", .parameters = {"box_scores", attribute("iou_threshold", "0.5"), "selected_boxes", {"selected_idx", {kInt32}}, {"selected_mask", {kUInt8}}},
       .body = composite("selected_mask = 1 for the boxes that non-maximum suppression keeps", nms_with_mask),
       .computes = kFloat16And32, .accepts = {tested({kFloat})}, .note = "A row is x1, y1, x2, y2 and a score, and may be padded to 8.",
       .guessed = "the boxes stay in their order"},
      {.name = "RotatedNMS",
       .parameters = {"boxes", "scores", {"labels", {kInt32}}, "iou_threshold", attribute("score_threshold", "0"), attribute("max_output_size", "-1"),
                      attribute("mode", "0"), "selected_detections", {"keep_indices", {kInt32}}},
       .body = composite("keep_indices = the rotated boxes that non-maximum suppression keeps, from the best one on", rotated_nms),
       .computes = {kFloat}, .accepts = {tested({kFloat})},
       .note = "A row is the centre, the width, the height and an angle in degrees. With `mode` 1 it is x1, y1, x2, y2 and an angle that "
               "turns the other way. `labels` is one number, so all boxes are of one class.",
       .guessed = "a score must be above `score_threshold`"},
      {.name = "BatchMultiClassNonMaxSuppression",
       .parameters = {"boxes", "scores", "score_threshold", "iou_threshold", "max_size_per_class", "max_total_size",
                      attribute("change_coordinate_frame", "false", "false"), attribute("transpose_box", "false", "false"),
                      "nmsed_boxes", "nmsed_scores", "nmsed_classes", {"nmsed_num", {kInt32}}},
       .body = composite("non-maximum suppression within each class, and then the best max_total_size boxes of each image", batch_nms),
       .computes = kFloat16And32, .accepts = {tested(kFloat16And32), documented({kFloat16})},
       .note = "`scores` is [images, boxes, classes], and `boxes` is [images, boxes, 1 or classes, 4].",
       .guessed = "a score must be above `score_threshold`, and zeros follow the first `nmsed_num` results"},
  });
  // clang-format on
}

}  // namespace foothill::ops

// How much boxes overlap: the intersection over the union, and the losses that are built on it.
#include <numbers>

#include "ops/detection/families.h"
#include "ops/detection/rotated_boxes.h"

namespace foothill::ops {
namespace {

// Whether an overlap is taken as a share of the second box alone, and not of the union.
bool is_over_foreground(const Text& mode) { return mode.value == "iof"; }

void iou(In boxes, In targets, Text mode, Float eps, Out out) {
  for (const In& x : {boxes, targets}) require_box_rows(x, 4);
  require_same_type(targets, boxes);
  const Box a = box_of_corners(boxes, -1);
  const Box b = box_of_corners(targets.unsqueeze(1), -1);
  const auto padded_area = [&](const Box& box) {
    return (box[0].size() + eps.to(kFloat)) * (box[1].size() + eps.to(kFloat));
  };
  const Val common = common_area(a, b);
  out = (common / (is_over_foreground(mode) ? padded_area(b) : padded_area(a) + padded_area(b) - common))
            .to(boxes.type());
}

// What a loss takes from the intersection over the union. The last has the distance too.
enum class Penalty : uint8_t { kEmptyHull, kDistance, kAspect };

// It keeps boxes without an area from dividing by 0.
constexpr double kLeastArea = 1e-9;
constexpr double kAspectScale = 4 / (std::numbers::pi * std::numbers::pi);

// Some boxes, and those that they should be.
struct BoxPairs {
  Box a;
  Box b;
  bool is_share_of_b;

  Val common() const { return common_area(a, b); }
  Val whole() const { return area_of(a) + area_of(b) - common() + kLeastArea; }
  Val ratio() const { return common() / (is_share_of_b ? area_of(b) + kLeastArea : whole()); }
  // A side of the least box that holds both.
  Val hull(size_t axis) const { return max(a[axis].high, b[axis].high) - min(a[axis].low, b[axis].low); }
  Val hull_area() const { return hull(0) * hull(1) + kLeastArea; }
  Val squared_diagonal() const { return hull(0) * hull(0) + hull(1) * hull(1) + kLeastArea; }
  Val shift(size_t axis) const { return a[axis].centre() - b[axis].centre(); }
  Val distance() const { return (shift(0) * shift(0) + shift(1) * shift(1)) / squared_diagonal(); }
  // The angle between the diagonals.
  Val tilt() const {
    const auto angle = [](const Box& box) {
      return (box[0].size() / (box[1].size() + kLeastArea)).apply(Primitive::kAtan);
    };
    return angle(b) - angle(a);
  }
  Val aspect() const { return kAspectScale * tilt() * tilt(); }
  Val aspect_weight() const { return aspect() / (1 - ratio() + aspect() + kLeastArea); }

  Val score(Penalty penalty) const {
    if (penalty == Penalty::kEmptyHull) return ratio() - (hull_area() - whole()) / hull_area();
    return ratio() - (penalty == Penalty::kAspect ? distance() + aspect() * aspect_weight() : distance());
  }
};

// Arrays are [1, boxes], or if the boxes are crossed [targets, boxes].
BoxPairs box_pairs(const In& boxes, const In& targets, bool has_centres, bool crosses, const Text& mode) {
  for (const In& x : {boxes, targets}) {
    require_rank(x, 2);
    require_shape(x, {4, x.size(1)});
  }
  require_same_type(targets, boxes);
  if (!crosses) require_same_shape(targets, boxes);
  const auto read = has_centres ? box_of_centre : box_of_corners;
  return {read(boxes.unsqueeze(1), 0), read(targets.unsqueeze(crosses ? 2 : 1), 0), is_over_foreground(mode)};
}

template <Penalty kPenalty>
void penalized_iou(In boxes, In targets, bool has_centres, bool crosses, Text mode, Out out) {
  out = box_pairs(boxes, targets, has_centres, crosses, mode).score(kPenalty).to(boxes.type());
}

void ciou(In boxes, In targets, bool has_centres, bool crosses, Text mode, Out out, Out tilt) {
  const BoxPairs pairs = box_pairs(boxes, targets, has_centres, crosses, mode);
  out = pairs.score(Penalty::kAspect).to(boxes.type());
  tilt = pairs.tilt().to(boxes.type());
}

// The slopes of the score by the first box's low and high end along an axis. The score stays the same if the two boxes
// change places.
Span score_slopes(const BoxPairs& pairs, Penalty penalty, size_t axis) {
  const Span& own = pairs.a[axis];
  const Span& other = pairs.b[axis];
  const size_t across = 1 - axis;
  const bool has_hull = penalty == Penalty::kEmptyHull;
  const Val whole = pairs.whole();
  const Val by_ratio = -pairs.ratio() / whole;
  const Val by_whole = has_hull ? by_ratio + 1 / pairs.hull_area() : by_ratio;
  const Val by_common = (1 / whole - by_whole) * (common_part(own, other).size() >= 0) *
                        max(common_part(pairs.a[across], pairs.b[across]).size(), 0);
  const Val by_hull = has_hull ? -whole / pairs.hull_area() / pairs.hull_area() * pairs.hull(across)
                               : 2 * pairs.distance() / pairs.squared_diagonal() * pairs.hull(axis);
  const Val by_either_end = has_hull ? whole.number(0) : -pairs.shift(axis) / pairs.squared_diagonal();
  const Val side = pairs.a[across].size();
  Val by_size = by_whole * side;
  if (penalty == Penalty::kAspect) {
    // The weight counts as a constant.
    const Val by_angle = (2 * kAspectScale) * pairs.aspect_weight() * pairs.tilt();
    by_size =
        by_size + (axis == 0 ? by_angle : -by_angle) * side / (own.size() * own.size() + side * side + kLeastArea);
  }
  // An end bounds the hull or else the common part. Equal ends share both, as in PyTorch.
  const auto outward = [&](const Val& lead) {
    const Val is_outer = (lead > 0) + equal(lead, 0) / 2;
    return by_size + is_outer * by_hull + (1 - is_outer) * by_common;
  };
  return {by_either_end - outward(other.low - own.low), by_either_end + outward(own.high - other.high)};
}

template <Penalty kPenalty>
void penalized_iou_backward(In grad, In boxes, In targets, bool has_centres, bool /*crosses*/, Text mode,
                            Out boxes_grad, Out targets_grad) {
  const BoxPairs pairs = box_pairs(boxes, targets, has_centres, false, mode);
  require_count(grad, boxes.size(1));
  const Val g = grad.reshape({boxes.size(1)}).widened();
  const auto gradient_of_first = [&](const BoxPairs& ordered) {
    const Span x = score_slopes(ordered, kPenalty, 0);
    const Span y = score_slopes(ordered, kPenalty, 1);
    std::vector<Val> rows{x.low, y.low, x.high, y.high};
    if (has_centres) rows = {x.low + x.high, y.low + y.high, x.size() / 2, y.size() / 2};
    for (Val& row : rows) row = (g * row).to(boxes.type());
    return concatenate(std::move(rows), 0);
  };
  boxes_grad = gradient_of_first(pairs);
  targets_grad = gradient_of_first({pairs.b, pairs.a, false});
}

// The angles are cheaper to compute again than to load.
void ciou_backward(In grad, In boxes, In targets, OptionalIn /*tilt*/, bool has_centres, bool crosses, Text mode,
                   Out boxes_grad, Out targets_grad) {
  penalized_iou_backward<Penalty::kAspect>(grad, boxes, targets, has_centres, crosses, mode, boxes_grad, targets_grad);
}

// Of [batch, 5, boxes]. `new_axis` is where the other boxes of a pair go.
RotatedBoxes rotated_columns(const In& boxes, bool has_corners, int new_axis) {
  require_rank(boxes, 3);
  require_shape(boxes, {boxes.size(0), 5, boxes.size(2)});
  const Val numbers = boxes.unsqueeze(new_axis);
  return {has_corners ? box_of_corners(numbers, 1) : box_of_centre(numbers, 1), numbers.at(1, 4).widened()};
}

std::pair<RotatedBoxes, RotatedBoxes> rotated_pairs(const In& boxes, const In& queries, bool has_corners) {
  std::pair pairs{rotated_columns(boxes, has_corners, 3), rotated_columns(queries, has_corners, 2)};
  require_same_type(queries, boxes);
  require_shape(queries, boxes.shape_with(2, queries.size(2)));
  return pairs;
}

void rotated_overlaps(In boxes, In queries, bool has_corners, Out out) {
  const auto [a, b] = rotated_pairs(boxes, queries, has_corners);
  out = a.common_area(b).to(boxes.type());
}

void rotated_iou(In boxes, In queries, bool has_corners, Text mode, bool /*crosses*/, Float /*threshold*/, Out out) {
  const auto [a, b] = rotated_pairs(boxes, queries, has_corners);
  const Val common = a.common_area(b);
  const Val whole = is_over_foreground(mode) ? abs(b.area()) : abs(a.area()) + abs(b.area()) - common;
  out = select(common, common / whole, 0).to(boxes.type());
}

}  // namespace

std::vector<Operator> box_overlaps() {
  const Parameter mode = attribute("mode", "iou", "iou|iof");
  const Parameter over_union = attribute("mode", "iou", "iou");
  const Parameter centres = attribute("trans", "false");
  const Parameter paired = attribute("is_cross", "false", "false");
  const std::vector<Parameter> loss{"bboxes", "gtboxes", centres, attribute("is_cross", "false"), mode, "overlap"};
  const std::vector<Parameter> slopes{"dy", "bboxes", "gtboxes", centres, paired, over_union, "dbboxes", "dgtboxes"};
  constexpr const char* kColumns =
      "A column is x1, y1, x2 and y2, or with `trans` the centre, the width and the height. `overlap` is [1, boxes], "
      "or with `is_cross` [gtboxes, bboxes].";
  constexpr const char* kForeground = "`iof` divides by the area of `gtboxes`";
  constexpr const char* kRotated =
      "Both are [batch, 5, boxes]: the centre, the width and the height, or with `trans` x1, y1, x2 and y2, and then "
      "an angle in degrees.";
  constexpr const char* kTurn = "`trans` does not change the way that an angle turns";
  // clang-format off
  return legacy_only({
      {.name = "Iou", .parameters = {"bboxes", "gtboxes", mode, attribute("eps", "1"), "overlap"},
       .body = composite("overlap[i, j] = the intersection of gtboxes[i] and bboxes[j], over their union", iou),
       .computes = kFloat16And32, .accepts = {tested({kFloat16})},
       .note = "A row is x1, y1, x2 and y2. `iof` divides by the area of `gtboxes[i]` alone. The divisor's boxes are `eps` wider and higher."},
      {.name = "GIoU", .parameters = loss, .body = composite("overlap = IoU - the share of the hull that neither box covers", penalized_iou<Penalty::kEmptyHull>),
       .computes = kFloat16And32, .accepts = {tested({kFloat})}, .note = kColumns, .guessed = kForeground},
      {.name = "DIoU", .parameters = loss, .body = composite("overlap = IoU - (the centres' distance / the hull's diagonal)^2", penalized_iou<Penalty::kDistance>),
       .computes = kFloat16And32, .accepts = {tested({kFloat})}, .note = kColumns, .guessed = kForeground},
      {.name = "CIoU", .parameters = {"bboxes", "gtboxes", centres, attribute("is_cross", "true"), mode, "overlap", "atan_sub"},
       .body = composite("overlap = DIoU - v^2 / (1 - IoU + v), where v = (2 / pi * atan_sub)^2", ciou),
       .computes = kFloat16And32, .accepts = {tested({kFloat})}, .note = kColumns,
       .guessed = "`iof` divides by the area of `gtboxes`, and `atan_sub` is always written, as atan(w / h) of `gtboxes` less that of `bboxes`",
       .tuning = "atan_sub_flag"},
      {.name = "GIoUGrad", .parameters = slopes, .body = composite("the gradients of GIoU", penalized_iou_backward<Penalty::kEmptyHull>),
       .computes = kFloat16And32, .accepts = {tested({kFloat})}},
      {.name = "DIoUGrad", .parameters = slopes, .body = composite("the gradients of DIoU", penalized_iou_backward<Penalty::kDistance>),
       .computes = kFloat16And32, .accepts = {tested({kFloat})}},
      {.name = "CIoUGrad", .parameters = {"dy", "bboxes", "gtboxes", "atan_sub", centres, paired, over_union, "dbboxes", "dgtboxes"},
       .body = composite("the gradients of CIoU, with v / (1 - IoU + v) as a constant", ciou_backward),
       .computes = kFloat16And32, .accepts = {like("CIoU")}, .note = "`atan_sub` is not read."},
      {.name = "RotatedOverlaps", .parameters = {"boxes", "query_boxes", attribute("trans", "false"), "overlaps"},
       .body = composite("overlaps[b, i, j] = the area that box i and query box j share", rotated_overlaps),
       .computes = {kFloat}, .accepts = {tested({kFloat}), documented({kFloat})}, .note = kRotated, .guessed = kTurn},
      {.name = "RotatedIou",
       .parameters = {"boxes", "query_boxes", attribute("trans", "false"), mode, attribute("is_cross", "true", "true"), attribute("value", "0", "0"), "iou"},
       .body = composite("iou[b, i, j] = the intersection of box i and query box j, over their union", rotated_iou),
       .computes = {kFloat}, .accepts = {tested({kFloat}), documented({kFloat})}, .note = kRotated,
       .guessed = "`trans` does not change the way that an angle turns, and `iof` divides by the area of the query box"},
  });
  // clang-format on
}

}  // namespace foothill::ops

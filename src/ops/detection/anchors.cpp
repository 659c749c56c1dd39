// Choosing the anchors that a detector learns from.
#include "lower/values/kinds.h"
#include "ops/detection/boxes.h"
#include "ops/detection/families.h"

namespace foothill::ops {
namespace {

void anchor_response_flags(In boxes, Ints grid, Ints strides, Int64 anchors_in_cell, Out out) {
  require_box_rows(boxes, 4);
  for (const Ints& pair : {grid, strides}) require_length(pair, {2});
  const int64_t cells = product(require_between(grid[0], 1), require_between(grid[1], 1));
  const int64_t count = product(cells, require_between(anchors_in_cell, 1));
  const Box box = box_of_corners(boxes, 1);
  const auto cell = [&](size_t axis) {
    return floor(box[axis].centre() / require_between(strides[axis], 1)).to(kInt64);
  };
  const Val flags = zeros({cells}, kUInt8);
  store(take(flags, 0, cell(1) * grid[1].value + cell(0)), constant(1, kInt32));
  out = flags.unsqueeze(1).broadcast({cells, anchors_in_cell}).reshape({count});
}

void grid_assign_positive(In assigned, In overlaps, In responsible, In best_overlap, In best_target,
                          In targets_best_overlap, In targets_best_anchor, In target_count, Float threshold,
                          Float least_overlap, bool assigns_ties, Out out) {
  require_rank(overlaps, 2);
  for (const In& x : {assigned, responsible, best_overlap, best_target}) require_shape(x, {overlaps.size(1)});
  for (const In& x : {targets_best_overlap, targets_best_anchor}) require_shape(x, {overlaps.size(0)});
  require_count(target_count, 1);
  const Val targets = positions_along(overlaps, 0);
  const Val best = targets_best_overlap.unsqueeze(1).widened();
  const Val is_best = assigns_ties ? equal(overlaps.widened(), best).to(kInt64)
                                   : equal(positions(overlaps.size(1)), targets_best_anchor.unsqueeze(1).to(kInt64));
  const Val claims =
      is_best * (best > least_overlap.to(kFloat)).to(kInt64) * (targets < target_count.reshape({}).to(kInt64));
  // Targets count from 1, and the last that claims an anchor gets it.
  const Val claimant = largest(claims * (targets + 1), {0}).squeeze({0});
  const Val unclaimed =
      select(best_overlap.widened() > threshold.to(kFloat), best_target.to(kFloat) + 1, assigned.widened());
  out = where(responsible, where(claimant > 0, claimant.to(kFloat), unclaimed), assigned.widened()).to(assigned.type());
}

void random_choice_with_mask(In flags, Int64 count, Int64Value seed, Int64Value second_seed, Int64Value draw, Out out,
                             Out is_valid) {
  require_rank(flags, 1, 5);
  require_not_empty(flags);
  const int64_t drawn = std::min(require_between(count, 1), flags.count());
  // Each element that is set gets a random key that is not negative.
  const Val offset = select(seed.to(kInt64) | second_seed.to(kInt64), second_seed.to(kInt64), draw.to(kInt64));
  const Val bits = positions(flags.count()).apply(Primitive::kPhilox, {offset, seed.to(kInt64)});
  const Val places = first_in_order(where(flags.flat(), bits & int64_t{INT64_MAX}, -1), 0, true, drawn);
  const Val is_set = take(flags.flat(), 0, places);
  std::vector<Val> coordinates;
  for (int64_t step = flags.count(); const int64_t size : flags.shape()) {
    step /= size;
    coordinates.push_back(where(is_set, fmod(places / step, size), 0));
  }
  const std::array<Padding, 2> rest{{{0, count - drawn}, {}}};
  out = pad(stacked_as(kInt32, std::move(coordinates), 1), rest, zero(kInt32));
  is_valid = pad(is_set, std::span(rest).first(1), zero(kBool));
}

}  // namespace

std::vector<Operator> anchor_choices() {
  // clang-format off
  return legacy_only({
      {.name = "AnchorResponseFlags", .parameters = {"gt_bboxes", "featmap_size", "strides", "num_base_anchors", {"flags", {kUInt8}}},
       .body = composite("flags = 1 for each anchor of a cell that holds the centre of a box", anchor_response_flags),
       .computes = {kFloat}, .accepts = {tested({kFloat})}, .note = "`featmap_size` has the height first, and `strides` the step along x."},
      {.name = "GridAssignPositive",
       .parameters = {"assigned_gt_inds", "overlaps", {"box_responsible_flags", {kUInt8}}, "max_overlaps", {"argmax_overlaps", {kInt32}},
                      "gt_max_overlaps", {"gt_argmax_overlaps", {kInt32}}, {"num_gts", {kInt32}}, "pos_iou_thr", "min_pos_iou",
                      "gt_max_assign_all", "assigned_gt_inds_pos"},
       .body = composite("a responsible anchor gets argmax_overlaps + 1 where max_overlaps > pos_iou_thr", grid_assign_positive),
       .computes = kFloat16And32, .accepts = {tested({kFloat})},
       .guessed = "each of the first `num_gts` boxes whose best overlap is above `min_pos_iou` then takes its best anchor, or with "
                  "`gt_max_assign_all` all that are as good, as in MMDetection's GridAssigner"},
      {.name = "RandomChoiceWithMask",
       .parameters = {"x", attribute("count", "256"), attribute("seed", "0"), attribute("seed2", "0"), attribute("offset", "launches"), {"y", {kInt32}}, "mask"},
       .body = composite("y = the coordinates of up to count true elements of x, in a random order", random_choice_with_mask),
       .computes = {kBool}, .accepts = {tested({kBool}), documented({kBool})}, .note = "`mask` says which rows of `y` are real.",
       .guessed = "the other rows are 0, and only if both seeds are 0 does each call draw anew"},
  });
  // clang-format on
}

}  // namespace foothill::ops

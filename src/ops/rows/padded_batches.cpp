// What speech models do to a batch of spectrograms, each [features, frames] and padded to one length.
#include "ops/composite/composite.h"
#include "ops/rows/families.h"

namespace foothill::ops {
namespace {

void normalize_batch(In x, In lengths, Text kind, Float epsilon, Out out) {
  const bool joins_features = kind.value == "all_features";
  require_rank(x, 3);
  require_shape(lengths, {x.size(0)});
  const Axes axes = joins_features ? Axes{1, 2} : Axes{2};
  const Val frames = trailed(clamp(lengths.to(kInt64), 0, x.size(2)), 3);
  const Val terms = (joins_features ? frames * x.size(1) : frames).to(kFloat);
  const auto sum_of_frames = [&](const Val& values) {
    return sum(where(positions(x.size(2)) < frames, values, 0), axes);
  };
  const Val centred = x.widened() - sum_of_frames(x.widened()) / terms;
  out = (centred / (sqrt(sum_of_frames(centred * centred) / (terms - 1)) + epsilon.to(kFloat))).to(x.type());
}

void masked_fill_range(In x, In starts, In ends, In values, Int64 dim, Out out) {
  require_rank(x, 1, 3);
  const int axis = axis_of(dim, x);
  require_rank(starts, 2);
  require_not_empty(starts);
  require_same_shape(ends, starts);
  require_shape(values, {starts.size(0)});
  require_same_type(values, x);
  const bool is_per_member = axis > 0 && axis + 1 == std::ssize(x.shape());
  if (is_per_member) require_shape(starts, {starts.size(0), x.size(0)});

  // [round, member, place]
  const Val places = positions(x.size(axis));
  const Val covers = (places >= starts.unsqueeze(2).to(kInt64)) * (places < ends.unsqueeze(2).to(kInt64));
  Shape shape(x.rank(), 1);
  if (is_per_member) shape[0] = x.size(0);
  shape[axis] = x.size(axis);
  const Val rounds = select(covers, positions_along(covers, 0), -1);
  const Val last_round = in_memory(largest(rounds, is_per_member ? Axes{0} : Axes{0, 1})).reshape(shape);
  out = where(last_round >= 0, take(values, 0, max(last_round, 0)).widened(), x.widened()).to(x.type());
}

}  // namespace

std::vector<Operator> padded_batches() {
  constexpr TypeSet kFilled = kFloat16And32 | kInt8 | kInt32;
  // clang-format off
  return legacy_only({
      {.name = "NormalizeBatch",
       .parameters = {"input_x", {"seq_len", {kInt32}}, attribute("normalize_type", "per_feature", "per_feature|all_features"), attribute("epsilon", "0.00001"), "output_y"},
       .body = composite("output_y = (input_x - mean) / (std + epsilon), by the statistics of each member's first seq_len frames", normalize_batch),
       .computes = kFloat16And32, .accepts = {presumed(kFloat16And32)}},
      {.name = "MaskedFillRange", .parameters = {"x", {"start", {kInt32}}, {"end", {kInt32}}, "value", "axis", "y"},
       .body = composite("y = x, with value[i] from start[i, j] up to end[i, j] along axis, for each i in turn", masked_fill_range),
       .computes = kFilled, .accepts = {tested(kFilled)},
       .note = "Along the last of several dimensions, j is the position along the first. Otherwise every j applies to all of `x`."},
  });
  // clang-format on
}

}  // namespace foothill::ops

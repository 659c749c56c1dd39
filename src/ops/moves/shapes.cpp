// Operators that join, cut, repeat, shift and pad, and Arange.
#include <algorithm>
#include <cmath>

#include "ops/composite/composite.h"

namespace foothill::ops {
namespace {

void cat(const std::vector<In>& tensors, Int64 dim, Out out) {
  if (tensors.empty()) refuse("tensors has no members, but a list needs at least one");
  // As in PyTorch, a member of shape [0] goes with any others.
  const auto counts = [](const In& member) { return member.shape() != Shape{0}; };
  const auto found = std::ranges::find_if(tensors, counts);
  const In& model = found != tensors.end() ? *found : tensors[0];
  require_rank(model, 1, kMaxRank);
  const int axis = axis_of(dim, model);

  DType deduced = model.type();
  for (const In& member : tensors) deduced = promote(deduced, member.type()).value();
  std::vector<Val> parts;
  for (const In& member : tensors) {
    if (!counts(member) && &member != &model) continue;
    if (member.rank() != model.rank() || member.shape_with(axis, 0) != model.shape_with(axis, 0)) {
      refuse("{} has shape {}, but it must have the shape of {}, {}, apart from dimension {}", member.name(),
             to_text(member.shape()), model.name(), to_text(model.shape()), axis);
    }
    parts.push_back(converted_for(out, member.to(deduced), deduced));
  }
  out = concatenate(std::move(parts), axis);
}

void permute(In self, Ints dims, Out out) {
  require_length(dims, {self.rank()});
  out = self.permute(axes_of(dims, self));
}

void slice(In self, Int64 dim, Int64 start, Int64 end, Int64 step, Out out) {
  require_rank(self, 1, kMaxRank);
  require_between(step, 1, INT64_MAX);
  const int axis = axis_of(dim, self);
  const int64_t size = self.size(axis);
  const auto bound = [&](int64_t index) { return std::clamp<int64_t>(index < 0 ? index + size : index, 0, size); };
  const int64_t length = bound(end) - bound(start);
  out = self.slice(axis, bound(start), length > 0 ? (length - 1) / step + 1 : 0, step);
}

void repeat(In self, Ints repeats, Out out) {
  if (repeats.size() < self.rank() || repeats.size() > kMaxRank)
    refuse("repeats has length {}, but its length must be from the rank of self, {}, to {}", repeats.size(),
           self.rank(), kMaxRank);
  // Each axis of the output is split in two: the tiles, and the elements of one.
  const Shape tile = joined(Shape(repeats.size() - self.rank(), 1), self.shape());
  Shape whole, tiles, one_tile;
  for (size_t d = 0; d < tile.size(); ++d) {
    whole.push_back(product(require_between(repeats[d], 0), tile[d]));
    tiles.insert(tiles.end(), {repeats[d].value, tile[d]});
    one_tile.insert(one_tile.end(), {1, tile[d]});
  }
  note_if_above("the number of repeated dimensions",
                std::ranges::count_if(repeats.values, [](int64_t n) { return n > 1; }), 4);
  store(out.expect(whole, self.type()).reshape(tiles), self.reshape(one_tile));
}

void repeat_interleave(In self, Int64 repeats, Int64 dim, Int64 output_size, Out out) {
  const Val x = at_least_vector(self);
  const int axis = axis_of(dim, self);
  const int64_t size = product(require_between(repeats, 0), x.size(axis));
  require_between(output_size, size, size);
  store(out.expect(x.shape_with(axis, size), x.type()).split(axis, x.size(axis), repeats), x.unsqueeze(axis + 1));
}

Val rolled(const Val& x, int axis, int64_t shift) {
  const int64_t size = x.size(axis);
  if (size == 0 || shift % size == 0) return x;
  const int64_t moved = shift % size + (shift < 0 ? size : 0);
  return concatenate({x.slice(axis, size - moved, moved), x.slice(axis, 0, size - moved)}, axis);
}

void roll(In x, Ints shifts, Ints dims, Out out) {
  require_length(shifts, {std::max<size_t>(dims.size(), 1)});
  if (dims.size() == 0) return out = rolled(x.reshape({x.count()}), 0, shifts[0]).reshape(x.shape());
  Val result = at_least_vector(x);
  // Shifts of one axis add up, so there is at most one copy for each axis.
  Shape net(result.rank());
  for (size_t i = 0; i < dims.size(); ++i) {
    const int axis = axis_of(dims[i], x);
    net[axis] = static_cast<int64_t>((__int128{net[axis]} + shifts[i].value) % std::max<int64_t>(result.size(axis), 1));
  }
  for (const int axis : axes_between(0, net.size())) result = rolled(result, axis, net[axis]);
  out = result.reshape(x.shape());
}

void constant_pad(In self, Ints amounts, ScalarIn value, Out out) {
  if (amounts.size() % 2 != 0 || amounts.size() > 2 * self.rank())
    refuse("pad has length {}, but its length must be even and at most twice the rank of self, {}", amounts.size(),
           self.rank());
  std::vector<Padding> paddings(amounts.size() / 2);
  for (size_t i = 0; i < paddings.size(); ++i) {
    const int64_t size = require_between("a padded size of self", self.shape()[self.rank() - 1 - i], 0, kLargestOption);
    const int64_t before = require_between(amounts[2 * i], -size);
    paddings[paddings.size() - 1 - i] = {before,
                                         require_between(amounts[2 * i + 1], -size - std::min<int64_t>(before, 0))};
  }
  out = pad(self, paddings, value.to(self.type()));
}

void reflection_pad(In self, Ints padding, Out out) {
  require_rank(self, 2, 3);
  require_length(padding, {2});
  const int64_t last = require_between("the last size of self", self.size(-1), 1, kLargestOption) - 1;
  const int64_t left = require_between(padding[0], 0, last);
  const int64_t right = require_between(padding[1], 0, last);
  out = take(self, -1, last - abs(last - abs(positions(left + last + 1 + right) - left)));
}

// A long double holds every INT64 exactly.
long double exact_value(const ScalarIn& scalar) {
  const Scalar& given = scalar.inspect();
  if (is_integral(given.type()))
    return static_cast<long double>(convert(given.value, given.type(), kInt64).as<int64_t>());
  if (!std::isfinite(given.real())) refuse("{} is {}, but it must be finite", scalar.name(), given.real());
  return given.real();
}

void arange(ScalarIn start, ScalarIn end, ScalarIn step, Out out) {
  const long double distance = exact_value(end) - exact_value(start);
  const long double stride = exact_value(step);
  if (stride == 0 || distance * stride < 0) {
    refuse("step is {}, but it must lead from start, {}, to end, {}", step.inspect().real(), start.inspect().real(),
           end.inspect().real());
  }
  // Clients count in their own arithmetic, which may round the other way.
  const double count = std::ceil(static_cast<double>(distance / stride));
  const double difference = std::abs(count - static_cast<double>(out.count()));
  const std::string complaint =
      fmt::format("out has shape {}, but start, end and step give {} elements", to_text(out.shape()), count);
  if (difference > 1) refuse("{}", complaint);
  if (difference > 0) note_not_portable(complaint);

  const DType type = is_integral(start.type()) && is_integral(step.type()) ? kInt64 : kDouble;
  out = (start.to(type) + positions(out.count()).to(type) * step.to(type)).to(out.type());
}

}  // namespace

std::vector<Operator> shapes() {
  constexpr TypeSet kCommon = kFloats | kIndexTypes | kInt8 | kUInt8 | kBool;
  // clang-format off
  return {
      {.name = "Cat", .header = "cat", .parameters = {"tensors", "dim", "out"},
       .body = composite("out = the members of tensors, joined along dim", cat), .types = kRealTypes | kComplex64,
       .note = "The members are promoted together.", .guessed = "a member of shape [0] goes with any others"},
      {.name = "Permute", .header = "permute", .parameters = {"self", "dims", "out"},
       .body = composite("dimension i of out = dimension dims[i] of self", permute), .types = kEveryType},
      {.name = "Slice", .header = "slice", .parameters = {"self", "dim", "start", "end", "step", "out"},
       .body = composite("out = self[start:end:step]", slice), .types = kCommon,
       .guessed = "`step` is above 0, and the bounds wrap and clamp as in Python"},
      {.name = "Repeat", .header = "repeat", .parameters = {"self", "repeats", "out"},
       .body = composite("out = self, tiled repeats[i] times along dimension i", repeat), .types = kEveryType,
       .note = "Further counts add leading dimensions."},
      {.name = "RepeatInterleaveIntWithDim", .header = "repeat_interleave",
       .parameters = {"self", "repeats", "dim", "outputSize", "out"},
       .body = composite("out[i] = self[i / repeats]", repeat_interleave), .types = kCommon | kInt16,
       .note = "`outputSize` is the size of `out` along `dim`."},
      {.name = "Roll", .header = "roll", .parameters = {"x", "shifts", "dims", "out"},
       .body = composite("out[(i + shift) % size] = x[i]", roll), .types = kCommon | kUInt32,
       .guessed = "an empty `dims` rolls the flattened tensor by one shift"},
      {.name = "ConstantPadNd", .header = "constant_pad_nd", .parameters = {"self", "pad", "value", "out"},
       .body = composite("out = self, with margins of value", constant_pad), .types = kEveryType,
       .note = "`pad` has the margins before and after each dimension, the last dimension first.",
       .guessed = "a negative margin crops"},
      {.name = "ReflectionPad1d", .header = "reflection_pad1d", .parameters = {"self", "padding", "out"},
       .body = composite("out = self, mirrored at both ends of its last dimension", reflection_pad), .types = kRealTypes,
       .note = "The rank is 2 or 3. The two paddings are below the last size, and the edge is not repeated."},
      {.name = "Arange", .header = "arange", .parameters = {"start", "end", "step", "out"},
       .body = composite("out[i] = start + i * step", arange), .types = kRealTypes, .out_types = kFloatsAndDouble | kIndexTypes,
       .note = "It stops short of `end`. It computes in INT64 if `start` and `step` are integers, and otherwise in DOUBLE.",
       .guessed = "INT64; the count of `out` may be off by one"},
  };
  // clang-format on
}

}  // namespace foothill::ops

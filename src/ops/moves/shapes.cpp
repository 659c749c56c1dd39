// Operators that join, cut and reorder.
#include <algorithm>
#include <bit>

#include "ops/composite/composite.h"
#include "ops/moves/families.h"

namespace foothill::ops {
namespace {

void cat(const std::vector<In>& tensors, Int64 dim, Out out) {
  const DType deduced = deduced_type(tensors);
  // As in PyTorch, a member of shape [0] goes with any others.
  const auto counts = [](const In& member) { return member.shape() != Shape{0}; };
  const auto found = std::ranges::find_if(tensors, counts);
  const In& model = found != tensors.end() ? *found : tensors[0];
  require_rank(model, 1, kMaxRank);
  const int axis = axis_of(dim, model);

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

void stack(const std::vector<In>& tensors, Int64 dim, Out out) {
  const DType deduced = deduced_type(tensors);
  const int64_t rank = std::ssize(tensors[0].shape());
  const auto axis = static_cast<int>(require_between(dim, -rank - 1, rank));
  std::vector<Val> parts;
  for (const In& member : tensors) {
    require_same_shape(member, tensors[0]);
    parts.push_back(converted_for(out, member.to(deduced), deduced).unsqueeze(axis));
  }
  out = concatenate(std::move(parts), axis);
}

void chunk_cat(const std::vector<In>& tensors, Int64 dim, Int64 chunks, Out out) {
  require_between(chunks, 1, INT32_MAX);
  std::vector<Val> parts;
  for (const In& member : tensors) {
    require_rank(member, require_between(dim, 0, kMaxRank - 1) + 1, kMaxRank);
    require_not_empty(member);
    const Dims outer = Dims(member.shape()).first(dim);
    if (!std::ranges::equal(outer, Dims(tensors[0].shape()).first(dim))) require_same_shape(member, tensors[0]);
    const Val rows = member.to(out.type()).reshape(joined(outer, Shape{member.count() / count_of(outer)}));
    const int64_t size = member.shape()[dim];
    const int64_t chunk = product((size - 1) / chunks + 1, rows.size(-1) / size);
    const Padding padding{0, product(chunk, chunks) - rows.size(-1)};
    parts.push_back(pad(rows, {&padding, 1}, zero(out.type())).split(-1, chunks, chunk));
  }
  out = concatenate(std::move(parts), -1);
}

void permute(In self, Ints dims, Out out) {
  require_length(dims, {self.rank()});
  out = self.permute(axes_of(dims, self));
}

void confusion_transpose(In x, Ints perm, Ints sizes, bool transposes_first, Out out) {
  require_between("the length of shape", std::ssize(sizes.values), 0, kMaxRank);
  for (size_t d = 0; d < sizes.size(); ++d) require_between(sizes[d], 0);
  const Shape shape = shape_of(sizes.values);
  require_count(x, count_of(shape));
  const size_t rank = transposes_first ? x.rank() : shape.size();
  require_length(perm, {rank});
  Axes order;
  for (size_t d = 0; d < rank; ++d) {
    const auto axis = static_cast<int>(require_between(perm[d], 0, std::ssize(perm.values) - 1));
    if (std::ranges::count(order, axis) > 0) refuse("perm names dimension {} twice", axis);
    order.push_back(axis);
  }
  out = transposes_first ? x.permute(order).reshape(shape) : x.reshape(shape).permute(order);
}

Val sliced(const Val& x, int axis, int64_t start, int64_t end, Int64 step) {
  require_between(step, 1, INT64_MAX);
  const int64_t size = x.size(axis);
  const auto bound = [&](int64_t index) { return std::clamp<int64_t>(index < 0 ? index + size : index, 0, size); };
  const int64_t length = bound(end) - bound(start);
  return x.slice(axis, bound(start), length > 0 ? (length - 1) / step + 1 : 0, step);
}

void slice(In self, Int64 dim, Int64 start, Int64 end, Int64 step, Out out) {
  require_rank(self, 1, kMaxRank);
  out = sliced(self, axis_of(dim, self), start, end, step);
}

void slice_v2(In self, Ints starts, Ints ends, Ints dims, Ints steps, Out out) {
  require_rank(self, 1, kMaxRank);
  for (const Ints& option : {ends, dims, steps}) require_length(option, {starts.size()});
  Val part = self;
  for (size_t i = 0; const int axis : axes_of(dims, self)) {
    part = sliced(part, axis, starts[i], ends[i], steps[i]);
    ++i;
  }
  out = part;
}

// As Python's start:end:step, where an absent bound is as far as can be. A step below 0 gives the slices in rising
// order.
Val sliced_either_way(const Val& x, int axis, std::optional<int64_t> start, std::optional<int64_t> end, Int64 step) {
  if (require_between(step, -INT64_MAX, INT64_MAX) == 0) refuse("{} has a 0, but no step may be 0", step.name);
  if (step > 0) return sliced(x, axis, start.value_or(0), end.value_or(INT64_MAX), step);
  const int64_t size = x.size(axis);
  const auto bound = [&](int64_t index) { return std::clamp<int64_t>(index < 0 ? index + size : index, -1, size - 1); };
  const int64_t highest = bound(start.value_or(INT64_MAX));
  const int64_t length = highest - (end ? bound(*end) : -1);
  const int64_t count = length > 0 ? (length - 1) / -step + 1 : 0;
  return x.slice(axis, count > 0 ? highest + (count - 1) * step : 0, count, -step);
}

void strided_slice(In self, Ints begin, Ints end, Ints steps, Int64 begin_mask, Int64 end_mask, Int64 ellipsis_mask,
                   Int64 new_axis_mask, Int64 shrink_axis_mask, Out out) {
  const int64_t entries = require_between("the length of begin", std::ssize(begin.values), 0, 2 * kMaxRank + 1);
  for (const Ints& option : {end, steps}) require_length(option, {begin.size()});
  const auto bits_of = [&](int64_t mask) { return static_cast<uint64_t>(mask) & ((uint64_t{1} << entries) - 1); };
  const uint64_t ellipses = bits_of(ellipsis_mask);
  if (std::popcount(ellipses) > 1) refuse("ellipsisMask is {}, but at most one bit may be set", ellipsis_mask.value);
  const int64_t named = entries - std::popcount(ellipses | bits_of(new_axis_mask));
  require_between("the number of dimensions that begin names", named, 0, std::ssize(self.shape()));

  Val part = self;
  Axes reversed;
  int axis = 0;
  for (int64_t i = 0; i < entries; ++i) {
    const auto has = [&](int64_t mask) { return (mask >> i & 1) != 0; };
    if (has(ellipsis_mask)) {
      axis += static_cast<int>(std::ssize(self.shape()) - named);
    } else if (has(new_axis_mask)) {
      part = part.unsqueeze(axis++);
    } else if (has(shrink_axis_mask)) {
      const int64_t size = part.size(axis);
      const int64_t index = require_between(begin[i], -size, size - 1);
      part = part.at(axis, index < 0 ? index + size : index);
    } else {
      const auto unless = [&](int64_t mask, int64_t bound) { return has(mask) ? std::nullopt : std::optional(bound); };
      part = sliced_either_way(part, axis, unless(begin_mask, begin[i]), unless(end_mask, end[i]), steps[i]);
      if (steps[i] < 0) reversed.push_back(axis);
      ++axis;
    }
  }
  require_between("the rank of the result", std::ssize(part.shape()), 0, kMaxRank);
  out = flip(part, reversed);
}

void store_pieces(const In& self, int axis, Dims sizes, const std::vector<Out>& out) {
  require_between("the length of out", std::ssize(out), std::ssize(sizes), std::ssize(sizes));
  int64_t start = 0;
  for (size_t i = 0; i < sizes.size(); start += sizes[i++]) {
    require_between("the size of a piece", sizes[i], i + 1 < sizes.size() ? 0 : self.size(axis) - start,
                    self.size(axis) - start);
    out[i].assign(self.slice(axis, start, sizes[i]));
  }
}

void split_with_sizes(In self, Ints sizes, Int64 dim, const std::vector<Out>& out) {
  require_rank(self, 1, kMaxRank);
  store_pieces(self, axis_of(dim, self), sizes.values, out);
}

void split_tensor(In self, Int64 size, Int64 dim, const std::vector<Out>& out) {
  require_rank(self, 1, kMaxRank);
  const int axis = axis_of(dim, self);
  const int64_t whole = self.size(axis);
  require_between(size, whole > 0 ? 1 : 0);
  const int64_t pieces = whole > 0 ? (whole - 1) / size + 1 : 1;
  Shape sizes(require_between("the length of out", std::ssize(out), pieces, pieces), size);
  sizes.back() = whole - (pieces - 1) * size;
  store_pieces(self, axis, sizes, out);
}

void flip(In self, Ints dims, Out out) { out = flip(self, axes_of(dims, self)); }

void channel_shuffle(In self, Int64 groups, Out out) {
  require_rank(self, 3, kMaxRank);
  require_divisor(groups, "the channels of self", self.size(1));
  const int64_t members = self.size(1) / groups;
  store(out.expect(self.shape(), self.type()).split(1, members, groups),
        self.split(1, groups, members).move_axis(1, 2));
}

void unfold_backward(In grad, Ints input_sizes, Int64 dim, Int64 size, Int64 step, Out input_grad) {
  const Out out = input_grad.in_shape(shape_of(input_sizes.values));
  const int axis = axis_of(dim, out);
  const Val sums = zeros(at_least_vector(out).shape(), compute_type(grad.type()));
  const int64_t room = sums.size(axis) - require_between(size, 0, sums.size(axis));
  const Val windows = sums.windows(axis, room / require_between(step, 1) + 1, step, size, 1);
  require_shape(grad, out.rank() > 0 ? windows.shape() : Shape{size});
  accumulate(windows, grad.widened());
  out = sums.reshape(out.shape()).to(grad.type());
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

}  // namespace

std::vector<Operator> shapes() {
  constexpr TypeSet kCommon = kFloats | kIndexTypes | kInt8 | kUInt8 | kBool;
  constexpr const char* kCalledOn950 = "Before Ascend 950, the plug-in calls its legacy form instead.";
  // clang-format off
  return with_guesses({
      {.name = "Cat", .header = "cat", .parameters = {"tensors", "dim", "out"},
       .body = composite("out = the members of tensors, joined along dim", cat), .computes = kRealTypes | kComplex64,
       .accepts = {tested(kFloats | kIndexTypes | kBool), manual()},
       .note = "The members are promoted together.", .guessed = "a member of shape [0] goes with any others"},
      {.name = "Permute", .header = "permute", .parameters = {"self", "dims", "out"},
       .body = composite("dimension i of out = dimension dims[i] of self", permute), .computes = kEveryType,
       .accepts = {manual()}},
      {.name = "Slice", .header = "slice", .parameters = {"self", "dim", "start", "end", "step", "out"},
       .body = composite("out = self[start:end:step]", slice), .computes = kCommon, .accepts = {manual()},
       .guessed = "`step` is above 0, and the bounds wrap and clamp as in Python"},
      {.name = "Roll", .header = "roll", .parameters = {"x", "shifts", "dims", "out"},
       .body = composite("out[(i + shift) % size] = x[i]", roll), .computes = kCommon | kUInt32,
       .accepts = {tested(kFloat16And32 | kIntegers.without(kInt16)), manual()},
       .guessed = "an empty `dims` rolls the flattened tensor by one shift"},
      {.name = "SliceV2", .parameters = {"self", "starts", "ends", "axes", "steps", "out"},
       .body = composite("as Slice, along each of axes", slice_v2), .computes = kUsualTypes, .source = Source::kAnalogy},
      {.name = "SplitTensor", .parameters = {"self", "splitSections", "dim", "out"},
       .body = composite("out = self, in pieces of splitSections slices, and a rest", split_tensor), .computes = kUsualTypes,
       .source = Source::kAnalogy},
  }, {
      {.name = "ConfusionTranspose", .parameters = {"x", "perm", "shape", "transposeFirst", "out"},
       .body = composite("out = x, permuted and reshaped, in the order that transposeFirst says", confusion_transpose),
       .computes = kEveryType, .note = kCalledOn950},
      {.name = "StridedSlice",
       .parameters = {"self", "begin", "end", "strides", "beginMask", "endMask", "ellipsisMask", "newAxisMask",
                      "shrinkAxisMask", "out"},
       .body = composite("out = self[begin:end:strides, ...]; bit i of a mask makes entry i a bound left out, ..., None or an index", strided_slice),
       .computes = kEveryType, .note = kCalledOn950},
      {.name = "SplitWithSize", .parameters = {"self", "splitSize", "dim", "out"},
       .body = composite("out[i] = the next splitSize[i] slices of self", split_with_sizes), .computes = kUsualTypes},
      {.name = "Stack", .parameters = {"tensors", "dim", "out"},
       .body = composite("out = the members of tensors, along a new dimension", stack), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32 | kInt32), documented(kRealTypes)}},
      {.name = "ChunkCat", .parameters = {"tensors", "dim", "numChunks", "out"},
       .body = composite("out[c] = chunk c of each member, padded with 0, flattened and joined", chunk_cat), .computes = kRealTypes,
       .accepts = {tested(kFloats)}},
      {.name = "Flip", .parameters = {"self", "dims", "out"}, .body = composite("out = self, reversed along dims", flip),
       .computes = kUsualTypes,
       .accepts = {tested({kFloat, kInt32}), documented(kFloat16And32 | kIntegersAndBool | kComplexTypes)}},
      {.name = "ChannelShuffle", .parameters = {"self", "groups", "out"},
       .body = composite("out = self, with a channel of each group in turn", channel_shuffle), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32), documented(kUsualTypes.without(kDouble))}},
      {.name = "UnfoldGrad", .parameters = {"gradOut", "inputSizes", "dim", "size", "step", "gradIn"},
       .body = composite("gradIn = the sum of the windows in gradOut, each at its place", unfold_backward), .computes = kUsualTypes,
       .accepts = {tested({kFloat})}},
  });
  // clang-format on
}

}  // namespace foothill::ops

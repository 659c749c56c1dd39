// Operators that repeat a tensor, or each of its slices.
#include <algorithm>

#include "ops/card/limits.h"
#include "ops/composite/composite.h"
#include "ops/moves/families.h"

namespace foothill::ops {
namespace {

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
  const int64_t repeated = std::ranges::count_if(repeats.values, [](int64_t n) { return n > 1; });
  kManualLimits.note_if_above("the number of repeated dimensions", repeated, 4);
  if (repeated == 4 && repeats[0] <= 1)
    kPlugInLimits.note("4 dimensions are repeated", "that is one too many unless the first is among them");
  store(out.expect(whole, self.type()).reshape(tiles), self.reshape(one_tile));
}

void expand(In self, Ints size, Out out) {
  require_between("the length of size", std::ssize(size.values), std::ssize(self.shape()), kMaxRank);
  Shape shape = joined(Shape(size.size() - self.rank(), 1), self.shape());
  for (size_t d = 0; d < shape.size(); ++d) {
    if (size[d] != -1) shape[d] = require_between(size[d], 0);
  }
  require_broadcast_to(self, shape);
  out = self.broadcast(shape);
}

void store_interleaved(const Val& x, int axis, Int64 repeats, Int64 output_size, const Out& out) {
  const int64_t size = product(require_between(repeats, 0), x.size(axis));
  require_between(output_size, size, size);
  store(out.expect(x.shape_with(axis, size), x.type()).split(axis, x.size(axis), repeats), x.unsqueeze(axis + 1));
}

void repeat_interleave_int_with_dim(In self, Int64 repeats, Int64 dim, Int64 output_size, Out out) {
  store_interleaved(at_least_vector(self), axis_of(dim, self), repeats, output_size, out);
}

void repeat_interleave_int(In self, Int64 repeats, Int64 output_size, Out out) {
  store_interleaved(self.flat(), 0, repeats, output_size, out);
}

// For each of `total` repetitions, which of `size` slices it repeats.
Val repeated_slices(const In& repeats, int64_t size, int64_t total) {
  require_rank(repeats, 0, 1);
  require_broadcast_to(repeats, {size});
  return sorted_rank(scan(Primitive::kAdd, repeats.to(kInt64).broadcast({size}), 0), positions(total), true);
}

void repeat_interleave_with_dim(In self, In repeats, Int64 dim, Int64 output_size, Out out) {
  const Val x = at_least_vector(self);
  const int axis = axis_of(dim, self);
  out = take(x, axis, repeated_slices(repeats, x.size(axis), require_between(output_size, 0)));
}

void repeat_interleave(In self, In repeats, Int64 output_size, Out out) {
  out = take(self.flat(), 0, repeated_slices(repeats, self.count(), require_between(output_size, 0)));
}

void repeat_interleave_tensor(In repeats, Int64 output_size, Out out) {
  const Val slices = repeated_slices(repeats, repeats.count(), require_between(output_size, 0));
  out.assign(take(positions(repeats.count()), 0, slices));
}

void repeat_interleave_backward(In grad, In repeats, Int64 dim, Out out) {
  require_rank(grad, 1, kMaxRank);
  const int axis = axis_of(dim, grad);
  const Val sums = zeros(grad.shape_with(axis, repeats.count()), compute_type(grad.type()));
  accumulate(take(sums, axis, repeated_slices(repeats, repeats.count(), grad.size(axis))), grad.widened());
  out = sums.to(grad.type());
}

}  // namespace

std::vector<Operator> repeats() {
  const Parameter counts = index_tensor("repeats");
  const Header header = guessed("repeat_interleave");
  // clang-format off
  return with_guesses({
      {.name = "Repeat", .header = "repeat", .parameters = {"self", "repeats", "out"},
       .body = composite("out = self, tiled repeats[i] times along dimension i", repeat), .computes = kEveryType,
       .accepts = {tested(kFloat16And32 | kIndexTypes | kBool), manual()},
       .note = "Further counts add leading dimensions.",
       .limits = "At most 4 dimensions are repeated (the manual), or 3 if the first is not among them (the plug-in's "
                 "documents)."},
      {.name = "RepeatInterleaveIntWithDim", .header = "repeat_interleave",
       .parameters = {"self", "repeats", "dim", "outputSize", "out"},
       .body = composite("out[i] = self[i / repeats]", repeat_interleave_int_with_dim), .computes = kFloats | kIntegers | kBool,
       .accepts = {printed(kFloats | kIntegersAndBool, "huggingface/diffusers#10428, #10820")},
       .note = "`outputSize` is the size of `out` along `dim`."},
      {.name = "Expand", .parameters = {"self", "size", "out"}, .body = composite("out = self, broadcast to size", expand),
       .computes = kUsualTypes, .source = Source::kAnalogy, .note = "A size of -1 stays as it is."},
  }, {
      {.name = "RepeatInterleaveInt", .header = header, .parameters = {"self", "repeats", "outputSize", "out"},
       .body = composite("out[i] = element i / repeats of self", repeat_interleave_int), .computes = kUsualTypes,
       .accepts = {tested(kFloats), documented(kFloat16And32 | kIndexTypes | kInt16 | kBool)}},
      {.name = "RepeatInterleaveWithDim", .header = header, .parameters = {"self", counts, "dim", "outputSize", "out"},
       .body = composite("out = slice i of self, repeats[i] times, for each i", repeat_interleave_with_dim), .computes = kUsualTypes,
       .accepts = {tested(kFloats), documented(kFloat16And32 | kIndexTypes | kInt16 | kBool)}},
      {.name = "RepeatInterleave", .header = header, .parameters = {"self", counts, "outputSize", "out"},
       .body = composite("out = element i of self, repeats[i] times, for each i", repeat_interleave), .computes = kUsualTypes,
       .accepts = {tested(kFloats), like("RepeatInterleaveWithDim")}},
      {.name = "RepeatInterleaveTensor", .header = header, .parameters = {"repeats", "outputSize", "out"},
       .body = composite("out = i, repeats[i] times, for each i", repeat_interleave_tensor), .computes = kIndexTypes,
       .accepts = {tested(kIndexTypes)}},
      {.name = "RepeatInterleaveGrad", .parameters = {"yGrad", counts, "axis", "out"},
       .body = composite("out = the gradient of RepeatInterleaveWithDim", repeat_interleave_backward), .computes = kFloatsAndDouble,
       .accepts = {like("RepeatInterleaveWithDim")}},
  });
  // clang-format on
}

}  // namespace foothill::ops

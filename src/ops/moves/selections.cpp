// Operators whose result has a size that depends on the data. The caller makes each such output as large as it can get.
// The result is packed at its start, and phase two gives its descriptor the real shape.
#include "lower/values/kinds.h"
#include "ops/composite/composite.h"

namespace foothill::ops {
namespace {

struct Selection {
  Val ranks;    // for each element, how many are chosen up to it and with it
  Val sources;  // the positions of the chosen ones, and then zeros
  Val count;
};

Selection selection_of(const Val& flags) {
  const Val chosen = flags.to(kBool).flat().to(kInt64);
  const int64_t size = chosen.count();
  if (size == 0) return {chosen, chosen, constant(0, kInt64)};
  const Val ranks = stored_copy(scan(Primitive::kAdd, chosen, 0));
  // Those that are not chosen all land in an extra first place.
  const Val sources = zeros({size + 1}, kInt64);
  store(take(sources, 0, chosen * ranks), positions(size));
  return {ranks, sources.slice(0, 1, size), ranks.at(0, size - 1)};
}

// Only the first `count` slices of the value along the axis mean anything.
Resized store_packed(const Out& out, const Val& value, int axis, const Val& count) {
  if (!out.contiguous())
    refuse("{} is not contiguous, but an output whose size depends on the data must be", out.name());
  require_shape(out, value.shape());
  const int64_t blocks = count_of(Dims(value.shape()).first(axis));
  if (blocks == 1 || value.count() == 0) {
    out = value;
  } else {
    const int64_t block = value.count() / blocks;
    const Val packed_block = max(count, 1) * (block / value.size(axis));
    const Val place = positions_in(value.shape());
    out = take(value.flat(), 0, min(place / packed_block, blocks - 1) * block + fmod(place, packed_block));
  }
  return {out.binding(), static_cast<size_t>(axis)};
}

// kAxis is the axis of the output that runs through the elements.
template <int kAxis>
void nonzero(In self, Out out) {
  // PyTorch's plug-in looks at a lone number itself, and leaves no room if it is 0.
  if (self.rank() == 0 && out.shape() == Shape{0, 0}) return;
  const Selection found = selection_of(self);
  const Val coordinates = scratch({self.count(), std::ssize(self.shape())}, kInt64);
  for (int64_t step = self.count(); const int axis : self.count() > 0 ? all_axes(self) : Axes()) {
    step /= self.size(axis);
    store(coordinates.at(1, axis), fmod(found.sources / step, self.size(axis)));
  }
  report_size(found.count, {store_packed(out, coordinates.move_axis(0, kAxis), kAxis, found.count)});
}

void masked_select(In self, In mask, Out out) {
  const Shape shape = require_broadcast({self, mask});
  const Selection found = selection_of(mask.broadcast(shape));
  report_size(found.count, {store_packed(out, take(self.broadcast(shape).flat(), 0, found.sources), 0, found.count)});
}

// Stable sorts by each column in turn, from the last.
Val dictionary_order(const Val& rows) {
  Val order = argsort(rows.at(1, rows.size(1) - 1), 0, false);
  for (int64_t column = rows.size(1) - 1; column-- > 0;)
    order = stored_copy(take(order, 0, argsort(take(rows.at(1, column), 0, order), 0, false)));
  return order;
}

struct UniqueOutputs {
  const Out& values;
  const Out* inverse;
  const Out* counts;
};

// Of the slices along the axis, or without one of the elements.
void store_unique(const In& self, std::optional<int> along, bool sorts, UniqueOutputs outputs) {
  const int axis = along.value_or(0);
  const Val x = in_memory(along ? at_least_vector(self) : self.flat());
  const int64_t size = x.size(axis);
  if (size > 0) require_not_empty(self);
  const Val rows = x.move_axis(axis, 0).reshape({size, size > 0 ? x.count() / size : 1});
  const Val order = stored_copy(sorts ? dictionary_order(rows) : positions(size));
  const Val ordered = stored_copy(take(rows, 0, order)).widened();
  const Val differs = not_equal(ordered, take(ordered, 0, max(positions(size) - 1, 0))).to(kInt64);
  const Selection firsts = selection_of(stored_copy(max(largest(differs, {1}).flat(), equal(positions(size), 0))));

  std::vector<Resized> resized{
      store_packed(outputs.values, take(x, axis, take(order, 0, firsts.sources)), axis, firsts.count)};
  if (outputs.inverse != nullptr) {
    const Val inverse = scratch({size}, kInt64);
    store(take(inverse, 0, order), firsts.ranks - 1);
    *outputs.inverse = along ? inverse : inverse.reshape(self.shape());
  }
  if (outputs.counts != nullptr) {
    const Val counts = zeros({size}, kInt64);
    accumulate(take(counts, 0, firsts.ranks - 1), counts.number(1));
    resized.push_back(store_packed(*outputs.counts, counts, 0, firsts.count));
  }
  report_size(firsts.count, std::move(resized));
}

const Out* if_wanted(bool wanted, const Out& out) { return wanted ? &out : nullptr; }

void unique(In self, bool /*sorted*/, bool with_inverse, Out values, Out inverse) {
  store_unique(self, {}, true, {values, if_wanted(with_inverse, inverse), nullptr});
}

void unique2(In self, bool /*sorted*/, bool with_inverse, bool with_counts, Out values, Out inverse, Out counts) {
  store_unique(self, {}, true,
               {values, if_wanted(with_inverse || with_counts, inverse), if_wanted(with_counts, counts)});
}

void unique_dim(In self, bool /*sorted*/, bool /*with_inverse*/, Int64 dim, Out values, Out inverse, Out counts) {
  store_unique(self, axis_of(dim, self), true, {values, &inverse, &counts});
}

void unique_consecutive(In self, bool with_inverse, bool with_counts, Int64 dim, Out values, Out inverse, Out counts) {
  constexpr int64_t kNoDimension = 1000;
  store_unique(self, dim == kNoDimension ? std::nullopt : std::optional(axis_of(dim, self)), false,
               {values, if_wanted(with_inverse, inverse), if_wanted(with_counts, counts)});
}

}  // namespace

std::vector<Operator> selections() {
  const Parameter inverse{"inverseOut", {kInt64}};
  const Parameter counts{"countsOut", {kInt64}};
  // clang-format off
  return known_from(Evidence::kPlugIn, {
      {.name = "Nonzero", .parameters = {"self", "out"},
       .body = composite("out[i] = the coordinates of the i-th element of self that is not 0", nonzero<0>),
       .types = kUsualTypes, .out_types = {kInt64}, .note = "`out` shrinks from [count, rank]."},
      {.name = "NonzeroV2", .parameters = {"self", "out"},
       .body = composite("out[:, i] = the coordinates of the i-th element of self that is not 0", nonzero<1>),
       .types = kUsualTypes, .out_types = {kInt64}, .note = "`out` shrinks from [rank, count]."},
      {.name = "MaskedSelect", .parameters = {"self", mask_tensor("mask"), "out"},
       .body = composite("out = self[mask]", masked_select), .types = kUsualTypes, .note = "`out` shrinks from [count]."},
      {.name = "Unique", .parameters = {"self", "sorted", "returnInverse", "valueOut", inverse},
       .body = composite("valueOut = the distinct elements of self, in order; valueOut[inverseOut] = self", unique),
       .types = kRealTypes, .note = "`valueOut` shrinks from [count]."},
      {.name = "Unique2", .parameters = {"self", "sorted", "returnInverse", "returnCounts", "valueOut", inverse, counts},
       .body = composite("as Unique; countsOut = how often each occurs", unique2), .types = kRealTypes,
       .note = "`returnCounts` asks for `inverseOut` too."},
      {.name = "UniqueDim", .parameters = {"self", "sorted", "returnInverse", "dim", "valueOut", inverse, counts},
       .body = composite("as Unique2, for the slices along dim", unique_dim), .types = kRealTypes,
       .note = "All three outputs are always written."},
      {.name = "UniqueConsecutive", .parameters = {"self", "returnInverse", "returnCounts", "dim", "valueOut", inverse, counts},
       .body = composite("as UniqueDim, but only equal neighbours merge", unique_consecutive), .types = kRealTypes,
       .note = "A `dim` of 1000 means the elements."},
  });
  // clang-format on
}

}  // namespace foothill::ops

// Operators whose result has a size that depends on the data. The caller makes each such output as large as it can get.
// The result is packed at its start, and phase two gives its descriptor the real shape.
#include "lower/values/kinds.h"
#include "ops/composite/composite.h"
#include "ops/moves/families.h"
#include "ops/moves/indices.h"

namespace foothill::ops {
namespace {

// The flags are counted a part at a time, so that the counts take little memory.
constexpr int64_t kShortestPart = 1 << 18;
constexpr int64_t kMostParts = 1024;

// Some neighbouring candidates.
struct Part {
  int64_t first;
  Val chosen;  // 1 or 0
  Val places;  // for each, how many are chosen up to it and with it, less 1

  Val of(const Val& all) const { return all.slice(0, first, chosen.count()); }

  // Stores the chosen values to their places along the first axis, counted from `start`. The others land on the last
  // slice, which is beyond the result unless all are chosen.
  void pack(const Val& target, const Val& values, const Val& start = constant(0, kInt64)) const {
    store(take(target, 0, select(chosen, start + places, target.size(0) - 1)), values);
  }
};

// The flags are a vector. Returns how many are set.
Val for_each_part(const Val& flags, const std::function<void(const Part&)>& visit) {
  const int64_t length = std::max(kShortestPart, flags.count() / kMostParts);
  Val last_place = constant(-1, kInt64);
  for (int64_t first = 0; first < flags.count(); first += length) {
    const Val chosen = flags.slice(0, first, std::min(length, flags.count() - first)).to(kBool).to(kInt64);
    const Val places = stored_copy(last_place + scan(Primitive::kAdd, chosen, 0));
    visit({first, chosen, places});
    last_place = places.at(0, places.count() - 1);
  }
  return last_place + 1;
}

Val count_of_set(const Val& flags) { return in_memory(total(Primitive::kAdd, flags.to(kBool).to(kInt64))); }

// The output, with the largest shape that the result can have.
Val room_in(const Out& out, const Shape& shape, DType type) {
  if (!out.contiguous())
    refuse("{} is not contiguous, but an output whose size depends on the data must be", out.name());
  require_shape(out, shape);
  return out.expect(shape, type);
}

// kAxis is the axis of the output that runs through the elements.
template <int kAxis>
void nonzero(In self, Out out) {
  // PyTorch's plug-in looks at a lone number itself, and leaves no room if it is 0.
  if (self.rank() == 0 && out.shape() == Shape{0, 0}) return;
  const auto rank = static_cast<int64_t>(self.rank());
  const Val room = room_in(out, kAxis == 0 ? Shape{self.count(), rank} : Shape{rank, self.count()}, kInt64);
  const Val flags = self.to(kBool).flat();
  const Val packed_row = kAxis == 1 && rank > 1 ? count_of_set(flags) : constant(0, kInt64);
  const Val count = for_each_part(flags, [&](const Part& part) {
    for (int64_t step = self.count(); const int axis : all_axes(self)) {
      step /= self.size(axis);
      Val coordinates = part.of(positions(self.count()));
      if (step > 1) coordinates = coordinates / step;
      if (axis > 0) coordinates = fmod(coordinates, self.size(axis));
      kAxis == 0 ? part.pack(room.at(1, axis), coordinates)
                 : part.pack(room.flat(), coordinates, packed_row * int64_t{axis});
    }
  });
  report_size(count, {{out.binding(), kAxis}});
}

void masked_select(In self, In mask, Out out) {
  const Shape shape = require_broadcast({self, mask});
  const Val room = room_in(out, {count_of(shape)}, self.type());
  const Val values = self.broadcast(shape).flat();
  const Val count =
      for_each_part(mask.broadcast(shape).flat(), [&](const Part& part) { part.pack(room, part.of(values)); });
  report_size(count, {{out.binding(), 0}});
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
  const Val room = room_in(outputs.values, x.shape(), x.type());
  const Val order = sorts ? in_memory(dictionary_order(rows)) : positions(size);
  const Val earlier = max(positions(size) - 1, 0);
  const Val differs =
      not_equal(take(rows, 0, order).widened(), take(rows, 0, sorts ? take(order, 0, earlier) : earlier).widened());
  const Val firsts =
      stored_copy(max(largest(differs.to(kInt32), {1}).flat(), equal(positions(size), 0).to(kInt32)).to(kBool));

  std::vector<Resized> resized{{outputs.values.binding(), static_cast<size_t>(axis)}};
  std::optional<Val> inverse;
  std::optional<Val> counts;
  if (outputs.inverse != nullptr) inverse = outputs.inverse->expect(along ? Shape{size} : self.shape(), kInt64);
  if (outputs.counts != nullptr) {
    counts = room_in(*outputs.counts, {size}, kInt64);
    store(*counts, counts->number(0));
    resized.push_back({outputs.counts->binding(), 0});
  }
  // Each index of the axes before `axis` has a block of slices, and the blocks are packed end to end.
  const int64_t blocks = count_of(Dims(x.shape()).first(axis));
  const int64_t width = size > 0 ? x.count() / (blocks * size) : 0;
  const Val slices = x.reshape({blocks, size, width});
  const Val starts = blocks > 1 ? positions_in({blocks, 1}) * count_of_set(firsts) : constant(0, kInt64);
  const Val count = for_each_part(firsts, [&](const Part& part) {
    const Val sources = part.of(order);
    const Val chosen_slices = take(slices, 1, sources);
    part.pack(room.reshape({blocks * size, width}), blocks > 1 ? chosen_slices : chosen_slices.squeeze({0}), starts);
    if (inverse) store(elements_in_order(*inverse, self, sources), part.places);
    if (counts) accumulate(take(*counts, 0, part.places), counts->number(1));
  });
  report_size(count, std::move(resized));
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
  return known_from(Source::kPlugIn, {
      {.name = "Nonzero", .parameters = {"self", "out"},
       .body = composite("out[i] = the coordinates of the i-th element of self that is not 0", nonzero<0>),
       .computes = kUsualTypes, .out_types = {kInt64},
       .accepts = {tested(kFloat16And32 | kIndexTypes | kDouble | kBool), documented(kRealTypes)},
       .note = "`out` shrinks from [count, rank]."},
      {.name = "NonzeroV2", .parameters = {"self", "out"},
       .body = composite("out[:, i] = the coordinates of the i-th element of self that is not 0", nonzero<1>),
       .computes = kUsualTypes, .out_types = {kInt64}, .accepts = {tested({kBool}), like("Nonzero")},
       .note = "`out` shrinks from [rank, count]."},
      {.name = "MaskedSelect", .parameters = {"self", mask_tensor("mask"), "out"},
       .body = composite("out = self[mask]", masked_select), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32 | kIndexTypes), documented(kFloat16And32 | kIndexTypes | kInt16 | kBool)},
       .note = "`out` shrinks from [count]."},
      {.name = "Unique", .parameters = {"self", "sorted", "returnInverse", "valueOut", inverse},
       .body = composite("valueOut = the distinct elements of self, in order; valueOut[inverseOut] = self", unique),
       .computes = kRealTypes, .accepts = {tested(kFloat16And32 | kIntegersAndBool), like("Unique2")},
       .note = "`valueOut` shrinks from [count]."},
      {.name = "Unique2", .parameters = {"self", "sorted", "returnInverse", "returnCounts", "valueOut", inverse, counts},
       .body = composite("as Unique; countsOut = how often each occurs", unique2), .computes = kRealTypes,
       .accepts = {tested(kFloat16And32 | kIntegersAndBool), documented(kRealTypes)},
       .note = "`returnCounts` asks for `inverseOut` too."},
      {.name = "UniqueDim", .parameters = {"self", "sorted", "returnInverse", "dim", "valueOut", inverse, counts},
       .body = composite("as Unique2, for the slices along dim", unique_dim), .computes = kRealTypes,
       .accepts = {documented(kRealTypes)}, .note = "All three outputs are always written."},
      {.name = "UniqueConsecutive", .parameters = {"self", "returnInverse", "returnCounts", "dim", "valueOut", inverse, counts},
       .body = composite("as UniqueDim, but only equal neighbours merge", unique_consecutive), .computes = kRealTypes,
       .accepts = {tested(kFloat16And32 | kIndexTypes)}, .note = "A `dim` of 1000 means the elements."},
  });
  // clang-format on
}

}  // namespace foothill::ops

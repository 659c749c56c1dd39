// Sorting, order statistics and searching. Sorts are stable, and NaN is the largest.
#include <cmath>

#include "lower/values/kinds.h"
#include "ops/composite/composite.h"
#include "ops/rows/families.h"

namespace foothill::ops {
namespace {

void argsort(In self, Int64 dim, bool descending, Out out) {
  out = argsort(at_least_vector(self), axis_of(dim, self), descending).reshape(self.shape());
}

// The elements at `places` along the axis, and those places, in the outputs' shape.
void store_picked(const In& self, int axis, const Val& places, const Shape& shape, const Out& values,
                  const Out& indices) {
  values = pick(at_least_vector(self), {{axis, places}}).reshape(shape);
  indices = places.reshape(shape).to(indices.type());
}

Shape shape_of_one_from_each_row(const In& self, Int64 dim, bool keep_dim) {
  const Axes axes = axes_of(dim, self);
  require_terms(self, axes);
  return axes.empty() ? Shape() : kept_if(keep_dim, self.slice(axes[0], 0, 1), axes).shape();
}

void sort(In self, bool /*stable*/, Int64 dim, bool descending, Out values, Out indices) {
  const int axis = axis_of(dim, self);
  store_picked(self, axis, argsort(at_least_vector(self), axis, descending), self.shape(), values, indices);
}

void topk(In self, Int64 k, Int64 dim, bool from_largest, bool /*sorted*/, Out values, Out indices) {
  const int axis = axis_of(dim, self);
  const Val x = at_least_vector(self);
  const Val first = first_in_order(x, axis, from_largest, require_between(k, self.rank() == 0 ? 1 : 0, x.size(axis)));
  store_picked(self, axis, first, self.rank() == 0 ? Shape() : first.shape(), values, indices);
}

void kthvalue(In self, Int64 k, Int64 dim, bool keep_dim, Out values, Out indices) {
  const int axis = axis_of(dim, self);
  const Shape shape = shape_of_one_from_each_row(self, dim, keep_dim);
  const Val x = at_least_vector(self);
  const Val skipped = argument(Value::of(require_between(k, 1, x.size(axis)) - 1), kInt64);
  store_picked(self, axis, nth_in_order(x, axis, skipped), shape, values, indices);
}

// Of two in the middle, the lower. Unless NaNs are skipped, the first of them is the median.
Val place_of_median(const Val& x, int axis, bool skips_nan) {
  const int64_t size = x.size(axis);
  const Val numbers = size - sum(is_nan(x.widened()).to(kInt64), {axis});
  const Val rank = skips_nan ? max(numbers - 1, 0) / 2 : select(numbers < size, numbers, (size - 1) / 2);
  return nth_in_order(x, axis, rank);
}

template <bool kSkipsNan>
void median_dim(In self, Int64 dim, bool keep_dim, Out values, Out indices) {
  const int axis = axis_of(dim, self);
  const Shape shape = shape_of_one_from_each_row(self, dim, keep_dim);
  store_picked(self, axis, place_of_median(at_least_vector(self), axis, kSkipsNan), shape, values, indices);
}

template <bool kSkipsNan>
void median(In self, Out out) {
  if (self.count() == 0) return out = constant(NAN, kFloat).to(self.type());
  const Val x = self.flat();
  out = pick(x, {{0, place_of_median(x, 0, kSkipsNan)}}).reshape({});
}

void store_ranks(const In& keys, const Val& values, DType type, bool as_int32, bool right, OptionalIn sorter,
                 const Out& out) {
  require_rank(keys, 1, kMaxRank);
  if (keys.rank() > 1 && (values.rank() != keys.rank() || values.shape_with(-1, 0) != keys.shape_with(-1, 0))) {
    refuse("{} has shape {}, but it must have rank 1, or the shape of self, {}, apart from its last size", keys.name(),
           to_text(keys.shape()), to_text(values.shape()));
  }
  if (sorter) require_same_shape(*sorter, keys);
  const Val sorted = sorter ? pick(keys, {{-1, *sorter}}) : Val(keys);
  const Val ranks = sorted_rank(sorted.to(type).widened(), at_least_vector(values).to(type).widened(), right);
  out = ranks.reshape(values.shape()).to(as_int32 ? kInt32 : kInt64);
}

void searchsorted(In keys, In self, bool as_int32, bool right, OptionalIn sorter, Out out) {
  store_ranks(keys, self, deduced_type({keys, self}), as_int32, right, sorter, out);
}

void searchsorted_scalar(In keys, ScalarIn self, bool as_int32, bool right, OptionalIn sorter, Out out) {
  const DType type = deduced_type({keys}, {self});
  store_ranks(keys, self.to(type), type, as_int32, right, sorter, out);
}

void bucketize(In self, In boundaries, bool as_int32, bool right, Out out) {
  require_rank(boundaries, 1);
  searchsorted(boundaries, self, as_int32, right, std::nullopt, out);
}

Val matches(const In& tensor, const ScalarIn& scalar) {
  const DType type = deduced_type({tensor}, {scalar});
  return equal(tensor.to(type).widened(), scalar.to(type).widened()).to(kInt32);
}

void isin_scalar_tensor(ScalarIn element, In tests, bool /*unique*/, bool invert, Out out) {
  const Val found = total(Primitive::kMax, matches(tests, element));
  out = (invert ? found <= 0 : found > 0).to(kBool);
}

void isin_tensor_scalar(In elements, ScalarIn test, bool /*unique*/, bool invert, Out out) {
  out = (invert ? 1 - matches(elements, test) : matches(elements, test)).to(kBool);
}

}  // namespace

std::vector<Operator> sorting() {
  const Parameter indices = index_tensor("indicesOut");
  const std::vector<Parameter> along{"self", "dim", "keepDim", "valuesOut", indices};
  const std::vector<Parameter> search{"sortedSequence", "self", "outInt32", "right", index_tensor("sorter"), "out"};
  const std::vector<Parameter> is_in{"element", "testElements", "assumeUnique", "invert", "out"};
  constexpr const char* kRank = "out = how many of sortedSequence are below self, or with right not above it";
  constexpr const char* kIsIn = "out = (element is among testElements) != invert";
  // clang-format off
  std::vector<Operator> table = known_from(Source::kPlugIn, {
      {.name = "Sort", .parameters = {"self", "stable", "dim", "descending", "valuesOut", indices},
       .body = composite("valuesOut = self in order; indicesOut = their positions", sort), .computes = kRealTypes,
       // A model in transformers sorts a mask, but it was not seen on a card.
       .accepts = {tested(kFloat16And32 | kInt64), documented(kFloats | kIntegers), presumed({kBool})},
       .note = "It is always stable."},
      {.name = "Topk", .parameters = {"self", "k", "dim", "largest", "sorted", "valuesOut", indices},
       .body = composite("valuesOut = the k largest or smallest of self; indicesOut = their positions", topk),
       .computes = kRealTypes, .accepts = {tested(kFloat16And32), documented(kFloatsAndDouble | kIntegers)},
       .note = "They are always sorted."},
      {.name = "Kthvalue", .parameters = {"self", "k", "dim", "keepdim", "valuesOut", indices},
       .body = composite("valuesOut = the k-th smallest of self, counted from 1; indicesOut = its position", kthvalue),
       .computes = kRealTypes, .accepts = {tested({kFloat}), documented(kFloat16And32 | kInt32)}},
      {.name = "Median", .parameters = {"self", "out"},
       .body = composite("out = the lower median of self", median<false>), .computes = kRealTypes,
       .accepts = {tested({kFloat16}), documented(kFloats | kIntegers)}},
      {.name = "NanMedian", .parameters = {"self", "out"},
       .body = composite("out = the lower median of the numbers in self", median<true>), .computes = kRealTypes},
      {.name = "MedianDim", .parameters = along,
       .body = composite("valuesOut = the lower median of self; indicesOut = its position", median_dim<false>), .computes = kRealTypes,
       .accepts = {tested({kFloat16}), documented(kFloats | kIntegers)}},
      {.name = "NanMedianDim", .parameters = along,
       .body = composite("valuesOut = the lower median of the numbers in self; indicesOut = its position", median_dim<true>),
       .computes = kRealTypes},
      {.name = "SearchSorted", .parameters = search, .body = composite(kRank, searchsorted), .computes = kRealTypes,
       .out_types = kIndexTypes,
       .accepts = {tested(kIndexTypes | kFloat | kDouble), documented(kFloat16And32 | kIntegers | kDouble)}},
      {.name = "SearchSorteds", .parameters = search, .body = composite(kRank, searchsorted_scalar), .computes = kRealTypes,
       .out_types = kIndexTypes, .accepts = {tested(kIndexTypes | kFloat), like("SearchSorted")}},
      {.name = "Bucketize", .parameters = {"self", "boundaries", "outInt32", "right", "out"},
       .body = composite("out = how many of boundaries are below self, or with right not above it", bucketize),
       .computes = kRealTypes, .out_types = kIndexTypes, .accepts = {like("SearchSorted")}},
      {.name = "IsInScalarTensor", .parameters = is_in, .body = composite(kIsIn, isin_scalar_tensor), .computes = kRealTypes,
       .out_types = {kBool}, .accepts = {tested(kIndexTypes | kInt16), documented(kFloatsAndDouble | kIntegers)}},
      {.name = "IsInTensorScalar", .parameters = is_in, .body = composite(kIsIn, isin_tensor_scalar), .computes = kRealTypes,
       .out_types = {kBool}, .accepts = {tested(kIndexTypes | kInt16), documented(kFloatsAndDouble | kIntegers)}},
  });
  table.push_back(
      {.name = "Argsort", .header = "argsort", .parameters = {"self", "dim", "descending", "out"},
       .body = composite("out = the positions that put self in order", argsort), .computes = kFloats | kIntegers,
       .out_types = {kInt64}, .accepts = {manual()}, .guessed = "the sort is stable, and NaN is the largest"});
  // clang-format on
  return table;
}

}  // namespace foothill::ops

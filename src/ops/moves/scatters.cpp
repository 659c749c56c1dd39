// Operators that write the elements that an index or a mask names. Of repeated indices the last wins, and sums go in
// the order of the indices and are rounded once.
//
// In place they touch no other element, since another stream may be writing those.
#include <algorithm>

#include "lower/values/stand_ins.h"
#include "ops/composite/composite.h"
#include "ops/elementwise/formulas.h"
#include "ops/moves/families.h"
#include "ops/moves/indices.h"

namespace foothill::ops {
namespace {

// From an array in the shape of `self`, at least a vector, to the elements that are named.
using Selector = std::function<Val(const Val&)>;

Val target_for(const In& self, const Out& out) { return at_least_vector(out.expect(self.shape(), self.type())); }

// Binding drops this copy if the two turn out to be one view. Whatever else reads self has to come before it.
void start_as(const Val& target, const In& self, const Out& out) {
  if (!out.is(self)) store(target, at_least_vector(self));
}

// Without a combiner the values replace those of self.
void put(const In& self, const Selector& select_from, const Val& values, std::optional<Primitive> combiner,
         const Out& out) {
  const Val target = target_for(self, out);
  const Val named = select_from(target);
  if (!combiner || compute_type(self.type()) == self.type()) {
    start_as(target, self, out);
    return combiner ? accumulate(named, values, *combiner) : store(named, values);
  }
  const Val wide = StandIns(named).make(compute_type(self.type()));
  store(wide, out.is(self) ? named : select_from(at_least_vector(self)));
  accumulate(wide, values.widened(), *combiner);
  start_as(target, self, out);
  store(named, wide);
}

std::optional<Primitive> sum_if(bool accumulates) {
  return accumulates ? std::optional(Primitive::kAdd) : std::nullopt;
}

Selector slices_named(const In& self, Int64 dim, const In& index, const Val& places) {
  require_rank(index, 0, 1);
  return [=, axis = axis_of(dim, self)](const Val& x) { return slices_of(x, self, axis, at_least_vector(places)); };
}

void put_slices(const In& self, Int64 dim, const In& index, const In& source, const Val& values,
                std::optional<Primitive> combiner, const Out& out) {
  require_same_type(source, self);
  const Selector named = slices_named(self, dim, index, index);
  const Shape shape = named(at_least_vector(self)).shape();
  if (at_least_vector(source).shape() != shape) require_shape(source, shape);
  put(self, named, values, combiner, out);
}

void index_copy(In self, Int64 dim, In index, In source, Out out) {
  put_slices(self, dim, index, source, source, {}, out);
}

void index_add(In self, Int64 dim, In index, In source, ScalarIn alpha, Out out) {
  const Val terms = source.widened() * alpha.to(compute_type(source.type()));
  put_slices(self, dim, index, source, terms, Primitive::kAdd, out);
}

void index_add_v2(In self, Int64 dim, In index, In source, ScalarIn alpha, Int64 mode, Out out) {
  require_between(mode, 0, 0);
  index_add(self, dim, index, source, alpha, out);
}

void index_fill(In self, Int64 dim, In index, ScalarIn value, Out out) {
  const Val places = wrapped(index, at_least_vector(self).size(axis_of(dim, self)));
  put(self, slices_named(self, dim, index, places), value.to(self.type()), {}, out);
}

void index_fill_tensor(In self, Int64 dim, Ints index, ScalarIn value, Out out) {
  const int axis = axis_of(dim, self);
  const Val target = target_for(self, out);
  start_as(target, self, out);
  const int64_t size = target.size(axis);
  Shape filled(index.size());
  for (size_t i = 0; i < index.size(); ++i) {
    const int64_t position = require_between(index[i], -size, size - 1);
    filled[i] = position < 0 ? position + size : position;
  }
  std::ranges::sort(filled);
  // Each run of neighbours is one store.
  for (auto first = filled.begin(); first != filled.end();) {
    const auto gap = std::adjacent_find(first, filled.end(), [](int64_t a, int64_t b) { return b - a > 1; });
    const auto end = gap == filled.end() ? gap : gap + 1;
    store(target.slice(axis, *first, end[-1] - *first + 1), value.to(self.type()));
    first = end;
  }
}

void index_put(InOut self, const std::vector<In>& indices, In values, bool accumulates, bool /*unsafe*/) {
  require_same_type(values, self);
  const Selector named = [&](const Val& x) { return indexed(x, self, indices); };
  require_broadcast_to(values, named(self).shape());
  put(self, named, values, sum_if(accumulates), self);
}

void inplace_put(InOut self, In index, In source, bool accumulates) {
  require_same_type(source, self);
  require_count(source, index.count());
  const Selector named = [&](const Val& x) { return elements_in_order(x, self, wrapped(index.flat(), self.count())); };
  put(self, named, source.flat(), sum_if(accumulates), self);
}

enum Reduction : uint8_t { kReplace, kSum, kProduct, kLargest, kSmallest, kMean };

std::optional<Primitive> combiner_of(int64_t reduction) {
  using enum Primitive;
  constexpr std::optional<Primitive> kCombiners[] = {std::nullopt, kAdd, kMul, kMax, kMin, kAdd};
  return kCombiners[reduction];
}

Selector elements_named(const In& self, Int64 dim, const In& index) {
  return [=, axis = axis_of(dim, self)](const Val& x) { return elements_of(x, self, axis, index); };
}

// The corner of src that has the shape of index.
Val scattered_part(const In& self, const In& index, const In& src) {
  require_same_type(src, self);
  const Val places = at_least_vector(index);
  Val part = at_least_vector(src);
  for (const int axis : index.count() > 0 ? all_axes(places) : Axes()) {
    if (part.rank() != places.rank() || part.size(axis) < places.size(axis)) {
      refuse("{} has shape {}, but it must have the rank of {}, {}, and no smaller size", src.name(),
             to_text(src.shape()), index.name(), to_text(index.shape()));
    }
    part = part.slice(axis, 0, places.size(axis));
  }
  return part;
}

void scatter(In self, Int64 dim, In index, In src, Int64 reduce, Out out) {
  put(self, elements_named(self, dim, index), scattered_part(self, index, src),
      combiner_of(require_between(reduce, kReplace, kProduct)), out);
}

void scatter_value(In self, Int64 dim, In index, ScalarIn value, Int64 reduce, Out out) {
  put(self, elements_named(self, dim, index), value.to(self.type()),
      combiner_of(require_between(reduce, kReplace, kProduct)), out);
}

void scatter_add(In self, Int64 dim, In index, In src, Out out) { scatter(self, dim, index, src, {"", kSum}, out); }

void scatter_reduce(In self, Int64 dim, In index, In src, Int64 reduce, bool includes_self, Out out) {
  if (require_between(reduce, kReplace, kMean) == kReplace) return scatter(self, dim, index, src, reduce, out);
  const Primitive combiner = combiner_of(reduce).value();
  const Selector named = elements_named(self, dim, index);
  const Val terms = scattered_part(self, index, src);
  if (includes_self && reduce != kMean) return put(self, named, terms, combiner, out);

  const Val target = target_for(self, out);
  const StandIns stand_ins(named(target));
  Val result = stand_ins.make(compute_type(self.type()));
  store(result, includes_self ? named(at_least_vector(self)) : identity(combiner, result.type()));
  accumulate(result, terms.widened(), combiner);
  if (reduce == kMean) {
    const Val counts = stand_ins.make(kInt64);
    store(counts, argument(includes_self, kInt64));
    accumulate(counts, counts.number(1));
    // Only a bad index has no count.
    const Val divisor = max(counts, 1).to(result.type());
    result = is_integral(result.type()) ? floored_quotient(result, divisor) : result / divisor;
  }
  start_as(target, self, out);
  store(named(target), result);
}

void masked_scatter(InOut self, In mask, In source) {
  require_same_type(source, self);
  require_broadcast_to(mask, self.shape());
  const Val chosen = mask.to(kBool).broadcast(self.shape()).flat().to(self.count() > INT32_MAX ? kInt64 : kInt32);
  const Val ranks = scan(Primitive::kAdd, chosen, 0);
  // Element 0 serves those that are not chosen. An empty source gets one, which no chosen element may take.
  const bool is_empty = source.count() == 0;
  const Val table = is_empty ? zeros({1}, source.type()) : source.flat();
  const Val values = take(table, 0, in_memory(chosen * (is_empty ? ranks : ranks - 1))).reshape(self.shape());
  self = where(mask, values.widened(), self.widened()).to(self.type());
}

void fill_diagonal(InOut self, ScalarIn value, bool wraps) {
  require_rank(self, 2, kMaxRank);
  if (self.rank() > 2) require_shape(self, Shape(self.rank(), self.size(0)));
  if (self.count() == 0) return;
  const int64_t columns = self.size(1);
  const bool goes_on = wraps && self.rank() == 2 && self.size(0) > columns;
  // A diagonal that wraps skips one row each time.
  const Val along = positions(goes_on ? (self.count() + columns) / (columns + 1) : std::min(self.size(0), columns));
  std::vector<Index> diagonal{{0, along + along / columns}};
  for (const int axis : axes_between(1, self.rank())) diagonal.push_back({axis, fmod(along, columns)});
  store(pick(self, diagonal), value.to(self.type()));
}

}  // namespace

std::vector<Operator> scatters() {
  const Parameter index = index_tensor("index");
  constexpr const char* kReduce = "`reduce` is 0 to replace, 1 to add and 2 to multiply.";
  // clang-format off
  return with_guesses({
      {.name = "IndexCopy", .header = "index_copy", .parameters = {"selfRef", "dim", index, "source", "outRef"},
       .body = composite("outRef = selfRef; outRef[index[i]] = source[i]", index_copy), .computes = kUsualTypes,
       .accepts = {tested({kFloat, kBFloat16}), manual()},
       .has_inplace_form = true, .guessed = "`index` has rank 0 or 1, and no negative value; of repeated indices the last wins"},
      {.name = "IndexFillTensor", .header = "index_fill_tensor",
       .parameters = {"self", "dim", "index", {"value", kEveryType}, "out"},
       .body = composite("out = self; out[index[i]] = value", index_fill_tensor), .computes = kFloats | kIndexTypes | kBool,
       .accepts = {manual()}, .has_inplace_form = true, .guessed = "a negative index counts from the end"},
  }, {
      {.name = "IndexFill", .parameters = {"self", "dim", index, "value", "out"},
       .body = composite("out = self; out[index[i]] = value", index_fill), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32 | kInt32), documented(kFloat16And32 | kIndexTypes | kBool)},
       .has_inplace_form = true},
      {.name = "IndexAdd", .parameters = {"self", "dim", index, "source", "alpha", "out"},
       .body = composite("out = self; out[index[i]] += alpha * source[i]", index_add), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32 | kInt8 | kUInt8 | kInt32), documented(kFloat16And32 | kIntegersAndBool),
                   sent({kBFloat16}, "transformers")}},
      {.name = "IndexAddV2", .parameters = {"self", "dim", index, "source", "alpha", "mode", "out"},
       .body = composite("out = self; out[index[i]] += alpha * source[i]", index_add_v2), .computes = kUsualTypes,
       .accepts = {like("IndexAdd")}, .note = "`mode` must be 0, which is all that the plug-in sends."},
      {.name = "IndexPutImpl", .parameters = {"selfRef", "indices", "values", "accumulate", "unsafe"},
       .body = composite("selfRef[indices] = values, or += with accumulate", index_put), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32 | kUInt8 | kBool), sent({kBFloat16, kInt64}, "transformers")},
       .note = "`indices` is as in Index. They are checked even with `unsafe`."},
      {.name = "InplacePut", .parameters = {"selfRef", index, "source", "accumulate"},
       .body = composite("element index[i] of selfRef = source[i], or += with accumulate", inplace_put), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32 | kInt32), documented(kFloat16And32 | kIntegers | kComplexTypes)}},
      {.name = "Scatter", .parameters = {"self", "dim", index, "src", "reduce", "out"},
       .body = composite("out = self; out[index[i, j], j] = src[i, j], for dim 0", scatter), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32), documented(kFloat16And32 | kInt16 | kInt32 | kBool), presumed({kInt64})},
       .has_inplace_form = true, .note = kReduce},
      {.name = "ScatterValue", .header = guessed("scatter"), .parameters = {"self", "dim", index, "value", "reduce", "out"},
       .body = composite("out = self; out[index[i, j], j] = value, for dim 0", scatter_value), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32), like("Scatter")}, .has_inplace_form = true, .note = kReduce},
      {.name = "ScatterAdd", .parameters = {"self", "dim", index, "src", "out"},
       .body = composite("out = self; out[index[i, j], j] += src[i, j], for dim 0", scatter_add), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32), documented(kRealTypes)}},
      {.name = "ScatterReduce", .parameters = {"self", "dim", index, "src", "reduce", "includeSelf", "out"},
       .body = composite("out = self; out[k, j] = the reduction of the src[i, j] with index[i, j] == k, for dim 0", scatter_reduce),
       .computes = kRealTypes, .accepts = {tested({kFloat})}, .has_inplace_form = true,
       .note = "`reduce` from 0 to 5 is the last, the sum, the product, the largest, the smallest and the mean."},
      {.name = "InplaceMaskedScatter", .parameters = {"selfRef", mask_tensor("mask"), "source"},
       .body = composite("selfRef[mask] = the first elements of source", masked_scatter), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32 | kIndexTypes), documented(kRealTypes)}},
      {.name = "InplaceFillDiagonal", .parameters = {"selfRef", "value", "wrap"},
       .body = composite("selfRef[i, i] = value", fill_diagonal), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32), documented(kRealTypes.without(kBFloat16))}},
  });
  // clang-format on
}

}  // namespace foothill::ops

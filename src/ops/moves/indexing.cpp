// Operators that read or write the slices that an index names.
#include <algorithm>

#include "ops/composite/composite.h"

namespace foothill::ops {
namespace {

// No index can be right for an empty axis, so that fault is seen in phase one.
Val slices_of(const Val& x, const In& self, int axis, const Val& index) {
  if (x.size(axis) == 0 && index.count() > 0)
    refuse("{} has shape {}, but dimension {} may not be empty unless index is", self.name(), to_text(self.shape()),
           axis);
  return take(x, axis, index);
}

void index_select(In self, Int64 dim, In index, Out out) {
  require_rank(index, 0, 1);
  const Val slices = slices_of(at_least_vector(self), self, axis_of(dim, self), at_least_vector(index));
  out = self.rank() == 0 && slices.count() == 1 ? slices.reshape({}) : slices;
}

void gather_v2(In self, Int64 dim, In index, Out out) {
  const Val x = at_least_vector(self);
  const int axis = axis_of(dim, self);
  const Val given = index.to(kInt64);
  // An index that is too far below 0 stays as it is, for the message.
  const Val counts_from_end = (given < 0) * (given >= -x.size(axis));
  out = slices_of(x, self, axis, given + counts_from_end * x.size(axis));
}

// The output, holding the values of self.
Val starting_as(const In& self, const Out& out) {
  if (out.is(self)) return at_least_vector(out);
  const Val target = out.expect(self.shape(), self.type());
  store(target, self);
  return at_least_vector(target);
}

void index_copy(In self, Int64 dim, In index, In source, Out out) {
  require_rank(index, 0, 1);
  require_same_type(source, self);
  const int axis = axis_of(dim, self);
  const Val slices = slices_of(starting_as(self, out), self, axis, at_least_vector(index));
  if (at_least_vector(source).shape() != slices.shape()) require_shape(source, slices.shape());
  store(slices, source);
}

void index_fill(In self, Int64 dim, Ints index, ScalarIn value, Out out) {
  const int axis = axis_of(dim, self);
  const Val target = starting_as(self, out);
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

}  // namespace

std::vector<Operator> indexing() {
  const Parameter index{"index", kIndexTypes};
  // clang-format off
  return {
      {.name = "IndexSelect", .header = "index_select", .parameters = {"self", "dim", index, "out"},
       .body = composite("out[i] = self[index[i]]", index_select), .types = kUsualTypes,
       .note = "`index` has rank 0 or 1, and no negative value."},
      {.name = "GatherV2", .header = "gather_v2", .parameters = {"self", "dim", index, "out"},
       .body = composite("out[i] = self[index[i]]", gather_v2), .types = kUsualTypes,
       .note = "The shape of `index` replaces the dimension. A negative index counts from the end."},
      {.name = "IndexCopy", .header = "index_copy", .parameters = {"selfRef", "dim", index, "source", "outRef"},
       .body = composite("outRef = selfRef; outRef[index[i]] = source[i]", index_copy), .types = kUsualTypes,
       .has_inplace_form = true, .guessed = "`index` has rank 0 or 1, and no negative value; of repeated indices the last wins"},
      {.name = "IndexFillTensor", .header = "index_fill_tensor",
       .parameters = {"self", "dim", "index", {"value", kEveryType}, "out"},
       .body = composite("out = self; out[index[i]] = value", index_fill), .types = kFloats | kIndexTypes | kBool,
       .has_inplace_form = true, .guessed = "a negative index counts from the end"},
  };
  // clang-format on
}

}  // namespace foothill::ops

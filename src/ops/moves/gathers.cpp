// Operators that read the elements that an index names.
#include "ops/composite/composite.h"
#include "ops/moves/families.h"
#include "ops/moves/indices.h"

namespace foothill::ops {
namespace {

void index_select(In self, Int64 dim, In index, Out out) {
  require_rank(index, 0, 1);
  const Val slices = slices_of(at_least_vector(self), self, axis_of(dim, self), at_least_vector(index));
  out = self.rank() == 0 && slices.count() == 1 ? slices.reshape({}) : slices;
}

void gather_v2(In self, Int64 dim, In index, Out out) {
  const Val x = at_least_vector(self);
  const int axis = axis_of(dim, self);
  out = slices_of(x, self, axis, wrapped(index, x.size(axis)));
}

void gather_v3(In self, Int64 dim, In index, Int64 batch_dims, Int64 mode, Out out) {
  require_between(batch_dims, 0, 0);
  require_between(mode, 0, 1);
  out = slices_of(at_least_vector(self), self, axis_of(dim, self), index);
}

void gather(In self, Int64 dim, In index, Out out) {
  out = elements_of(at_least_vector(self), self, axis_of(dim, self), index).reshape(index.shape());
}

void index(In self, const std::vector<In>& indices, Out out) {
  if (out.count() == 0 && empty_indices_give(self, indices, out.shape())) return require_same_type(out, self);
  out = indexed(self, self, indices);
}

void take(In self, In index, Out out) { out = slices_of(self.flat(), self, 0, wrapped(index, self.count())); }

void one_hot(In self, Int64 classes, In on, In off, Int64 axis, Out out) {
  require_same_type(off, on);
  for (const In& value : {on, off}) require_count(value, 1);
  const Val is_on = equal(self.to(kInt64).unsqueeze(-1), positions(require_between(classes, 0)));
  const auto place = static_cast<int>(require_between(axis, -1, std::ssize(self.shape())));
  out = where(is_on, on.reshape({}).widened(), off.reshape({}).widened()).move_axis(-1, place).to(on.type());
}

}  // namespace

std::vector<Operator> gathers() {
  using enum Source;
  const Parameter places = index_tensor("index");
  // clang-format off
  return {
      {.name = "IndexSelect", .header = "index_select", .parameters = {"self", "dim", places, "out"},
       .body = composite("out[i] = self[index[i]]", index_select), .computes = kUsualTypes,
       .accepts = {tested(kFloats | kIntegers), manual()}, .note = "`index` has rank 0 or 1, and no negative value."},
      {.name = "GatherV2", .header = "gather_v2", .parameters = {"self", "dim", places, "out"},
       .body = composite("out[i] = self[index[i]]", gather_v2), .computes = kUsualTypes, .accepts = {manual()},
       .note = "The shape of `index` replaces the dimension. A negative index counts from the end."},
      {.name = "GatherV3", .parameters = {"self", "dim", places, "batchDims", "mode", "out"},
       .body = composite("out[i] = self[index[i]]", gather_v3), .computes = kUsualTypes,
       .accepts = {tested(kRealTypes.without(kInt16)), documented(kUsualTypes)}, .source = kPlugIn,
       .note = "The shape of `index` replaces the dimension, and no index is negative. `batchDims` must be 0.",
       .guessed = "`mode`, 0 or 1, is a hint about speed"},
      {.name = "Gather", .parameters = {"self", "dim", places, "out"},
       .body = composite("out[i, j] = self[index[i, j], j], for dim 0", gather), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32 | kIndexTypes), documented(kFloat16And32 | kIndexTypes | kInt16 | kBool)},
       .source = kPlugIn},
      {.name = "Index", .parameters = {"self", "indices", "out"}, .body = composite("out = self[indices]", index),
       .computes = kUsualTypes,
       .accepts = {refused({kComplex64}, "huggingface/diffusers#12979"),
                   tested(kFloat16And32 | kIndexTypes | kInt16 | kBool), sent({kBFloat16}, "transformers")}, .source = kPlugIn,
       .note = "A member of `indices` is INT32 or INT64, or has the shape [0] and takes its whole dimension."},
      {.name = "Take", .parameters = {"self", places, "out"},
       .body = composite("out[i] = element index[i] of self, in row-major order", take), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32 | kIntegers.without(kInt32)),
                   documented(kFloat16And32 | kIndexTypes | kInt16 | kBool)}, .source = kPlugIn},
      {.name = "OneHot", .parameters = {{"self", kIntegers}, "numClasses", "onValue", "offValue", "axis", "out"},
       .body = composite("out[i, c] = self[i] == c ? onValue : offValue", one_hot), .computes = kRealTypes,
       .accepts = {tested(kIndexTypes), documented(kIndexTypes)}, .source = kPlugIn},
  };
  // clang-format on
}

}  // namespace foothill::ops

// The largest and the smallest elements, and their positions. The first of equals wins, and NaN beats any number.
#include "ops/composite/composite.h"
#include "ops/rows/families.h"

namespace foothill::ops {
namespace {

using Primitive::kMax, Primitive::kMin;

void store_extreme(Primitive which, const In& self, const Axes& axes, bool keep_dims, const Out& out) {
  require_terms(self, axes);
  out = kept_if(keep_dims, reduce(which, self.widened(), axes), axes).to(self.type());
}

template <Primitive kWhich>
void max_or_min(In self, Out out) {
  store_extreme(kWhich, self, all_axes(self), false, out);
}

template <Primitive kWhich>
void amax_or_amin(In self, Ints dims, bool keep_dims, Out out) {
  store_extreme(kWhich, self, named_or_all(dims, self), keep_dims, out);
}

void aminmax(In self, Ints dims, bool keep_dims, Out least, Out most) {
  amax_or_amin<kMin>(self, dims, keep_dims, least);
  amax_or_amin<kMax>(self, dims, keep_dims, most);
}
void aminmax_dim(In self, Int64 dim, bool keep_dim, Out least, Out most) {
  aminmax(self, {dim.name, {&dim.value, 1}}, keep_dim, least, most);
}
void aminmax_all(In self, Out least, Out most) { aminmax(self, {}, false, least, most); }

template <Primitive kWhich>
void argmax_or_argmin(In self, Int64 dim, bool keep_dim, Out out) {
  const Axes axes = axes_of(dim, self);
  if (axes.empty()) return out = constant(0, compute_type(out.type()));
  require_terms(self, axes);
  const Val x = self.widened();
  // FLOATs are the quicker to compare, as far as they hold every position. AVX2 converts to them only from INT32.
  Val places = positions_along(x, axes[0]);
  if (x.size(axes[0]) <= 1 << 24) places = places.to(kInt32).to(kFloat);
  const Val position = first_place_of(reduce(kWhich, x, axes), x, places, axes);
  out = kept_if(keep_dim, position, axes).to(out.type());
}

template <Primitive kWhich>
void max_or_min_dim(In self, Int64 dim, bool keep_dim, Out out, Out indices) {
  store_extreme(kWhich, self, axes_of(dim, self), keep_dim, out);
  argmax_or_argmin<kWhich>(self, dim, keep_dim, indices);
}

// Here the last of equals wins, as in PyTorch.
template <Primitive kWhich>
void cummax_or_cummin(In self, Int64 dim, Out out, Out indices) {
  const int axis = axis_of(dim, self);
  const Val x = at_least_vector(self).widened();
  const Val so_far = scan(kWhich, x, axis);
  const Val records = where(max(equal(x, so_far), is_nan(x)), positions_along(x, axis), 0);
  out = so_far.reshape(self.shape()).to(self.type());
  indices = scan(kMax, records, axis).reshape(self.shape()).to(indices.type());
}

}  // namespace

std::vector<Operator> extremes() {
  const std::vector<Parameter> along{"self", "dim", "keepdim", "out"};
  const std::vector<Parameter> with_positions{"self", "dim", "keepdim", "out", index_tensor("indices")};
  const std::vector<Parameter> running{"self", "dim", "valuesOut", index_tensor("indicesOut")};
  const std::vector<Parameter> both{"self", "dim", "keepDim", "minOut", "maxOut"};
  constexpr const char* kBoth = "minOut = min(self); maxOut = max(self)";
  // clang-format off
  std::vector<Operator> table = known_from(Source::kPlugIn, {
      {.name = "Max", .parameters = {"self", "out"}, .body = composite("out = max(self)", max_or_min<kMax>), .computes = kRealTypes,
       .accepts = {tested(kFloat16And32 | kIndexTypes | kDouble | kInt8), documented(kFloats | kInt64 | kBool),
                   sent({kInt16}, "PyTorch's plug-in")}},
      {.name = "Min", .parameters = {"self", "out"}, .body = composite("out = min(self)", max_or_min<kMin>), .computes = kRealTypes,
       .accepts = {tested(kFloat16And32 | kDouble | kInt8), documented(kFloats | kInt64 | kBool),
                   sent({kInt16, kInt32}, "PyTorch's plug-in")}},
      {.name = "Amax", .parameters = along, .body = composite("out = max(self)", amax_or_amin<kMax>), .computes = kRealTypes,
       .accepts = {tested(kFloat16And32), documented(kRealTypes)}},
      {.name = "Amin", .parameters = along, .body = composite("out = min(self)", amax_or_amin<kMin>), .computes = kRealTypes,
       .accepts = {tested(kFloat16And32), documented(kFloat16And32 | kIntegersAndBool)}},
      {.name = "Aminmax", .parameters = both, .body = composite(kBoth, aminmax), .computes = kRealTypes,
       .accepts = {tested(kFloat16And32), documented(kFloat16And32 | kIntegersAndBool)}},
      {.name = "AminmaxDim", .parameters = both, .body = composite(kBoth, aminmax_dim), .computes = kRealTypes,
       .accepts = {tested(kFloat16And32), like("Aminmax")}},
      {.name = "AminmaxAll", .parameters = {"self", "minOut", "maxOut"}, .body = composite(kBoth, aminmax_all), .computes = kRealTypes,
       .accepts = {tested(kFloat16And32 | kIntegers), like("Aminmax")}},
      {.name = "MaxDim", .parameters = with_positions,
       .body = composite("out = max(self); indices = its position", max_or_min_dim<kMax>), .computes = kRealTypes,
       .accepts = {tested(kFloat16And32), documented(kFloats | kInt64 | kBool)}},
      {.name = "MinDim", .parameters = with_positions,
       .body = composite("out = min(self); indices = its position", max_or_min_dim<kMin>), .computes = kRealTypes,
       .accepts = {tested(kFloat16And32), documented(kFloats | kInt64 | kBool)}},
      {.name = "ArgMin", .parameters = along,
       .body = composite("out = the position of the smallest of self", argmax_or_argmin<kMin>),
       .computes = kFloatsAndDouble | kIntegers, .out_types = kIndexTypes,
       .accepts = {tested(kFloat16And32), documented(kFloat16And32 | kIntegers)}},
      {.name = "Cummax", .parameters = running,
       .body = composite("valuesOut[i] = max(self[0], ..., self[i]); indicesOut[i] = its last position", cummax_or_cummin<kMax>),
       .computes = kRealTypes, .accepts = {tested({kFloat, kInt32}), documented(kFloat16And32 | kIntegersAndBool)}},
      {.name = "Cummin", .parameters = running,
       .body = composite("valuesOut[i] = min(self[0], ..., self[i]); indicesOut[i] = its last position", cummax_or_cummin<kMin>),
       .computes = kRealTypes, .accepts = {tested({kFloat, kInt32}), documented(kRealTypes)}},
  });
  table.push_back(
      {.name = "ArgMax", .header = "argmax", .parameters = along,
       .body = composite("out = the position of the largest of self", argmax_or_argmin<kMax>),
       .computes = kFloatsAndDouble | kIntegers, .out_types = kIndexTypes, .accepts = {tested(kFloat16And32), manual()},
       .guessed = "the first of equals wins, and NaN is the largest"});
  // clang-format on
  return table;
}

}  // namespace foothill::ops

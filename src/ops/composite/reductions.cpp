// Reductions, scans and sorting along dimensions that the caller names.
#include "lower/kinds.h"
#include "ops/composite/composite.h"
#include "ops/composite/p_norm.h"

namespace foothill::ops {
namespace {

Axes named_or_all(const Ints& dims, const In& x) {
  return dims.size() > 0 ? axes_of(dims, x) : axes_between(0, x.rank());
}

Val kept_if(bool keep, const Val& reduced, const Axes& axes) { return keep ? reduced : reduced.squeeze(axes); }

void require_castable(const In& self, Type dtype) {
  if (!castable(self.type(), dtype.value))
    refuse("{} is {}, which cannot be cast to {}, {}", self.name(), name_of(self.type()), dtype.name,
           name_of(dtype.value));
}

void require_terms_if_complex(const In& self, const Out& out) {
  if (self.count() == 0 && is_complex(out.type()))
    refuse("{} has shape {}, but it may not be empty when {} is complex", self.name(), to_text(self.shape()),
           out.name());
}

void reduce_sum(In self, Ints dims, bool keep_dims, Type dtype, Out out) {
  require_terms_if_complex(self, out);
  const Axes axes = named_or_all(dims, self);
  out = converted_for(out, kept_if(keep_dims, sum(self.to(dtype.value).widened(), axes), axes), dtype.value);
}

void reduce_mean(In self, Ints dims, bool keep_dims, Type dtype, Out out) {
  require_castable(self, dtype);
  require_terms_if_complex(self, out);
  const Axes axes = named_or_all(dims, self);
  const Val terms = self.to(dtype.value).to(is_integral(dtype.value) ? kDouble : compute_type(dtype.value));
  out = converted_for(out, kept_if(keep_dims, mean(terms, axes), axes), dtype.value);
}

void reduce_norm(In self, ScalarIn p, Ints dims, bool keep_dims, Out out) {
  const Axes axes = named_or_all(dims, self);
  const Val norm =
      p_norm(self, p, [&](Primitive primitive, const Val& terms) { return reduce(primitive, terms, axes); });
  out = kept_if(keep_dims, norm, axes).to(out.type());
}

// A running sum has no tree to keep its error down, so floats are summed in DOUBLE.
void cumsum(In self, Int64 dim, Type dtype, Out out) {
  require_castable(self, dtype);
  const Axes axes = axes_of(dim, self);
  const DType wide = is_integral(dtype.value) ? compute_type(dtype.value) : *promote(kDouble, dtype.value);
  const Val terms = self.to(dtype.value).to(wide);
  out = (axes.empty() ? terms : scan(Primitive::kAdd, terms, axes[0])).to(dtype.value);
}

void arg_max(In self, Int64 dim, bool keep_dim, Out out) {
  const Axes axes = axes_of(dim, self);
  if (axes.empty()) return out = constant(0, compute_type(out.type()));
  const int64_t size = self.size(axes[0]);
  if (size == 0)
    refuse("{} has shape {}, but dimension {} may not be empty", self.name(), to_text(self.shape()), axes[0]);
  const Val x = self.widened();
  const Val is_largest = max(equal(x, largest(x, axes)), not_equal(x, x)).to(kInt64);
  const Val position = positions(size).reshape(joined({&size, 1}, Shape(self.rank() - 1 - axes[0], 1)));
  out = kept_if(keep_dim, smallest(select(is_largest, position, size), axes), axes).to(out.type());
}

void arg_sort(In self, Int64 dim, bool descending, Out out) {
  out = argsort(at_least_vector(self), axis_of(dim, self), descending).reshape(self.shape());
}

}  // namespace

std::vector<Operator> reductions() {
  constexpr TypeSet kNumbers = kUsualTypes.without(kBool);
  // clang-format off
  return {
      {.name = "ReduceSum", .header = "reduce_sum", .parameters = {"self", "dims", "keepDims", "dtype", "out"},
       .body = composite("out = sum(self)", reduce_sum), .types = kUsualTypes, .note = "An empty `dims` means all.",
       .guessed = "`self` converts to `dtype` first"},
      {.name = "Mean", .header = "mean", .parameters = {"self", "dim", "keepDim", "dtype", "out"},
       .body = composite("out = mean(self)", reduce_mean), .types = kNumbers, .note = "`self` converts to `dtype` first.",
       .guessed = "an empty `dim` means all; an integer mean truncates"},
      {.name = "Norm", .header = "norm", .parameters = {"self", {"pScalar", {kFloat, kDouble, kInt64}}, "dim", "keepdim", "out"},
       .body = composite("out = pow(sum(pow(abs(self), pScalar)), 1 / pScalar)", reduce_norm), .types = kFloats,
       .note = "The infinite orders give the largest and the smallest magnitude.",
       .guessed = "order 0 counts the non-zeros; an empty `dim` means all; no elements give 0"},
      {.name = "Cumsum", .header = "cumsum", .parameters = {"self", "dim", "dtype", "out"},
       .body = composite("out[i] = self[0] + ... + self[i]", cumsum), .types = kNumbers, .note = "`out` has the type `dtype`."},
      {.name = "ArgMax", .header = "argmax", .parameters = {"self", "dim", "keepdim", "out"},
       .body = composite("out = the position of the largest of self", arg_max), .types = kFloatsAndDouble | kIntegers,
       .out_types = kIndexTypes, .guessed = "the first of equals wins, and NaN is the largest"},
      {.name = "Argsort", .header = "argsort", .parameters = {"self", "dim", "descending", "out"},
       .body = composite("out = the positions that put self in order", arg_sort), .types = kFloats | kIntegers,
       .out_types = {kInt64}, .guessed = "the sort is stable, and NaN is the largest"},
  };
  // clang-format on
}

}  // namespace foothill::ops

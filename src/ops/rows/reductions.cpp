// Sums, products and what is made of them, along dimensions that the caller names.
#include "ops/composite/composite.h"
#include "ops/rows/families.h"

namespace foothill::ops {
namespace {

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

// A running sum has no tree to keep its error down, so floats are summed in DOUBLE.
void cumsum(In self, Int64 dim, Type dtype, Out out) {
  require_castable(self, dtype);
  const Axes axes = axes_of(dim, self);
  const DType wide = is_integral(dtype.value) ? compute_type(dtype.value) : *promote(kDouble, dtype.value);
  const Val terms = self.to(dtype.value).to(wide);
  out = (axes.empty() ? terms : scan(Primitive::kAdd, terms, axes[0])).to(dtype.value);
}

void nansum(In self, Ints dims, bool keep_dims, Type dtype, Out out) {
  const Axes axes = named_or_all(dims, self);
  const Val terms = select(is_nan(self.widened()), 0, self.widened()).to(dtype.value).widened();
  out = converted_for(out, kept_if(keep_dims, sum(terms, axes), axes), dtype.value);
}

void store_product(const In& self, const Axes& axes, bool keep_dims, Type dtype, const Out& out) {
  const Val factors = self.to(dtype.value).widened();
  out = converted_for(out, kept_if(keep_dims, reduce(Primitive::kMul, factors, axes), axes), dtype.value);
}
void prod(In self, Type dtype, Out out) { store_product(self, all_axes(self), false, dtype, out); }
void prod_dim(In self, Int64 dim, bool keep_dim, Type dtype, Out out) {
  store_product(self, axes_of(dim, self), keep_dim, dtype, out);
}

void cumprod(In self, ScalarIn dim, Type dtype, Out out) {
  const int axis = axis_of({dim.name(), dim.inspect().value.as<int64_t>()}, self);
  const Val factors = at_least_vector(self).to(dtype.value).widened();
  out = scan(Primitive::kMul, factors, axis).reshape(self.shape()).to(dtype.value);
}

// By Min for all, and by Max for any.
template <Primitive kCombiner>
void all_or_any(In self, Ints dims, bool keep_dims, Out out) {
  const Axes axes = named_or_all(dims, self);
  out = kept_if(keep_dims, reduce(kCombiner, self.to(kBool).widened(), axes) > 0, axes).to(out.type());
}

void all_equal(In self, In other, Out out) {
  const DType type = compute_type(deduced_type({self, other}));
  const Val differences = self.shape() == other.shape()
                              ? total(Primitive::kMax, not_equal(self.to(type), other.to(type)).to(kInt32))
                              : constant(1, kInt32);
  require_count(out, 1);
  store(out, differences <= 0);
}

void logsumexp(In self, Ints dims, bool keep_dims, Out out) {
  const Axes axes = named_or_all(dims, self);
  const Val x = inexact(self);
  const Val top = largest(x, axes);
  const Val shift = select(equal(top - top, 0), top, 0);
  out.assign(kept_if(keep_dims, shift + log(sum(exp(x - shift), axes)), axes));
}

void trace(In self, Out out) {
  require_rank(self, 2);
  const Val along = positions(std::min(self.size(0), self.size(1)));
  const Val terms = pick(self, {{0, along}, {1, along}}).flat();
  out.assign(sum(is_integral(self.type()) ? terms.to(kInt64) : terms.widened(), {0}).reshape({}));
}

struct Moments {
  Val mean;
  Val variance;
};

Moments moments_of(const In& self, const Ints& dims, Int64 correction, bool keep_dims) {
  const Axes axes = named_or_all(dims, self);
  int64_t terms = 1;
  for (const int axis : axes) terms *= self.size(axis);
  const Val centre = mean(self.widened(), axes);
  const Val deviation = self.widened() - centre;
  const int64_t freedom = std::max<int64_t>(terms - require_between(correction, -kLargestOption), 0);
  return {kept_if(keep_dims, centre, axes), kept_if(keep_dims, sum(deviation * deviation, axes) / freedom, axes)};
}

// With `kRoot` it is the standard deviation.
template <bool kRoot, class... MeanOut>
void var_or_std(In self, Ints dims, Int64 correction, bool keep_dims, Out out, MeanOut... mean_out) {
  const Moments moments = moments_of(self, dims, correction, keep_dims);
  out.assign(kRoot ? sqrt(moments.variance) : moments.variance);
  (mean_out.assign(moments.mean), ...);
}

}  // namespace

std::vector<Operator> reductions() {
  constexpr TypeSet kNumbers = kUsualTypes.without(kBool);
  using enum Source;
  const std::vector<Parameter> along{"self", "dim", "keepDim", "out"};
  const std::vector<Parameter> spread{"self", "dim", "correction", "keepDim", "out"};
  const std::vector<Parameter> with_mean{"self", "dim", "correction", "keepDim", "out", "meanOut"};
  constexpr const char* kVariance = "out = sum((self - mean(self))^2) / (count - correction)";
  constexpr const char* kDeviation = "out = sqrt(sum((self - mean(self))^2) / (count - correction))";
  // clang-format off
  return {
      {.name = "ReduceSum", .header = "reduce_sum", .parameters = {"self", "dims", "keepDims", "dtype", "out"},
       .body = composite("out = sum(self)", reduce_sum), .computes = kUsualTypes,
       .accepts = {tested(kFloats | kInt64 | kBool | kComplex64), manual()}, .note = "An empty `dims` means all.",
       .guessed = "`self` converts to `dtype` first"},
      {.name = "Mean", .header = "mean", .parameters = {"self", "dim", "keepDim", "dtype", "out"},
       .body = composite("out = mean(self)", reduce_mean), .computes = kNumbers,
       .accepts = {tested(kFloat16And32), manual()}, .note = "`self` converts to `dtype` first.",
       .guessed = "an empty `dim` means all; an integer mean truncates"},
      {.name = "Cumsum", .header = "cumsum", .parameters = {{"self", kUsualTypes}, "dim", "dtype", "out"},
       .body = composite("out[i] = self[0] + ... + self[i]", cumsum), .computes = kNumbers,
       .accepts = {tested(kFloat16And32 | kIndexTypes), manual(kUsualTypes.without(kBool)), documented({kBool})},
       .note = "`out` has the type `dtype`."},
      {.name = "ReduceNansum", .parameters = {"self", "dim", "keepDim", "dtype", "out"},
       .body = composite("out = sum(self), with 0 for NaN", nansum), .computes = kRealTypes,
       .accepts = {tested(kFloats), documented(kFloats | kIntegersAndBool)}, .source = kPlugIn},
      {.name = "Prod", .parameters = {"self", "dtype", "out"}, .body = composite("out = product(self)", prod),
       .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32), documented(kFloat16And32 | kIntegersAndBool | kComplexTypes)},
       .source = kPlugIn},
      {.name = "ProdDim", .parameters = {"self", "dim", "keepDim", "dtype", "out"},
       .body = composite("out = product(self)", prod_dim), .computes = kUsualTypes,
       .accepts = {tested(kFloat16And32), documented(kFloat16And32 | kIntegersAndBool | kComplexTypes)},
       .source = kPlugIn},
      {.name = "Cumprod", .parameters = {"self", {"dim", {kInt64}}, "dtype", "out"},
       .body = composite("out[i] = self[0] * ... * self[i]", cumprod), .computes = kUsualTypes,
       .accepts = {tested({kFloat, kDouble, kBool}), documented(kFloatsAndDouble | kIntegers)}, .source = kPlugIn},
      {.name = "All", .parameters = along, .body = composite("out = no element of self is 0", all_or_any<Primitive::kMin>),
       .computes = kUsualTypes, .out_types = {kBool, kUInt8},
       .accepts = {tested(kFloat16And32 | kDouble | kUInt8 | kBool), documented(kRealTypes)}, .source = kPlugIn},
      {.name = "Any", .parameters = along, .body = composite("out = some element of self is not 0", all_or_any<Primitive::kMax>),
       .computes = kUsualTypes, .out_types = {kBool, kUInt8}, .accepts = {tested({kBool}), documented(kRealTypes)},
       .source = kPlugIn},
      {.name = "Equal", .parameters = {"self", "other", "out"},
       .body = composite("out = self and other have the same shape and values", all_equal), .computes = kRealTypes,
       .out_types = {kBool}, .accepts = {tested(kFloat16And32 | kInt8 | kUInt8 | kInt32), documented(kRealTypes)},
       .source = kPlugIn},
      {.name = "LogSumExp", .parameters = along, .body = composite("out = log(sum(exp(self)))", logsumexp),
       .computes = kRealTypes, .out_types = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), documented(kFloat16And32 | kIntegersAndBool)}, .source = kPlugIn},
      {.name = "Trace", .parameters = {"self", "out"}, .body = composite("out = sum(self[i, i])", trace),
       .computes = kUsualTypes, .out_types = kNumbers, .accepts = {tested({kFloat, kInt64})}, .source = kPlugIn},
      {.name = "VarCorrection", .parameters = spread, .body = composite(kVariance, &var_or_std<false>),
       .computes = kFloatsAndDouble, .accepts = {tested(kFloat16And32), documented(kFloats)}, .source = kPlugIn},
      {.name = "VarMean", .parameters = with_mean, .body = composite(kVariance, &var_or_std<false, Out>),
       .computes = kFloatsAndDouble, .accepts = {tested(kFloat16And32)}, .source = kPlugIn},
      {.name = "Std", .parameters = spread, .body = composite(kDeviation, &var_or_std<true>), .computes = kFloatsAndDouble,
       .accepts = {tested(kFloat16And32), documented(kFloats)}, .source = kPlugIn},
      {.name = "StdMeanCorrection", .parameters = with_mean, .body = composite(kDeviation, &var_or_std<true, Out>),
       .computes = kFloatsAndDouble, .accepts = {tested(kFloat16And32)}, .source = kPlugIn},
  };
  // clang-format on
}

}  // namespace foothill::ops

// Quantisers whose scales are given, and their reverses.
#include "ops/composite/option_checks.h"
#include "ops/quantizers/families.h"
#include "ops/quantizers/quantization.h"
#include "ops/quantizers/row_factors.h"

namespace foothill::ops {
namespace {

// One value for all of x, or one for each place along `dim`, in a shape that broadcasts to x's.
Val along_dimension(const In& factors, const Val& x, Int64 dim) {
  if (factors.count() == 1) return factors.reshape({}).to(kFloat);
  const int64_t rank = std::ssize(x.shape());
  if (rank == 0) require_count(factors, 1);
  const size_t axis = x.position_of(static_cast<int>(require_between(dim, -rank, rank - 1)));
  Shape shape(x.rank(), 1);
  shape[axis] = x.shape()[axis];
  if (factors.shape() != shape && factors.shape() != Shape{shape[axis]}) {
    refuse("{} has shape {}, but it must have one element, or the shape [{}] or {}", factors.name(),
           to_text(factors.shape()), shape[axis], to_text(shape));
  }
  return factors.reshape(shape).to(kFloat);
}

Val divided_into_levels(const In& x, const In& scales, OptionalIn zero_points, Int64 dim, DType levels) {
  const Val steps = x.widened() / along_dimension(scales, x, dim);
  return saturated(zero_points ? steps + along_dimension(*zero_points, x, dim) : steps, levels);
}

void quantize(In x, In scales, OptionalIn zero_points, Type type, Int64 dim, Out out) {
  out = divided_into_levels(x, scales, zero_points, dim, type.value);
}

void require_no_sqrt_mode(bool sqrt_mode) {
  if (sqrt_mode) refuse("sqrtMode is true, but Foothill does not have that mode");
}

void ascend_quant_v3(In x, In scale, OptionalIn offset, bool sqrt_mode, Text rounding, Type type, Int64 dim, Out y) {
  require_no_sqrt_mode(sqrt_mode);
  choice_of(rounding, {"round"});
  y.expect(y.shape(), type.value);
  if (scale.type() != x.type())
    kPlugInLimits.note(fmt::format("{} is {}", scale.name(), name_of(scale.type())), "it has the type of x");
  if (dim != -1 && dim != -2 && dim < std::ssize(x.shape()) - 2)
    kPlugInLimits.note(fmt::format("{} is {}", dim.name, dim.value), "it names one of the last two dimensions");
  std::optional<Val> shift;
  if (offset) {
    require_same_shape(*offset, scale);
    shift = along_dimension(*offset, x, dim);
  }
  store_quantized(y, quantized(x, along_dimension(scale, x, dim), shift, levels_of(y)));
}

void ascend_quant(In x, In scale, OptionalIn offset, bool sqrt_mode, Text rounding, Type type, Out y) {
  ascend_quant_v3(x, scale, offset, sqrt_mode, rounding, type, {"axis", -1}, y);
}

void ascend_anti_quant(In x, In scale, OptionalIn offset, Type type, bool sqrt_mode, Out y) {
  require_no_sqrt_mode(sqrt_mode);
  require_rank(scale, 1);
  const Val values = quantized_values(x).to(kFloat);
  const Int64 last{"axis", -1};
  if (offset) require_same_shape(*offset, scale);
  const Val shifted = offset ? values + along_dimension(*offset, values, last) : values;
  y = (shifted * along_dimension(scale, values, last)).to(type.value);
}

void group_quant(In x, In scale, In ends, OptionalIn offset, Type type, Out y) {
  require_rank(x, 2);
  const RowFactors factors(x, ends, RowFactors::Bounds::kEnds, RowFactors::Rest::kFault);
  require_shape(scale, {ends.count(), x.size(1)});
  if (offset) require_count(*offset, 1);
  y.expect(y.shape(), type.value);
  const std::optional<Val> shift = offset ? std::optional(offset->reshape({})) : std::nullopt;
  store_quantized(y, quantized(x, factors.of(scale, x.size(1)), shift, levels_of(y)));
}

void dequant_bias(In x, In weight_scale, OptionalIn row_scale, OptionalIn bias, Int64 type, Out out) {
  require_rank(x, 2);
  if (type != ACL_FLOAT16 && type != ACL_BF16)
    refuse("{} is {}, but it must be 1 for FLOAT16 or 27 for BFLOAT16", type.name, type.value);
  const RowFactors factors(x, std::nullopt, RowFactors::Bounds::kEnds, RowFactors::Rest::kFault);
  out = dequantized_sums(x, factors, weight_scale, row_scale, bias).to(type == ACL_BF16 ? kBFloat16 : kFloat16);
}

void quant_scatter(InOut self, In indices, In updates, In scales, OptionalIn zero_points, Int64 dim, Int64 quant_dim,
                   Int64 reduction) {
  require_between(reduction, 1, 1);
  require_rank(self, 3, kMaxRank);
  require_rank(updates, self.rank());
  const int axis = axis_of(dim, updates);
  const int last = static_cast<int>(self.rank()) - 1;
  if (axis == 0 || axis == last)
    refuse("{} is {}, but it may name neither the first dimension nor the last", dim.name, dim.value);
  if (axis_of(quant_dim, updates) != last)
    refuse("{} is {}, but it must name the last dimension", quant_dim.name, quant_dim.value);
  Shape shape = self.shape();
  for (const int cut : {0, axis}) shape[cut] = std::min(shape[cut], updates.size(cut));
  require_shape(updates, shape);
  require_rank(indices, 1, 2);
  require_shape(indices, indices.rank() == 1 ? Shape{shape[0]} : Shape{shape[0], 2});
  kPlugInLimits.note_unless_multiple("the last size of " + self.name(), self.size(-1), 32);

  const auto spread = [&](const Val& column) { return trailed(column.to(kInt64), self.rank()); };
  const Val batch = spread(indices.rank() == 1 ? positions(shape[0]) : indices.at(1, 0));
  const Val start = spread(indices.rank() == 1 ? Val(indices) : indices.at(1, 1));
  const Val values = divided_into_levels(updates, scales, zero_points, quant_dim, kInt8);
  store(pick(self, {{0, batch}, {axis, start + positions_along(updates, axis)}}), values);
}

}  // namespace

std::vector<Operator> static_quantizers() {
  constexpr TypeSet kLevels{kInt8, kUInt8, kInt32};
  constexpr TypeSet kWords{kInt8, kInt32};
  constexpr TypeSet kWideExponents{kFloat, kBFloat16};
  constexpr const char* kAscendQuant = "y = saturate(round(x * scale + offset))";
  constexpr const char* kAscendQuantLimits =
      "By the plug-in's documents, `scale` has the type of `x`, and runs along one of its last two dimensions.";
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "Quantize", .parameters = {"x", {"scales", kFloats}, {"zeroPoints", kLevels | kFloats}, {"dtype", kLevels}, "axis", {"out", kLevels}},
       .body = composite("out = saturate(round(x / scales + zeroPoints))", quantize), .computes = kFloats,
       .accepts = {tested(kFloat16And32), documented(kFloats)},
       .note = "`scales` and `zeroPoints` have one element, or run along `axis`.",
       .guessed = "ties go to the even integer"},
      {.name = "AscendQuant", .parameters = {"x", "scale", "offset", "sqrtMode", "roundMode", {"dstType", kWords}, {"y", kWords}},
       .body = composite(kAscendQuant, ascend_quant), .computes = kFloats, .accepts = {like("AscendQuantV3")},
       .note = "It is AscendQuantV3 along the last dimension.",
       .limits = kAscendQuantLimits},
      {.name = "AscendQuantV3", .parameters = {maybe_nz("x"), "scale", "offset", "sqrtMode", "roundMode", {"dstType", kWords}, "axis", maybe_nz({"y", kWords})},
       .body = composite(kAscendQuant, ascend_quant_v3), .computes = kFloats,
       .accepts = {tested({kFloat16}), documented(kFloats)},
       .note = "`scale` and `offset` have one element, or run along `axis`. An INT32 holds eight INT4, the first in its "
               "lowest bits. `sqrtMode` is false, and `roundMode` is \"round\", by which ties go to the even integer.",
       .limits = kAscendQuantLimits},
      {.name = "AscendAntiQuant", .parameters = {"x", {"scale", kWideExponents}, {"offset", kWideExponents}, {"dstType", kHalves}, "sqrtMode", {"y", kHalves}},
       .body = composite("y = (x + offset) * scale", ascend_anti_quant), .computes = kWords,
       .accepts = {tested(kWords), documented(kWords)},
       .note = "An INT32 holds eight INT4, the first in its lowest bits. `scale` and `offset` have one element, or run "
               "along the last dimension. `sqrtMode` is false."},
      {.name = "GroupQuant", .parameters = {"x", "scale", index_tensor("groupIndex"), "offset", {"dstType", kWords}, {"y", kWords}},
       .body = composite("y = saturate(round(x * scale[the row's group] + offset))", group_quant), .computes = kFloats,
       .accepts = {tested({kFloat}), documented(kFloats)},
       .note = "`groupIndex` has the end of each group of rows. `offset` has one element. An INT32 holds eight INT4.",
       .fault = "groupIndex ends before the last row of x", .missing_on = chips_before_a2()},
      {.name = "DequantBias", .parameters = {"x", {"weightScale", kWideExponents}, {"activationScale", {kFloat}}, {"bias", kFloats | kInt32}, "outputDtype", {"out", kHalves}},
       .body = composite("out = x * weightScale * activationScale + bias", dequant_bias), .computes = {kInt32},
       .accepts = {presumed({kInt32})},
       .note = "`x` is [M, N], `activationScale` is [M], and the others are [N]. An INT32 `bias` is added before the scales.",
       .guessed = "where `activationScale` and `bias` come in, which is as in DequantSwigluQuant"},
      {.name = "InplaceQuantScatter", .parameters = {"selfRef", {"indices", {kInt32}}, {"updates", kHalves}, {"quantScales", kWideExponents}, {"quantZeroPoints", {kInt32, kBFloat16}}, "axis", "quantAxis", "reduction"},
       .body = composite("selfRef[b, ..., indices[b] + i, ...] = Quantize(updates)[b, ..., i, ...]", quant_scatter), .computes = {kInt8},
       .accepts = {tested({kInt8}), documented({kInt8})},
       .note = "`i` runs along `axis`, which is neither the first dimension nor the last. `quantAxis` is the last, and "
               "`reduction` is 1. With `indices` of shape [B, 2], each row gives the place along the first dimension too.",
       .limits = "By the plug-in's documents, the last size is a multiple of 32.",
       .guessed = "the order of the two columns of `indices`"},
  });
  // clang-format on
}

}  // namespace foothill::ops

// SwiGlu between two quantised products, in one pass.
#include "ops/composite/fields.h"
#include "ops/composite/option_checks.h"
#include "ops/elementwise/formulas.h"
#include "ops/quantizers/families.h"
#include "ops/quantizers/quantization.h"
#include "ops/quantizers/row_factors.h"

namespace foothill::ops {
namespace {

// Of the result's rows.
int64_t gated_width(const In& x) {
  require_rank(x, 2, kMaxRank);
  if (x.size(-1) == 0 || x.size(-1) % 2 != 0) refuse("{}, but its last size must be even and above 0", shape_text(x));
  return x.size(-1) / 2;
}

struct GateAndValue {
  Val gate;
  Val value;
};

GateAndValue halves_of_rows(const Val& x, bool gate_is_left) {
  const int64_t width = x.size(-1) / 2;
  return {x.slice(-1, gate_is_left ? 0 : width, width), x.slice(-1, gate_is_left ? width : 0, width)};
}

bool is_dynamic(Text mode) { return choice_of(mode, {"static", "dynamic"}) == 1; }

void swiglu_quant(In x, OptionalIn smoothing, OptionalIn offsets, OptionalIn bounds, bool gate_is_left, Text mode,
                  Int64 bounds_type, Int type, Out y, OptionalOut scale) {
  const int64_t width = gated_width(x);
  kPlugInLimits.note_if_above("the last size of " + x.name(), x.size(-1), 8192);
  if (type != ACL_INT8 && type != ACL_INT4)
    refuse("{} is {}, but it must be 2 for INT8 or 29 for INT4", type.name, type.value);
  const DType levels = type == ACL_INT4 ? kInt4 : kInt8;
  if (levels == kInt4 && width % 2 != 0)
    refuse("{}, but for INT4 its last size must be a multiple of 4", shape_text(x));
  const auto kind = require_between(bounds_type, 0, 1) == 0 ? RowFactors::Bounds::kEnds : RowFactors::Bounds::kCounts;
  const RowFactors factors(x, bounds, kind, RowFactors::Rest::kJoinsLast);

  const auto [gate, value] = halves_of_rows(x.widened(), gate_is_left);
  Val real = silu(gate) * value;
  if (smoothing) real = real * factors.of(*smoothing, width);
  const auto store_levels = [&](const Val& steps) {
    y = levels == kInt4 ? packed_int4(saturated(steps, levels), kInt8) : saturated(steps);
  };
  if (!is_dynamic(mode)) return store_levels(offsets ? real + factors.of(*offsets, width) : real);
  const Val factor = highest_level(levels) / largest(abs(real), {-1});
  store_levels(real * factor);
  needed_by("dynamic quantisation", scale, "scaleOut") = factor.squeeze({-1});
}

enum SwigluMode : uint8_t { kPlainHalves, kClampedNeighbours, kClampedHalves };

struct DequantSwiglu {
  In x;
  std::optional<In> weight_scale;
  std::optional<In> row_scale;
  std::optional<In> bias;
  std::optional<In> quant_scale;
  std::optional<In> quant_offset;
  std::optional<In> counts;
  bool gate_is_left = false;
  Text mode{};
  Int64 type{"dstType", ACL_INT8};
  Text rounding{"roundMode", "rint"};
  Int64 dim{"activateDim", -1};
  Int64 swiglu_mode{"swigluMode", kPlainHalves};
  Double limit;
  Double alpha;
  Double shift;
  Out y;
  std::optional<Out> scale;
};

Val activated(const Val& real, const DequantSwiglu& given) {
  const int64_t mode = require_between(given.swiglu_mode, kPlainHalves, kClampedHalves);
  const int64_t width = real.size(-1) / 2;
  const auto [gate, value] = mode == kClampedNeighbours
                                 ? GateAndValue{real.slice(-1, 0, width, 2), real.slice(-1, 1, width, 2)}
                                 : halves_of_rows(real, given.gate_is_left);
  if (mode == kPlainHalves) return silu(gate) * value;
  const Val limit = given.limit.to(kFloat);
  const Val capped = min(gate, limit);
  return capped * sigmoid(given.alpha.to(kFloat) * capped) * (clamp(value, -limit, limit) + given.shift.to(kFloat));
}

void note_group_limits(const DequantSwiglu& given, int64_t width) {
  kPlugInLimits.note_if_above("with groupIndex, half the last size of x", width, 10496);
  kPlugInLimits.note_unless_multiple("with groupIndex, half the last size of x", width, 64);
  for (OptionalIn barred : {given.bias, given.quant_offset}) {
    if (barred) kPlugInLimits.note(barred->name() + " is not null", "groupIndex rules it out");
  }
}

void dequant_swiglu_quant(const DequantSwiglu& given) {
  const In& x = given.x;
  const int64_t width = gated_width(x);
  require_value_before_950(given.type, ACL_INT8);
  choice_of(given.rounding, {"rint"});
  if (given.dim != std::ssize(x.shape()) - 1) require_value_before_950(given.dim, -1);
  if (given.counts) note_group_limits(given, width);
  if (x.type() != kInt32 && (given.row_scale || given.bias))
    refuse("{} is {}, so activationScale and bias must be null", x.name(), name_of(x.type()));

  const RowFactors factors(x, given.counts, RowFactors::Bounds::kCounts, RowFactors::Rest::kJoinsLast);
  const auto per_row = [&](OptionalIn factor) { return factors.of(*factor, width).widened(); };
  Val real = activated(
      x.type() == kInt32 ? dequantized_sums(x, factors, given.weight_scale, given.row_scale, given.bias) : x.widened(),
      given);
  if (is_dynamic(given.mode)) {
    const Quantized rows = quantized_rows(given.quant_scale ? real * per_row(given.quant_scale) : real);
    given.y = rows.values;
    return needed_by("dynamic quantisation", given.scale, "scaleOut") = rows.scales;
  }
  if (given.quant_scale) real = real / per_row(given.quant_scale);
  given.y = saturated(given.quant_offset ? real + per_row(given.quant_offset) : real);
}

}  // namespace

std::vector<Operator> gated_quantizers() {
  using D = DequantSwiglu;
  const Fields<D> v1{{&D::x, "x"},
                     {&D::weight_scale, "weightScale", {kFloat}},
                     {&D::row_scale, "activationScale", {kFloat}},
                     {&D::bias, "bias", {kInt32}},
                     {&D::quant_scale, "quantScale", kFloats},
                     {&D::quant_offset, "quantOffset", kFloats},
                     {&D::counts, "groupIndex", {kInt64}},
                     {&D::gate_is_left, "activateLeft"},
                     {&D::mode, "quantMode"},
                     {&D::y, "yOut", {kInt8}},
                     {&D::scale, "scaleOut", {kFloat}}};
  const auto v2 = with_fields_before<D>("yOut", v1,
                                        {{&D::type, "dstType"},
                                         {&D::rounding, "roundMode"},
                                         {&D::dim, "activateDim"},
                                         {&D::swiglu_mode, "swigluMode"},
                                         {&D::limit, "clampLimit"},
                                         {&D::alpha, "gluAlpha"},
                                         {&D::shift, "gluBias"}});
  constexpr const char* kDequantSwiglu =
      "yOut, scaleOut = quantise(SwiGlu((x + bias) * weightScale * activationScale))";
  constexpr const char* kGroupLimits =
      "By the plug-in's documents, with `groupIndex` the result's last size is a multiple of 64 up to 10,496, and "
      "`bias` and `quantOffset` are null.";
  constexpr const char* kLastGroup = "rows after the last group count as its own";
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "SwiGluQuantV2", .parameters = {"x", {"smoothScales", {kFloat}}, {"offsets", {kFloat}}, {"groupIndex", {kInt32}}, "activateLeft", "quantMode", "groupListType", "dstType", {"yOut", {kInt8}}, {"scaleOut", {kFloat}}},
       .body = composite("yOut, scaleOut = quantise(SwiGlu(x) * smoothScales)", swiglu_quant), .computes = kFloats,
       .accepts = {tested({kFloat}), documented(kFloats)},
       .note = "\"static\" adds `offsets` and rounds. \"dynamic\" multiplies each row by its `scaleOut`, which is 127 / max(abs(row)), "
               "and so the reciprocal of DynamicQuant's. With a `dstType` of 29 each byte holds two INT4. `groupIndex` has the "
               "ends of groups of rows, or with a `groupListType` of 1 their counts. The factors are [groups, N] or [groups].",
       .limits = "By the plug-in's documents, the last size of `x` is at most 8,192.",
       .guessed = kLastGroup, .missing_on = chips_before_a2()},
      {.name = "DequantSwigluQuant", .body = composite(kDequantSwiglu, dequant_swiglu_quant, v1), .computes = kHalves | kInt32,
       .accepts = {documented(kHalves | kInt32)},
       .note = "Only an INT32 `x` is scaled first. \"static\" divides by `quantScale`, adds `quantOffset` and rounds. \"dynamic\" is "
               "DynamicQuant, smoothed by `quantScale`. `groupIndex` has the counts of groups of rows, and all factors but "
               "`activationScale` have a row or a value for each group.",
       .limits = kGroupLimits, .guessed = kLastGroup, .missing_on = chips_before_a2()},
      {.name = "DequantSwigluQuantV2", .body = composite(kDequantSwiglu, dequant_swiglu_quant, v2), .computes = kHalves | kInt32,
       .accepts = {documented(kHalves | kInt32)},
       .note = "With a `swigluMode` of 0 it is DequantSwigluQuant. In mode 2, with g = min(gate, clampLimit), the activation is "
               "g * sigmoid(gluAlpha * g) * (clamp(value, -clampLimit, clampLimit) + gluBias). Mode 1 is that with the gates in the "
               "even places. As on Atlas A2 and A3, `dstType` is 2, `roundMode` is \"rint\", and `activateDim` is the last.",
       .limits = kGroupLimits, .guessed = kLastGroup, .missing_on = chips_before_a2()},
  });
  // clang-format on
}

}  // namespace foothill::ops

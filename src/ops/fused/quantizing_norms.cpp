// RmsNorm whose result is quantised. Nothing is rounded before that.
#include "ops/card/limits.h"
#include "ops/composite/fields.h"
#include "ops/composite/option_checks.h"
#include "ops/fused/families.h"
#include "ops/quantizers/quantization.h"
#include "ops/rows/norms.h"

namespace foothill::ops {
namespace {

struct AddRmsNormQuant {
  In x1, x2, gamma, scales1;
  std::optional<In> scales2, zero_points1, zero_points2, beta;
  Int64 axis{};
  Double epsilon;
  bool divides = false;
  Out y1, y2, x_out;
};

// Stores the sum too.
Val norm_of_sum(const In& x1, const In& x2, const In& gamma, OptionalIn beta, Double epsilon, const Out& x_out) {
  require_same_type(x2, x1);
  require_same_shape(x2, x1);
  const Axes axes = require_tail_shape(gamma.name(), gamma.shape(), x1);
  const Val x = x1.widened() + x2.widened();
  x_out = x.to(x1.type());
  return scaled_and_shifted(rms_normalized(x, axes, gamma, epsilon).value, {}, beta, gamma.shape(), gamma.shape());
}

void add_rms_norm_quant(const AddRmsNormQuant& given) {
  require_between(given.axis, -1, -1);
  if (given.zero_points2 && !given.scales2) refuse("zeroPoints2 is not null, but scales2 is");
  const Val y = norm_of_sum(given.x1, given.x2, given.gamma, given.beta, given.epsilon, given.x_out);
  const auto levels = [&](const In& scales, OptionalIn zero_points) {
    require_same_shape(scales, given.gamma);
    if (zero_points) require_same_shape(*zero_points, given.gamma);
    const Val scaled = given.divides ? y / scales.widened() : y * scales.widened();
    return saturated(zero_points ? scaled + zero_points->to(kFloat) : scaled);
  };
  given.y1 = levels(given.scales1, given.zero_points1);
  if (given.scales2) given.y2 = levels(*given.scales2, given.zero_points2);
}

Fields<AddRmsNormQuant> add_rms_norm_quant_fields() {
  using A = AddRmsNormQuant;
  return {{&A::x1, "x1"},
          {&A::x2, "x2"},
          {&A::gamma, "gamma"},
          {&A::scales1, "scales1", kFloats},
          {&A::scales2, "scales2", kFloats},
          {&A::zero_points1, "zeroPoints1", kFloats | kInt32},
          {&A::zero_points2, "zeroPoints2", kFloats | kInt32},
          {&A::axis, "axis"},
          {&A::epsilon, "epsilon"},
          {&A::divides, "divMode"},
          {&A::y1, "y1Out", {kInt8}},
          {&A::y2, "y2Out", {kInt8}},
          {&A::x_out, "xOut"}};
}

Fields<AddRmsNormQuant> add_rms_norm_quant_v2_fields() {
  auto fields = with_fields_before("axis", add_rms_norm_quant_fields(), {{&AddRmsNormQuant::beta, "beta"}});
  fields.emplace_back("rmsNormOut", "that output", kHalves);
  return fields;
}

void add_rms_norm_dynamic_quant(In x1, In x2, In gamma, OptionalIn smooth1, OptionalIn smooth2, OptionalIn beta,
                                Double epsilon, const std::optional<OutputMask>& mask, Out y1, Out y2, Out x_out,
                                Out scale1, Out scale2) {
  require_rank(x1, 2, kMaxRank);
  require_rank(gamma, 1);
  kPlugInLimits.note_if_empty(x1);
  const bool has_mask = mask && !mask->flags.empty();
  if (has_mask) require_length({mask->name, mask->flags}, {2});
  const bool gives_first = !has_mask || mask->flags[0] != 0;
  const bool gives_second = has_mask ? mask->flags[1] != 0 : smooth1 && smooth2;
  if (!gives_first && !gives_second) refuse("outputMask is all false, but it must ask for an output");

  const Val y = norm_of_sum(x1, x2, gamma, beta, epsilon, x_out);
  const auto quantize_if = [&](bool wanted, OptionalIn smooth, const Out& values_out, const Out& scales_out) {
    if (!wanted && smooth) kPlugInLimits.note(smooth->name() + " is not null", "its output is then asked for");
    if (!wanted) return;
    const auto [values, scales] =
        quantized_rows(scaled_and_shifted(y, smooth, {}, gamma.shape(), gamma.shape()), levels_of(values_out));
    scales_out = scales;
    store_quantized(values_out, values);
  };
  quantize_if(gives_first, smooth1, y1, scale1);
  quantize_if(gives_second, smooth2, y2, scale2);
}

void rms_norm_quant(In x, In gamma, In beta, In scale, In offset, Double epsilon, Out y) {
  require_rank(x, 1, kMaxRank);
  kPlugInLimits.note_if_empty(x);
  const auto row = [&](const In& factor) {
    require_shape(factor, factor.rank() == 2 ? Shape{1, x.size(-1)} : Shape{x.size(-1)});
    return factor.flat().widened();
  };
  require_shape(scale, {1});
  require_shape(offset, {1});
  const Val normalized = rms_normalized(x, {-1}, row(gamma), epsilon).value + row(beta);
  store_quantized(y, saturated(normalized / scale.widened() + offset.to(kFloat), levels_of(y)));
}

}  // namespace

std::vector<Operator> quantizing_norms() {
  const std::vector<CardRule> static_types{
      documented({kFloat16})
          .with("scales1", {kFloat})
          .with("zeroPoints1", {kInt32})
          .on({Chip::kInference, Chip::kA2, Chip::kA3}),
      documented({kBFloat16}).with("scales1", {kBFloat16}).with("zeroPoints1", {kBFloat16})};
  constexpr TypeSet kLevels{kInt8, kInt32};
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "AddRmsNormQuant",
       .body = composite("xOut = x1 + x2; y1Out = round(RmsNorm(x1 + x2) / scales1 + zeroPoints1), and y2Out likewise",
                         add_rms_norm_quant, add_rms_norm_quant_fields()),
       .computes = kHalves, .accepts = static_types,
       .note = "Without `divMode` the scales multiply. They and the zero points have the shape of `gamma`. `axis` is -1.",
       .guessed = "`y2Out` is written only with `scales2`", .missing_on = {Chip::kTraining, Chip::kEdge}},
      {.name = "AddRmsNormQuantV2",
       .body = composite("as AddRmsNormQuant, with beta added to the norm", add_rms_norm_quant, add_rms_norm_quant_v2_fields()),
       .computes = kHalves, .accepts = static_types, .note = "`rmsNormOut` must be null.",
       .missing_on = {Chip::kTraining, Chip::kEdge}},
      {.name = "AddRmsNormDynamicQuantV2",
       .parameters = {"x1", "x2", "gamma", "smoothScale1", "smoothScale2", "beta", "epsilon", "outputMask", {"y1Out", kLevels},
                      {"y2Out", kLevels}, "xOut", {"scale1Out", {kFloat}}, {"scale2Out", {kFloat}}},
       .body = composite("xOut = x1 + x2; y = (RmsNorm(x1 + x2) + beta) * smoothScale1; scale1Out = max(abs(y)) / 127; "
                         "y1Out = round(y / scale1Out), and the second pair likewise", add_rms_norm_dynamic_quant),
       .computes = kHalves, .accepts = {tested(kHalves)},
       .note = "Along the last dimension. `outputMask` says which pairs are written. Without it the first is, and the second "
               "too if both smoothing scales are given. An INT32 holds eight INT4, whose scale divides by 7.",
       .limits = "By the plug-in's documents, nothing is empty, and a smoothing scale comes only with its output.",
       .missing_on = chips_before_a2()},
      {.name = "RmsNormQuant", .parameters = {"x", "gamma", "beta", "scale", {"offset", {kInt8}}, "epsilon", {"y", kLevels}},
       .body = composite("y = round((RmsNorm(x) + beta) / scale + offset)", rms_norm_quant), .computes = kHalves,
       .accepts = {documented(kHalves), documented({kFloat16}).on({Chip::kInference, Chip::kEdge})},
       .note = "`gamma` and `beta` are [D] or [1, D], and `scale` and `offset` [1]. An INT32 holds eight INT4.",
       .limits = "By the plug-in's documents, nothing is empty.",
       .guessed = "`scale` divides, as in the plug-in's tests, although its page multiplies", .missing_on = {Chip::kTraining}},
  });
  // clang-format on
}

}  // namespace foothill::ops

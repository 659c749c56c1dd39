// The two products of a quantised mixture of experts, each joined with the step that follows it.
#include "ops/card/limits.h"
#include "ops/elementwise/formulas.h"
#include "ops/fused_products/families.h"
#include "ops/fused_products/layer.h"
#include "ops/fused_products/packed_scales.h"
#include "ops/fused_products/versions.h"
#include "ops/quantizers/quantization.h"

namespace foothill::ops {
namespace {

constexpr int64_t kMostGatedColumns = 10240;
constexpr int64_t kDeepestGatedNibbles = 19999;

// Only INT8 by INT4 has a bias here.
Layer layer_of_experts(const Tokens& x, const In& weight, const In& scale, OptionalIn bias) {
  require_rank(weight, 3, 5);
  const Layer layer = layer_of(x, {.weight = weight, .is_grouped = true, .bias = bias, .scale = scale});
  if (bias && !layer.lowers_tokens) refuse("{} is not null, but only INT8 by INT4 takes it", bias->name());
  if (layer.weight.type() == kInt8 && weight.format() != ACL_FORMAT_FRACTAL_NZ)
    kPlugInLimits.note(weight.name() + " is INT8 in a plain format", "it is in FRACTAL_NZ");
  return layer;
}

struct GatedProduct {
  In x, weight, weight_scale, x_scale, list;
  std::optional<In> assist, smooth_scale;
  Int64 list_type;
  Out out, out_scale;
};

void store_gated_product(const GatedProduct& given) {
  require_rank(given.x, 2);
  const Tokens x = tokens_of(given.x);
  const Layer layer = layer_of_experts(x, given.weight, given.weight_scale, given.assist);
  const int64_t half = layer.columns() / 2;
  if (layer.columns() % 2 != 0) refuse("{}, but its columns must fall into two halves", shape_text(given.weight));
  kPlugInLimits.note_if_above("the number of columns", layer.columns(), kMostGatedColumns);
  if (layer.weight.type() == kInt4)
    kPlugInLimits.note_if_above("the inner size", x.values.size(1), kDeepestGatedNibbles);
  const int64_t count = layer.weight.size(0);
  const Groups groups = groups_ending_at(listed_ends(given.list, given.list_type, count), x.values.size(0));

  const Val both = through_layers(x, {layer}, groups, {.token_scale = token_scale_of(given.x_scale, x)});
  Val gated = silu(both.slice(1, 0, half)) * both.slice(1, half, half);
  if (given.smooth_scale) {
    if (x.type != kInt4) kPlugInLimits.note("smoothScale is not null", "it is for INT4 by INT4");
    gated =
        groups.cleared(gated * groups.for_rows(column_table(*given.smooth_scale, {count}, half, true).squeeze({1})));
  }
  const Quantized result = quantized_rows(gated);
  given.out = result.values;
  given.out_scale = result.scales;
}

void grouped_matmul_swiglu_quant(In x, In weight, OptionalIn bias, OptionalIn offset, In weight_scale, In x_scale,
                                 In list, Out out, Out out_scale, Out out_offset) {
  require_absent(offset, "offsets of the weights");
  store_gated_product({x, weight, weight_scale, x_scale, list, bias, {}, {"groupListType", 0}, out, out_scale});
  out_offset = zero(kFloat);
}

const In& only_member(const std::vector<In>& list) {
  if (list.size() > 1) refuse("there is a {}, but that list must have one member", list[1].name());
  return list[0];
}

void grouped_matmul_swiglu_quant_v2(In x, const std::vector<In>& weight, const std::vector<In>& weight_scale,
                                    const std::optional<std::vector<In>>& assist, OptionalIn bias, In x_scale,
                                    OptionalIn smooth_scale, In list, Int64 dequant_mode, Int64 dequant_type,
                                    Int64 quant_mode, Int64 list_type, OptionalInts /*tuning*/, Out out,
                                    Out out_scale) {
  require_absent(bias, "a bias in this product");
  require_between(dequant_type, 0, 0);
  require_between(quant_mode, 0, 0);
  const size_t scale_rank = require_between(dequant_mode, 0, 1) == 0 ? 2 : 3;
  if (only_member(weight_scale).rank() != scale_rank)
    refuse("{}, but with a dequantMode of {} its rank must be {}", shape_text(weight_scale[0]), dequant_mode.value,
           scale_rank);
  store_gated_product({x, only_member(weight), weight_scale[0], x_scale, list,
                       assist && !assist->empty() ? std::optional(only_member(*assist)) : std::nullopt, smooth_scale,
                       list_type, out, out_scale});
}

struct RoutedProduct {
  In x, weight, scale, list;
  std::optional<In> bias, offset, token_scale, shared, logit, row_index;
  Int64 type, shared_offset, list_type;
  Float shared_weight;
  bool transposes_x, transposes_weight;
  std::optional<Ints> tuning;
  Out out;
};

void grouped_matmul_finalize_routing(const RoutedProduct& given) {
  require_untransposed(given.transposes_x, "transposeX");
  require_untransposed(given.transposes_weight, "transposeW");
  require_between(given.type, 0, 0);
  require_rank(given.x, 2);
  require_rank(given.out, 2);
  const Tokens x = tokens_of(given.x);
  const Layer layer = layer_of_experts(x, given.weight, given.scale, given.bias);
  const auto [count, rows, columns] = std::tuple(layer.weight.size(0), x.values.size(0), layer.columns());
  require_result_shape(given.out, {given.row_index ? given.out.size(0) : rows, columns});
  const Groups groups = groups_ending_at(listed_ends(given.list, given.list_type, count), rows);

  Val terms = through_layers(x, {layer}, groups, {});
  if (given.offset) {
    if (!layer.lowers_tokens) refuse("offset is not null, but only INT8 by INT4 takes it");
    const Val offsets = groups.for_rows(column_table(*given.offset, {count}, columns, false).squeeze({1}));
    terms = terms + sum(x.values.to(kInt32), {1}).to(kFloat) * offsets;
  }
  for (OptionalIn factor : {given.token_scale, given.logit}) {
    if (factor) terms = terms * *token_scale_of(factor, x);
  }
  terms = groups.cleared(terms);

  const Val sums = given.row_index ? zeros(given.out.shape(), kFloat) : stored_copy(terms);
  if (given.row_index) {
    require_shape(*given.row_index, {rows});
    if (rows > 0 && columns > 0) require_not_empty(given.out);
    // A row that is in no group may have any index.
    accumulate(pick(sums, {{0, groups.cleared(given.row_index->to(kInt64).unsqueeze(1))}}), terms);
  }
  if (given.shared) {
    require_rank(*given.shared, 2);
    require_shape(*given.shared, {std::min(given.shared->size(0), sums.size(0)), columns});
    const int64_t first = require_between(given.shared_offset, 0, sums.size(0) - given.shared->size(0));
    const Val part = sums.slice(0, first, given.shared->size(0));
    store(part, part + given.shared_weight.to(kFloat) * given.shared->widened());
  }
  given.out = sums;
}

}  // namespace

std::vector<Operator> expert_products() {
  constexpr TypeSet kScales = kFloats | kPackedScales;
  const Parameter weight_scale{"weightScale", kScales};
  const Parameter x_scale{"xScale", {kFloat}};
  const Parameter list{"groupList", {kInt64}};
  const Parameter output{"output", {kInt8}};
  const Parameter output_scale{"outputScale", {kFloat}};
  const auto gated = [&](const Parameter& weight) {
    return std::vector<Parameter>{"x",
                                  weight,
                                  weight_scale,
                                  {"weightAssistMatrix", {kFloat}},
                                  {"bias", kBiasTypes},
                                  x_scale,
                                  {"smoothScale", {kFloat}},
                                  list,
                                  "dequantMode",
                                  "dequantDtype",
                                  "quantMode",
                                  "groupListType",
                                  "tuningConfig",
                                  output,
                                  output_scale};
  };

  using R = RoutedProduct;
  const Fields<R> first{{&R::x, "x"},
                        {&R::weight, "weight", kQuantizedTypes},
                        {&R::scale, "scale", {kFloat, kInt64}},
                        {&R::bias, "bias", {kFloat}},
                        {&R::token_scale, "pertokenScale", {kFloat}},
                        {&R::list, "groupList", {kInt64}},
                        {&R::shared, "sharedInput", {kBFloat16}},
                        {&R::logit, "logit", {kFloat}},
                        {&R::row_index, "rowIndex", kIndexTypes},
                        {&R::type, "dtype"},
                        {&R::shared_weight, "sharedInputWeight"},
                        {&R::shared_offset, "sharedInputOffset"},
                        {&R::transposes_x, "transposeX"},
                        {&R::transposes_weight, "transposeW"},
                        {&R::list_type, "groupListType"},
                        {&R::out, "out", {kFloat}}};
  const Fields<R> v2 = with_fields_before<R>("pertokenScale", first,
                                             {{&R::offset, "offset", {kFloat}},
                                              {"antiquantScale", "floating tokens here"},
                                              {"antiquantOffset", "floating tokens here"}});
  const Fields<R> v3 = with_fields_before<R>("out", v2, {{&R::tuning, "tuningConfig"}});

  constexpr const char* kGatedText =
      "output, outputScale = quantize(swiglu(x[g] @ weight[g] * weightScale[g] * xScale))";
  constexpr const char* kGatedLimits =
      "By the plug-in's documents: there are at most 1,024 groups. N goes to 10,240, and K to 65,535, or to 19,999 "
      "with "
      "INT4. An INT8 weight is in FRACTAL_NZ, and `smoothScale` is for INT4 by INT4.";
  constexpr const char* kZeros = "rows after the last group become zeros";
  const auto routed = [&](const char* name, const Fields<R>& fields, const char* note) {
    return Operator{
        .name = name,
        .body = composite("out[rowIndex] += x[g] @ weight[g] * scale[g] * pertokenScale * logit, from zeros",
                          grouped_matmul_finalize_routing, fields),
        .computes = {kInt8},
        .accepts = {documented({kInt8})},
        .note = note,
        .limits = "By the plug-in's documents: an INT8 weight is in FRACTAL_NZ.",
        .guessed = "without `rowIndex` each row stays in its place",
        .fault = "groupList or rowIndex does not fit the rows"};
  };
  // clang-format off
  return for_newer_chips({}, {
      {.name = "GroupedMatmulSwigluQuantWeightNZ",
       .parameters = {"x", in_nz("weight"), {"bias", {kFloat}}, {"offset", {kFloat}}, weight_scale, x_scale, list, output,
                      output_scale, {"outputOffset", {kFloat}}},
       .body = composite(kGatedText, grouped_matmul_swiglu_quant), .computes = kQuantizedTypes,
       .accepts = {tested({kInt8}), presumed({kInt4, kInt32})},
       .note = "As GroupedMatmulSwigluQuantV2, with the ends in `groupList` and the assisting matrix in `bias`. `offset` is refused.",
       .limits = kGatedLimits, .guessed = "rows after the last group become zeros, and so does `outputOffset`",
       .fault = kBadGroupList},
      {.name = "GroupedMatmulSwigluQuantV2", .parameters = gated("weight"),
       .body = composite(kGatedText, grouped_matmul_swiglu_quant_v2), .computes = kQuantizedTypes,
       .accepts = {documented(kQuantizedTypes)},
       .note = "The first half of the columns goes through SiLU, and meets the second half and `smoothScale`. Each row's "
               "largest magnitude then becomes 127. [Quantised products](../products.md) has the product, whose bias is "
               "`weightAssistMatrix`. `bias` is refused, and so are the modes of Ascend 950.",
       .limits = kGatedLimits, .guessed = kZeros, .fault = kBadGroupList},
      {.name = "GroupedMatmulSwigluQuantWeightNzV2", .parameters = gated(in_nz("weight")),
       .body = composite(kGatedText, grouped_matmul_swiglu_quant_v2), .computes = kQuantizedTypes,
       .accepts = {tested({kInt8, kInt32}), documented(kQuantizedTypes)},
       .note = "GroupedMatmulSwigluQuantV2, with `weight` in [FRACTAL_NZ](../formats.md).",
       .limits = kGatedLimits, .guessed = kZeros, .fault = kBadGroupList},
      routed("GroupedMatmulFinalizeRoutingV2", v2,
             "`sharedInput` times its weight is added to the rows from `sharedInputOffset` on. With INT4 weights, `offset` "
             "is added to each weight after its scale. [Quantised products](../products.md) has the product."),
      routed("GroupedMatmulFinalizeRoutingV3", v3, "As GroupedMatmulFinalizeRoutingV2. `tuningConfig` only tunes a card."),
      routed("GroupedMatmulFinalizeRoutingWeightNz", with_marked("weight", in_nz, first),
             "GroupedMatmulFinalizeRoutingV2 with no offset, and with `weight` in [FRACTAL_NZ](../formats.md)."),
      routed("GroupedMatmulFinalizeRoutingWeightNzV2", with_marked("weight", in_nz, v3),
             "GroupedMatmulFinalizeRoutingV3, with `weight` in [FRACTAL_NZ](../formats.md)."),
  });
  // clang-format on
}

}  // namespace foothill::ops

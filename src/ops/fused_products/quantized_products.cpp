// Products of integers, and what follows them.
#include "ops/card/limits.h"
#include "ops/elementwise/formulas.h"
#include "ops/fused_products/families.h"
#include "ops/fused_products/layer.h"
#include "ops/fused_products/packed_scales.h"
#include "ops/fused_products/versions.h"
#include "ops/quantizers/quantization.h"

namespace foothill::ops {
namespace {

struct QuantizedProduct {
  In x1, x2, x2_scale;
  std::optional<In> x1_scale, x1_offset, x2_offset, y_offset, bias;
  bool transposes_x1, transposes_x2, keeps_dims;
  Int64 group_size;
  Text activation;
  Ints dims;
  Out out;
};

// The plug-in sends an empty tensor for an offset that it lacks.
std::optional<In> unless_empty(OptionalIn x) { return x && x->shape() == Shape{0} ? std::nullopt : x; }

void require_plain_options(const QuantizedProduct& given) {
  require_absent(unless_empty(given.x1_offset), "offsets of x1");
  require_untransposed(given.transposes_x1, "transposeX1");
  require_untransposed(given.transposes_x2, "transposeX2");
  for (const In& x : {given.x1, given.x2}) kPlugInLimits.note_if_empty(x);
}

// An offset is that of an INT8 result, or the zero point of a weight that has groups.
void add_offset(Layer& layer, const In& offset, const QuantizedProduct& given) {
  if (layer.integers && !layer.lowers_tokens) {
    require_same_shape(offset, given.x2_scale);
    layer.integers->zero_point = -offset.to(kFloat);
  } else if (given.out.type() == kInt8) {
    // The plug-in has packed it into the scale as well, so it takes the place of that one.
    layer.offset = packable_offset(column_table(offset, {}, layer.columns(), true).to(kFloat));
  } else {
    refuse("{} is not null, but it goes only with an INT8 result, or with groups of INT4 by INT4", offset.name());
  }
}

Layer layer_of_product(const QuantizedProduct& given, const Tokens& x) {
  const bool is_mixed = x.type == kInt8 && given.x2.type() != kInt8;
  const std::optional<In> y_offset = is_mixed && given.x2.count() == 0 ? given.y_offset : unless_empty(given.y_offset);
  if (const std::optional<In> other = is_mixed ? given.bias : y_offset)
    refuse("{} is not null, but INT8 by INT4 takes yOffset, and the other products take bias", other->name());
  const bool has_batches = given.bias && given.bias->rank() == 3;
  Layer layer = layer_of(x, {.weight = given.x2,
                             .bias = is_mixed ? y_offset : (has_batches ? std::nullopt : given.bias),
                             .scale = given.x2_scale});
  const auto batch_of = [](const Val& matrices) { return Dims(matrices.shape()).first(matrices.rank() - 2); };
  const std::optional<Shape> batch = broadcast_shape(batch_of(x.values), batch_of(layer.weight));
  if (!batch) refuse("{} and {}, but their batch sizes must broadcast", shape_text(given.x1), shape_text(given.x2));
  if (has_batches) {
    if (batch->size() != 1 || layer.integers) require_rank(*given.bias, 1);
    require_shape(*given.bias, {batch->front(), 1, layer.columns()});
    (given.bias->type() == kInt32 ? layer.inner_bias : layer.bias) = *given.bias;
  }
  if (const std::optional<In> offset = unless_empty(given.x2_offset)) add_offset(layer, *offset, given);

  // It has 16 bits for each of M, N and K.
  const int64_t sizes = require_between(given.group_size, 0, (int64_t{1} << 48) - 1);
  const int64_t depth =
      layer.integers && layer.integers->group_size > 0 ? layer.integers->group_size : x.values.size(-1);
  if (sizes >> 32 > 1 || (sizes >> 16 & 0xFFFF) > 1 || ((sizes & 0xFFFF) != 0 && (sizes & 0xFFFF) != depth)) {
    refuse("groupSize gives groups of {} by {} by {}, but each scale is for 1 by 1 by {}", sizes >> 32,
           sizes >> 16 & 0xFFFF, sizes & 0xFFFF, depth);
  }
  return layer;
}

Activation gelu_named(Text name) {
  if (name.value == "gelu_erf") return gelu_erf;
  if (name.value == "gelu_tanh") return gelu_tanh;
  refuse(R"(fusedOpType is "{}", but it must be "gelu_erf" or "gelu_tanh")", name.value);
}

void store_product(const QuantizedProduct& given, Activation activation) {
  require_plain_options(given);
  require_rank(given.x1, 2, 6);
  const Tokens x = tokens_of(given.x1);
  const Layer layer = layer_of_product(given, x);
  require_result_type(given.out, x, layer);
  if (given.x1_scale && !kFloats.has(given.out.type()))
    refuse("{} is {}, but with x1Scale it must be a float", given.out.name(), name_of(given.out.type()));
  if (given.out.type() == kFloat) kPlugInLimits.note("out is FLOAT", "it is FLOAT16, BFLOAT16, INT8 or INT32");
  given.out = through_layer(x, layer, {given.out.type(), token_scale_of(given.x1_scale, x), activation});
}

void quant_matmul(const QuantizedProduct& given) { store_product(given, nullptr); }

void fused_quant_matmul(const QuantizedProduct& given) { store_product(given, gelu_named(given.activation)); }

void quant_matmul_reduce_sum(const QuantizedProduct& given) {
  require_plain_options(given);
  for (OptionalIn x : {given.x2_offset, given.y_offset, given.bias}) require_absent(x, "offsets or a bias in this sum");
  require_between(given.group_size, -1, 0);
  // The plug-in means [0], but sends whatever its stack holds, so the value cannot be read.
  if (given.dims.size() != 1 || given.keeps_dims)
    refuse("the sum is along the batch, so dims must have one member and keepDims must be false");
  require_rank(given.x1, 3);
  require_rank(given.x2, 3);
  require_shape(given.x2, {given.x1.size(0), given.x1.size(2), given.x2.size(2)});
  if (!given.x1_scale) refuse("x1Scale is null, but this sum needs it");
  require_shape(*given.x1_scale, {given.x1.size(0), given.x1.size(1)});
  const Val terms = matmul(given.x1, given.x2, kInt32).to(kFloat) * given.x1_scale->unsqueeze(-1);
  const Val scale = column_table(given.x2_scale, {}, given.x2.size(2), false).to(kFloat);
  given.out = (sum(terms, {0}).squeeze({0}) * scale).to(kBFloat16);
}

// These quantise x themselves.
struct DequantizedProduct {
  In x, weight, weight_scale, list;
  std::optional<In> x_scale, smooth_scale;
  std::optional<Text> mode;
  bool transposes_weight;
  Out out;
};

Quantized quantized_tokens(const DequantizedProduct& given) {
  require_rank(given.x, 2);
  const std::string_view mode = given.mode && !given.mode->value.empty() ? given.mode->value : "pertoken";
  if (mode != "pertoken" && mode != "pertensor")
    refuse(R"(xQuantMode is "{}", but it must be "pertoken" or "pertensor")", mode);
  Val x = given.x.widened();
  if (given.smooth_scale) x = x * column_table(*given.smooth_scale, {}, x.size(1), false).widened();
  if (!given.x_scale && mode == "pertensor") refuse(R"(xScale is null, but an xQuantMode of "pertensor" needs it)");
  if (!given.x_scale) return quantized_rows(x);
  require_shape(*given.x_scale, {mode == "pertensor" ? 1 : x.size(0)});
  return {saturated(x / given.x_scale->unsqueeze(1)), *given.x_scale};
}

template <bool kIsGrouped>
void quant_matmul_dequant(const DequantizedProduct& given) {
  const auto [values, scales] = quantized_tokens(given);
  const Tokens x{values, kInt8, given.x.name()};
  require_rank(given.weight, kIsGrouped ? 3 : 2);
  const Layer layer = layer_of(x, {.weight = given.weight,
                                   .is_grouped = kIsGrouped,
                                   .is_transposed = given.transposes_weight,
                                   .scale = given.weight_scale});
  const Ending ending{given.x.type(), scales.unsqueeze(1)};
  if (!kIsGrouped) return given.out = through_layer(x, layer, ending);
  const Groups groups = listed_groups(given.list, {"groupListType", 0}, given.weight.size(0), values.size(0));
  given.out = through_layers(x, {layer}, groups, ending);
}

}  // namespace

std::vector<Operator> quantized_products() {
  using Q = QuantizedProduct;
  constexpr TypeSet kResults = kFloats | kInt8 | kInt32;
  const auto fields = [&](TypeSet scales, TypeSet results, const Fields<Q>& own) {
    return with_fields_before<Q>("out",
                                 {{&Q::x1, "x1"},
                                  {&Q::x2, "x2"},
                                  {&Q::x1_scale, "x1Scale", {kFloat}},
                                  {&Q::x2_scale, "x2Scale", scales},
                                  {"yScale", "scales of the result"},
                                  {&Q::x1_offset, "x1Offset", kResults},
                                  {&Q::x2_offset, "x2Offset", kFloat16And32},
                                  {&Q::y_offset, "yOffset", kResults},
                                  {&Q::bias, "bias", kBiasTypes},
                                  {&Q::out, "out", results}},
                                 own);
  };
  Fields<Q> options{
      {&Q::transposes_x1, "transposeX1"}, {&Q::transposes_x2, "transposeX2"}, {&Q::group_size, "groupSize"}};
  const Fields<Q> plain = fields(kPackedScales | kFloat | kBFloat16, kResults, options);
  const Fields<Q> fused =
      fields({kFloat, kBFloat16}, kHalves,
             {{"x3", "a third operand"}, {&Q::activation, "fusedOpType"}, {&Q::group_size, "groupSize"}});
  options.emplace_back(&Q::dims, "dims");
  options.emplace_back(&Q::keeps_dims, "keepDims");
  const Fields<Q> summed = fields({kBFloat16}, {kBFloat16}, options);

  using D = DequantizedProduct;
  const Fields<D> single{{&D::x, "x"},
                         {&D::weight, "weight", {kInt8}},
                         {&D::weight_scale, "weightScale", {kFloat, kInt64}},
                         {"bias", "a bias in this product"},
                         {&D::x_scale, "xScale", {kFloat}},
                         {"xOffset", "offsets of x"},
                         {&D::smooth_scale, "smoothScale"},
                         {&D::mode, "xQuantMode"},
                         {&D::transposes_weight, "transposeWeight"},
                         {&D::out, "out"}};
  const Fields<D> grouped = with_fields_before<D>("bias", single, {{&D::list, "groupList", {kInt64}}});

  constexpr const char* kText = "out = x1 @ x2 * x2Scale * x1Scale, with the bias or the offset";
  constexpr const char* kFusedText = "out = gelu(x1 @ x2 * x2Scale * x1Scale, with the bias)";
  constexpr const char* kOwnText = "out = quantize(x * smoothScale) @ weight * weightScale * the scale of x";
  constexpr const char* kLimits = "By the plug-in's documents: K and N go to 65,535, and nothing is empty.";
  constexpr const char* kOnlyInference = "that chips other than Atlas inference have it";
  const std::vector<CardRule> types{tested({kInt8, kInt32}), presumed({kInt4}),
                                    documented({kInt8}).on({Chip::kInference})};
  const std::vector<CardRule> own_types{tested({kFloat16}).on({Chip::kInference}), presumed({kFloat16})};
  // clang-format off
  return for_newer_chips({"QuantMatmulV5", "QuantMatmulWeightNz", "QuantMatmulDequant",
                          "QuantGroupedMatmulDequant", "QuantGroupedMatmulDequantWeightNZ"}, {
      {.name = "QuantMatmulV5", .body = composite(kText, quant_matmul, with_marked("x2", maybe_nz, plain)),
       .computes = kQuantizedTypes, .accepts = types,
       .note = "Ranks are from 2 to 6, and batches broadcast. [Quantised products](../products.md) has the formulas. The "
               "bias of INT8 by INT4 is `yOffset`. `x2Offset` is that of an INT8 result, or is taken off the weights of "
               "INT4 by INT4 in groups. An offset of shape [0] counts as null. `yScale`, `x1Offset` and the two "
               "transposes are refused.",
       .limits = "By the plug-in's documents: K and N go to 65,535, nothing is empty, and `out` is not FLOAT.",
       .guessed = "`x2Offset` takes the place of an offset that is packed into `x2Scale`"},
      {.name = "QuantMatmulWeightNz", .body = composite(kText, quant_matmul, with_marked("x2", in_nz, plain)),
       .computes = kQuantizedTypes, .accepts = types,
       .note = "QuantMatmulV5, with `x2` in [FRACTAL_NZ](../formats.md).", .limits = "Those of QuantMatmulV5."},
      {.name = "FusedQuantMatmul", .body = composite(kFusedText, fused_quant_matmul, fused), .computes = kQuantizedTypes,
       .accepts = {documented(kQuantizedTypes)},
       .note = "QuantMatmulV5, and then the GELU that `fusedOpType` names: `gelu_erf` or `gelu_tanh`.", .limits = kLimits},
      {.name = "FusedQuantMatmulWeightNz", .body = composite(kFusedText, fused_quant_matmul, with_marked("x2", in_nz, fused)),
       .computes = {kInt8}, .accepts = {documented({kInt8})},
       .note = "FusedQuantMatmul, with `x2` in [FRACTAL_NZ](../formats.md).", .limits = kLimits},
      {.name = "QuantMatmulReduceSumWeightNz",
       .body = composite("out = sum(x1[b] @ x2[b] * x1Scale[b]) * x2Scale", quant_matmul_reduce_sum, with_marked("x2", in_nz, summed)),
       .computes = {kInt8}, .accepts = {documented({kInt8})},
       .note = "The sum is along the batch. `dims` has one member, which is not read: the plug-in sends an arbitrary number. "
               "The offsets, the bias, the transposes and `keepDims` are refused.",
       .limits = "By the plug-in's documents: nothing is empty."},
      {.name = "QuantMatmulDequant",
       .body = composite(kOwnText, quant_matmul_dequant<false>, with_marked("weight", maybe_nz, single)),
       .computes = {kFloat16}, .accepts = own_types,
       .note = "`xScale` has one value for each row, or one for all if `xQuantMode` is `pertensor`. Without it each row's "
               "largest magnitude becomes 127. `bias` and `xOffset` are refused.",
       .guessed = kOnlyInference},
      {.name = "QuantGroupedMatmulDequant", .body = composite(kOwnText, quant_matmul_dequant<true>, grouped),
       .computes = {kFloat16}, .accepts = own_types,
       .note = "QuantMatmulDequant, for groups of rows that end at `groupList`.", .guessed = kOnlyInference,
       .fault = kBadGroupList},
      {.name = "QuantGroupedMatmulDequantWeightNZ",
       .body = composite(kOwnText, quant_matmul_dequant<true>, with_marked("weight", in_nz, grouped)),
       .computes = {kFloat16}, .accepts = own_types,
       .note = "QuantGroupedMatmulDequant, with `weight` in [FRACTAL_NZ](../formats.md).", .guessed = kOnlyInference,
       .fault = kBadGroupList},
  });
  // clang-format on
}

}  // namespace foothill::ops

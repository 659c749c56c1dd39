// Matrix products, and the weights that are prepared for them.
#include "ops/linear/products.h"

#include "lower/values/kinds.h"
#include "ops/card/limits.h"
#include "ops/composite/cube_math_type.h"
#include "ops/fused_products/layer.h"
#include "ops/fused_products/packed_scales.h"
#include "ops/linear/families.h"
#include "ops/quantizers/quantization.h"

namespace foothill::ops {
namespace {

void mm(In self, In mat2, Out out, CubeMathType /*narrowing*/) {
  require_rank(self, 2);
  require_rank(mat2, 2);
  out = checked_product(self, mat2, self, mat2, out.type());
}

void bmm(In self, In mat2, Out out, CubeMathType /*narrowing*/) {
  require_rank(self, 3);
  require_rank(mat2, 3);
  const Val result = checked_product(self, mat2, self, mat2, out.type());
  if (out.rank() == 3 && out.size(0) != result.size(0)) {
    refuse_as_card(reported("InternLM/lmdeploy#2769"), out.soc(), shape_text(out),
                   fmt::format("it must have the batch that the inputs broadcast to, {}", result.size(0)));
  }
  out = result;
}

void matmul(In self, In mat2, Out out, CubeMathType /*narrowing*/) {
  for (const In& x : {self, mat2}) {
    if (x.rank() > 6) refuse_as_card({Evidence::kManual}, x.soc(), shape_text(x), "its rank must be from 1 to 6");
    require_rank(x, 1, 6);
  }
  const DType deduced = deduced_type({self, mat2});
  const DType type = deduced == kFloat16 && out.type() == kFloat ? kFloat : deduced;
  Axes added;
  if (self.rank() == 1) added.push_back(-2);
  if (mat2.rank() == 1) added.push_back(-1);
  const Val left = self.rank() == 1 ? self.unsqueeze(0) : self;
  const Val right = mat2.rank() == 1 ? mat2.unsqueeze(1) : mat2;
  out = checked_product(self, mat2, left, right, type).squeeze(added);
}

void mv(In self, In vec, Out out, CubeMathType /*narrowing*/) {
  require_rank(self, 2);
  require_rank(vec, 1);
  require_same_type(vec, self);
  out = checked_product(self, vec, vec.unsqueeze(0), self.permute({1, 0}), self.type()).squeeze({0});
}

void trans_matmul_weight(InOut weight) {
  require_rank(weight, 2, weight.type() == kInt8 ? 6 : 2);
  require_not_empty(weight);
  if (weight.type() == kFloat) note_not_portable(weight.name() + " is FLOAT, which the manual does not list");
}

// One value for each column, or one for all.
Val per_column(const In& x, int64_t columns) {
  const bool is_row = x.rank() == 1 || (x.rank() == 2 && x.size(0) == 1);
  if (!is_row || (x.size(-1) != 1 && x.size(-1) != columns))
    refuse("{0} has shape {1}, but it must have the shape [{2}], [1, {2}], [1] or [1, 1]", x.name(), to_text(x.shape()),
           columns);
  return x.reshape({1, x.size(-1)});
}

// The plug-in packs an offset into the scale and gives it as well, so the one takes the place of the other.
Val quantized_columns(const Val& sums, const In& scale, OptionalIn offset) {
  const Val scales = per_column(scale, sums.size(1));
  std::optional<Val> offsets;
  if (kPackedScales.has(scale.type())) offsets = unpacked_offsets(scales);
  if (offset) offsets = packable_offset(per_column(*offset, sums.size(1)));
  return quantized(sums, unpacked_scales(scales), offsets);
}

void weight_quant_batch_matmul(In x, In packed, In scale, const std::optional<In>& offset,
                               const std::optional<In>& quant_scale, const std::optional<In>& quant_offset,
                               const std::optional<In>& bias, Int group_size, Out y) {
  if (quant_offset && !quant_scale) refuse("{} is not null, so it needs a quantScale", quant_offset->name());
  require_rank(x, 2);
  require_rank(packed, 2);
  require_same_type(scale, x);
  const Val weight = unpacked_weight(packed, packed, x.size(1));
  if (weight.size(0) != x.size(1)) {
    refuse("{} has shape {} and {} has {}, but their inner sizes must be equal", x.name(), to_text(x.shape()),
           packed.name(), to_text(packed.shape()));
  }
  for (const In& factor : {x, packed}) kPlugInLimits.note_if_empty(factor);
  for (const int64_t size : weight.shape()) kPlugInLimits.note_if_above("a size of weight", size, 65535);
  if (!x.contiguous()) kPlugInLimits.note_if_above("with x not contiguous, its number of rows", x.size(0), 65535);

  const Dequantization integers = dequantization(weight, scale, offset, group_size);
  const DType bias_type = x.type() == kFloat16 ? kFloat16 : kFloat;
  if (bias && bias->type() != bias_type)
    refuse("{} is {}, but with {} of {} it must be {}", bias->name(), name_of(bias->type()), x.name(),
           name_of(x.type()), name_of(bias_type));
  Factors factors{.left = x, .right = weight, .integers = integers};
  if (bias) factors.bias = per_column(*bias, weight.size(1));
  y = quant_scale ? quantized_columns(product_of(factors, kFloat), *quant_scale, quant_offset)
                  : product_of(factors, x.type());
}

void weight_quant_batch_matmul_v3(In x, In packed, In scale, OptionalIn offset, OptionalIn quant_scale,
                                  OptionalIn quant_offset, OptionalIn bias, Int group_size, Int64 inner_precise,
                                  Out y) {
  require_between(inner_precise, 0, 1);
  weight_quant_batch_matmul(x, packed, scale, offset, quant_scale, quant_offset, bias, group_size, y);
}

void check_plain_product(const Call& call) {
  require_as_declared(call);
  if (!call.legacy && !call[1].tensor().plain())
    note_not_portable("mat2 has format FRACTAL_NZ, but the manual lists only ND for this operator");
}

}  // namespace

Dequantization dequantization(const Val& weight, const In& scale, const std::optional<In>& offset, Int group_size) {
  if (offset) {
    require_same_type(*offset, scale);
    require_same_shape(*offset, scale);
  }
  if (group_size == 0) {
    const Val scales = per_column(scale, weight.size(1));
    return {scales, offset ? std::optional(offset->reshape(scales.shape())) : std::nullopt};
  }
  const int64_t depth = weight.size(0);
  if (group_size < 0 || group_size % contract::kGroupUnit != 0 || group_size > depth) {
    refuse("{} is {}, but it must be 0, or a multiple of 32 below the inner size, {}", group_size.name,
           group_size.value, depth);
  }
  kPlugInLimits.note_if_above(group_size.name, group_size, depth - 1);
  require_shape(scale, {(depth - 1) / group_size + 1, weight.size(1)});
  return {scale, offset ? std::optional<Val>(*offset) : std::nullopt, group_size};
}

Val checked_product(const In& self, const In& other, const Val& left, const Val& right, DType type) {
  const auto refuse_shapes = [&](std::string_view rule) {
    refuse("{} has shape {} and {} has {}, but {}", self.name(), to_text(self.shape()), other.name(),
           to_text(other.shape()), rule);
  };
  if (left.size(-1) != right.size(-2)) refuse_shapes("their inner sizes must be equal");
  if (!broadcast_shape(Dims(left.shape()).first(left.rank() - 2), Dims(right.shape()).first(right.rank() - 2)))
    refuse_shapes("their batch sizes must broadcast");
  return matmul(left, right, type);
}

std::vector<Operator> products() {
  const std::vector<Parameter> matrices{"self", maybe_nz("mat2"), "out", "cubeMathType"};
  const std::vector<Parameter> tiled{"self", in_nz("mat2"), "out", "cubeMathType"};
  const std::vector<Parameter> integer_weight{"x",
                                              maybe_nz({"weight", kQuantizedTypes}),
                                              "antiquantScale",
                                              "antiquantOffset",
                                              {"quantScale", kPackedScales | kFloat},
                                              {"quantOffset", {kFloat}},
                                              {"bias", kFloat16And32},
                                              "antiquantGroupSize",
                                              {"y", kHalves | kInt8}};
  std::vector<Parameter> precise = integer_weight;
  precise.insert(precise.end() - 1, "innerPrecise");
  constexpr const char* kNoDepth = "an inner size of 0 gives zeros";

  // clang-format off
  return {
      {.name = "Mm", .header = "mm", .parameters = matrices, .body = composite("out = self @ mat2", mm, check_plain_product),
       .computes = kFloats, .accepts = {tested(kFloats), manual()}, .note = "[M, K] by [K, N]. The types may differ.",
       .limits = kCubeMathLimits,
       .guessed = kNoDepth},
      {.name = "BatchMatMul", .header = "batch_matmul", .parameters = {"self", "mat2", "out", "cubeMathType"},
       .body = composite("out = self @ mat2", bmm), .computes = kFloats, .accepts = {tested(kFloats), manual()},
       .note = "[B, M, K] by [B, K, N], where either B may be 1. The types may differ.",
       .limits = "An `out` without the broadcast batch is refused (InternLM/lmdeploy#2769). `cubeMathType` is as in Mm.",
       .guessed = kNoDepth},
      {.name = "Matmul", .header = "matmul", .parameters = matrices, .body = composite("out = self @ mat2", matmul, check_plain_product),
       .computes = kFloats, .accepts = {tested(kFloats), manual()},
       .note = "Ranks are from 1 to 6, and batches broadcast. `out` has the deduced type, or FLOAT if that is FLOAT16.",
       .limits = "A rank above 6 is refused (the manual). `cubeMathType` is as in Mm.",
       .guessed = kNoDepth},
      {.name = "MatmulWeightNz", .parameters = tiled, .body = composite("out = self @ mat2", matmul),
       .computes = kHalves, .out_types = kFloats, .accepts = {sent(kHalves, "vllm-ascend")}, .source = Source::kPlugIn,
       .note = "Matmul, with `mat2` in [FRACTAL_NZ](../formats.md).", .limits = "`cubeMathType` is as in Mm."},
      {.name = "BatchMatMulWeightNz", .parameters = tiled, .body = composite("out = self @ mat2", bmm),
       .computes = kHalves, .out_types = kFloats, .accepts = {like("MatmulWeightNz")}, .source = Source::kPlugIn,
       .note = "BatchMatMul, with `mat2` in [FRACTAL_NZ](../formats.md).", .limits = "`cubeMathType` is as in Mm."},
      {.name = "Mv", .header = "mv", .parameters = {"self", "vec", "out", "cubeMathType"},
       .body = composite("out = self @ vec", mv), .computes = kFloats,
       .accepts = {tested(kFloats), manual(kFloat16And32)}, .note = "[N, M] by [M]. The tensors have one type.",
       .limits = kCubeMathLimits,
       .guessed = kNoDepth},
      {.name = "TransMatmulWeight", .header = "trans_matmul_weight", .parameters = {"mmWeightRef"},
       .body = composite("mmWeightRef stays as it is", trans_matmul_weight), .computes = kFloats | kInt8,
       .accepts = {manual(kHalves | kInt8), sent({kFloat}, "llama.cpp")},
       .note = "The rank is 2, or up to 6 for INT8. The header also has `aclnnCalculateMatmulWeightSizeV2`, which gives "
               "the elements that a card would need for the weight.",
       .also_declares = "aclnnStatus aclnnCalculateMatmulWeightSizeV2(const aclIntArray* tensorShape, aclDataType dataType,\n"
                        "    uint64_t* weightTensorSize)"},
      {.name = "WeightQuantBatchMatmulV2", .header = "weight_quant_batch_matmul_v2",
       .parameters = integer_weight,
       .body = composite("y = x @ ((weight + antiquantOffset) * antiquantScale) + bias", weight_quant_batch_matmul),
       .computes = kHalves,
       .accepts = {manual(), documented({kFloat16}).on({Chip::kInference})},
       .source = Source::kClient,
       .note = "[M, K] by [K, N]. An INT32 holds eight INT4, the first in its lowest bits. Scales are for the tensor, "
               "for each column, or for each column and group of `antiquantGroupSize` rows. With `quantScale`, `y` is "
               "INT8: the result times that, plus `quantOffset` or else the offset that is packed into it, and rounded.",
       .limits = "By the plug-in's documents: K and N go to 65,535, and so does M if `x` is transposed; a group is "
                 "smaller than K; nothing is empty."},
      {.name = "WeightQuantBatchMatmulV3", .parameters = precise,
       .body = composite("y = x @ ((weight + antiquantOffset) * antiquantScale) + bias", weight_quant_batch_matmul_v3),
       .computes = kHalves, .accepts = {documented(kHalves)}, .source = Source::kPlugIn,
       .note = "As WeightQuantBatchMatmulV2. `innerPrecise` is 0 or 1, and changes nothing here.",
       .limits = "Those of WeightQuantBatchMatmulV2."},
  };
  // clang-format on
}

}  // namespace foothill::ops

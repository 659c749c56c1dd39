// A product whose inner axis is divided among the ranks, each of which gets the whole result.
#include "ops/communicating/families.h"
#include "ops/communicating/parallel_product.h"
#include "ops/composite/option_checks.h"
#include "ops/fused_products/packed_scales.h"
#include "ops/fused_products/versions.h"

namespace foothill::ops {
namespace {

void matmul_all_reduce(const ParallelProduct& given) {
  const In& x1 = given.x1;
  check_parallel_options(given);
  note_unless_group_size(given.group, 1, 8);
  require_rank(x1, 2, 3);
  kPlugInLimits.note_if_empty(x1);
  const int64_t rows = count_of(x1.shape_with(-1, 1));
  Val terms = product_on_rank(given, x1.reshape({rows, x1.size(-1)}), row_scales_of(given, rows), kFloat);
  const Shape shape = x1.shape_with(-1, terms.size(1));
  if (given.x3) {
    require_shape(*given.x3, shape);
    require_same_type(*given.x3, given.output);
    terms = terms + given.x3->reshape(terms.shape()).to(kFloat);
  }
  given.output = all_reduce(given.group, terms).reshape(shape).to(given.output.type());
}

void weight_quant_matmul_all_reduce(const ParallelProduct& given) {
  require_same_type(needed_by("a weight of INT8", given.antiquant_scale, "antiquantScale"), given.x1);
  for (const int64_t size : given.x2.shape()) kPlugInLimits.note_if_above("a size of x2", size, 65535);
  matmul_all_reduce(given);
}

// `inputs` are those after the bias.
Fields<ParallelProduct> all_reduce_fields(TypeSet weights, TypeSet biases, const Fields<ParallelProduct>& inputs) {
  using P = ParallelProduct;
  const Fields<P> common{{&P::x1, "x1"},
                         {&P::x2, "x2", weights},
                         {&P::bias, "bias", biases},
                         {&P::group, "group"},
                         {&P::reduce_op, "reduceOp"},
                         {&P::comm_turn, "commTurn"},
                         {&P::stream_mode, "streamMode"},
                         {&P::output, "output", kHalves}};
  return with_marked("x2", maybe_nz, with_fields_before("group", common, inputs));
}

}  // namespace

std::vector<Operator> reduced_products() {
  using P = ParallelProduct;
  const auto with_mode = [](const Fields<P>& fields) {
    return with_fields_before<P>("commTurn", fields, {{&P::comm_mode, "commMode"}});
  };
  const Field<P> x3{&P::x3, "x3", kHalves};
  const Field<P> column_scale{&P::x2_scale, "dequantScale", kPackedScales | kFloat | kBFloat16};
  const Field<P> row_scale{&P::x1_scale, "pertokenScale", {kFloat}};
  const Fields<P> with_x3 = all_reduce_fields(kHalves, kHalves, {x3});
  const Fields<P> weighted = with_fields_before<P>(
      "output",
      all_reduce_fields({kInt8}, kHalves,
                        {{&P::antiquant_scale, "antiquantScale"}, {&P::antiquant_offset, "antiquantOffset"}, x3}),
      {{&P::antiquant_group_size, "antiquantGroupSize"}});
  constexpr const char* kQuantizedLinks = "quantised communication";
  const Fields<P> fifth = with_fields_before<P>(
      "output",
      with_mode(all_reduce_fields(
          {kInt8}, {kInt32},
          {x3, row_scale, column_scale, {"commQuantScale1", kQuantizedLinks}, {"commQuantScale2", kQuantizedLinks}})),
      {{&P::group_size, "groupSize"}, {&P::comm_quant_mode, "commQuantMode"}});

  const std::vector<CardRule> halves{documented({kFloat16}).with("bias", {kFloat16}),
                                     documented({kBFloat16}).with("bias", {kBFloat16})};
  const CardRule packed = documented({kInt8}).with("dequantScale", kPackedScales).with("output", {kFloat16});
  const CardRule brief = documented({kInt8}).with("dequantScale", {kBFloat16}).with("output", {kBFloat16});
  const CardRule single = documented({kInt8}).with("dequantScale", {kFloat}).with("output", {kFloat16});
  constexpr const char* kPlain = "output = sum over ranks of (x1 @ x2 + bias + x3)";
  constexpr const char* kWeighted =
      "output = sum over ranks of (x1 @ ((x2 + antiquantOffset) * antiquantScale) + bias + x3)";
  constexpr const char* kScaled = "output = sum over ranks of ((x1 @ x2 + bias) * dequantScale * pertokenScale + x3)";
  constexpr const char* kLimits =
      "By the plug-in's documents: the group has 1, 2, 4 or 8 ranks, no factor is empty, `x1` is contiguous, and "
      "`commTurn` is 0.";
  constexpr const char* kModes = R"(`commMode` is "ai_cpu" or "aiv", as in AllGatherMatmulV2)";
  constexpr const char* kInnerBias = "the bias is added before the scales";
  // clang-format off
  return only_on({Chip::kA2}, {
      {.name = "MatmulAllReduce",
       .body = composite("output = sum over ranks of (x1 @ x2 + bias)", matmul_all_reduce,
                         all_reduce_fields(kHalves, kHalves, {})),
       .computes = kHalves, .accepts = halves,
       .note = "`x1` is [M, K] or [B, S, K], and `x2` is [K, N]. Every rank adds its own bias. `reduceOp` is \"sum\", and "
               "`streamMode` is 1.",
       .limits = kLimits},
      {.name = "MatmulAllReduceV2", .body = composite(kPlain, matmul_all_reduce, with_x3), .computes = kHalves,
       .accepts = halves, .note = "As MatmulAllReduce. `x3` has the output's shape and type.", .limits = kLimits},
      {.name = "MatmulAllReduceV3", .body = composite(kPlain, matmul_all_reduce, with_mode(with_x3)),
       .computes = kHalves, .accepts = halves, .note = "As MatmulAllReduceV2.", .limits = kLimits, .guessed = kModes},
      {.name = "WeightQuantMatmulAllReduce", .body = composite(kWeighted, weight_quant_matmul_all_reduce, weighted),
       .computes = kHalves, .accepts = halves,
       .note = "As MatmulAllReduceV2, with the scales, offsets and groups of WeightQuantBatchMatmulV2. The scales are required.",
       .limits = kLimits},
      {.name = "WeightQuantMatmulAllReduceV2",
       .body = composite(kWeighted, weight_quant_matmul_all_reduce, with_mode(weighted)), .computes = kHalves,
       .accepts = halves, .note = "As WeightQuantMatmulAllReduce.", .limits = kLimits, .guessed = kModes},
      {.name = "QuantMatmulAllReduce",
       .body = composite("output = sum over ranks of ((x1 @ x2 + bias) * dequantScale + x3)", matmul_all_reduce,
                         all_reduce_fields({kInt8}, {kInt32}, {x3, column_scale})),
       .computes = {kInt8}, .accepts = {packed, brief},
       .note = "As MatmulAllReduceV2. There must be one scale, or one for each column. One of 64 bits is from TransQuantParamV2.",
       .limits = kLimits, .guessed = kInnerBias},
      {.name = "QuantMatmulAllReduceV2",
       .body = composite(kScaled, matmul_all_reduce, all_reduce_fields({kInt8}, {kInt32}, {x3, column_scale, row_scale})),
       .computes = {kInt8}, .accepts = {packed, brief, single},
       .note = "As QuantMatmulAllReduce. `pertokenScale` is a vector with a value for each row.", .limits = kLimits,
       .guessed = kInnerBias},
      {.name = "QuantMatmulAllReduceV5", .body = composite(kScaled, matmul_all_reduce, fifth), .computes = {kInt8},
       .accepts = {packed, brief, single},
       .note = "As QuantMatmulAllReduceV2. The scales of quantised communication must be null, and `groupSize` and "
               "`commQuantMode` 0.",
       .limits = kLimits, .guessed = kModes},
  });
  // clang-format on
}

}  // namespace foothill::ops

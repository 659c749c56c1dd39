// A batch of products whose result has its rows outermost, as the heads of attention need.
#include <algorithm>

#include "lower/values/kinds.h"
#include "ops/card/limits.h"
#include "ops/composite/cube_math_type.h"
#include "ops/fused_products/families.h"
#include "ops/fused_products/packed_scales.h"
#include "ops/fused_products/versions.h"
#include "ops/linear/products.h"
#include "ops/quantizers/quantization.h"

namespace foothill::ops {
namespace {

// Returns whether it is the second.
bool require_order(const Ints& order, const Shape& first, const Shape& second) {
  if (std::ranges::equal(order.values, first)) return false;
  if (std::ranges::equal(order.values, second)) return true;
  refuse("{} is {}, but it must be {}{}", order.name, to_text(order.values), to_text(first),
         first == second ? "" : " or " + to_text(second));
}

void transpose_batch_matmul(In x1, In x2, OptionalIn bias, OptionalIn scale, Ints x1_order, Ints x2_order, Ints y_order,
                            CubeMathType /*narrowing*/, Int64 parts, Out out) {
  require_absent(bias, "a bias in this product");
  for (const In& x : {x1, x2}) require_rank(x, 3);
  require_same_type(x2, x1);
  require_order(y_order, {1, 0, 2}, {1, 0, 2});
  const Val left = require_order(x1_order, {0, 1, 2}, {1, 0, 2}) ? x1.move_axis(0, 1) : x1;
  const bool turns_right = require_order(x2_order, {0, 1, 2}, {0, 2, 1});
  if (turns_right) kPlugInLimits.note("permX2 is [0, 2, 1]", "it is [0, 1, 2]");
  const Val right = turns_right ? transposed(x2) : x2;
  const Val batches = checked_product(x1, x2, left, right, scale ? kFloat : x1.type());
  for (const int64_t size : {right.size(1), right.size(2)}) {
    kPlugInLimits.note_unless_multiple("a size of x2", size, 16);
    kPlugInLimits.note_if_above("a size of x2", size, 65535);
  }

  const Val rows = batches.move_axis(0, 1);
  const int64_t width = product(rows.size(1), rows.size(2));
  require_between(parts, 1, scale ? 1 : kLargestOption);
  if (scale) {
    require_shape(*scale, {width});
    const Val levels =
        quantized(rows.reshape({rows.size(0), 1, width}), unpacked_scales(*scale), unpacked_offsets(*scale));
    // The plug-in gives a result of x1's type, though its documents say INT8.
    return out = out.type() == kInt8 ? levels : levels.to(x1.type());
  }
  if (parts == 1) return store(out.expect(rows.shape(), x1.type()).move_axis(1, 0), batches);
  require_divisor(parts, "the batch times the columns", width);
  out = rows.reshape({rows.size(0), parts, width / parts}).move_axis(0, 1);
}

}  // namespace

std::vector<Operator> transposed_products() {
  const auto parameters = [](const Parameter& x2) {
    return std::vector<Parameter>{
        "x1",     x2,      "bias",         {"scale", kPackedScales}, "permX1",
        "permX2", "permY", "cubeMathType", "batchSplitFactor",       {"out", kFloats | kInt8}};
  };
  constexpr const char* kText = "out[m, b] = x1[b, m] @ x2[b]";
  constexpr const char* kLimits =
      "By the plug-in's documents: K and N are multiples of 16 below 65,536, and `permX2` is [0, 1, 2]. `cubeMathType` "
      "is as in Mm.";
  // clang-format off
  return for_newer_chips({}, {
      {.name = "TransposeBatchMatMul", .parameters = parameters("x2"), .body = composite(kText, transpose_batch_matmul),
       .computes = kFloats, .accepts = {documented(kFloats)},
       .note = "`x1` is [B, M, K], or [M, B, K] if `permX1` is [1, 0, 2]. With `scale`, from TransQuantParamV2, the result "
               "is rounded to INT8's values, as [M, 1, B * N]. A `batchSplitFactor` F above 1 gives [F, M, B * N / F]. "
               "`bias` is refused.",
       .limits = kLimits},
      {.name = "TransposeBatchMatMulWeightNz", .parameters = parameters(in_nz("x2")),
       .body = composite(kText, transpose_batch_matmul), .computes = kFloats, .accepts = {like("TransposeBatchMatMul")},
       .note = "TransposeBatchMatMul, with `x2` in [FRACTAL_NZ](../formats.md).", .limits = kLimits},
  });
  // clang-format on
}

}  // namespace foothill::ops

// The operators that make packed scales.
#include "ops/fused_products/packed_scales.h"

#include "ops/card/limits.h"
#include "ops/fused_products/families.h"
#include "ops/fused_products/versions.h"

namespace foothill::ops {
namespace {

// A packed scale keeps its sign, its exponent and ten more bits.
constexpr int kDroppedScaleBits = 13;
constexpr int kPackedOffsetPlace = 37;
constexpr int64_t kPackedMark = int64_t{1} << 46;

void trans_quant_param_v3(In scale, OptionalIn offset, Int64 round_mode, Out out) {
  require_between(round_mode, 0, 1);
  std::vector<In> inputs{scale};
  if (offset) inputs.push_back(*offset);
  for (const In& x : inputs) {
    require_rank(x, 1, 2);
    kPlugInLimits.note_if_empty(x);
    kPlugInLimits.note_if_strided(x);
  }
  require_broadcast(inputs);

  Val bits = scale.parts(kUInt32).at(-1, 0).to(kInt64);
  if (round_mode == 1) {
    const Val nearest = bits + ((1 << (kDroppedScaleBits - 1)) - 1) + (bits >> kDroppedScaleBits & 1);
    bits = where(is_nan(scale), bits, nearest);
  }
  Val words = bits >> kDroppedScaleBits << kDroppedScaleBits | kPackedMark;
  if (offset) words = words | (packable_offset(*offset).to(kInt64) & 511) << kPackedOffsetPlace;
  out = words.to(out.type());
}

void trans_quant_param_v2(In scale, OptionalIn offset, Out out) {
  trans_quant_param_v3(scale, offset, {"roundMode", 0}, out);
}

}  // namespace

std::vector<Operator> packed_scales() {
  constexpr const char* kText = "out = scale and offset, packed into 64 bits";
  constexpr const char* kLimits = "By the plug-in's documents: nothing is empty or strided.";
  const std::vector<CardRule> types{tested({kFloat}), documented({kFloat}).on({Chip::kInference})};
  // clang-format off
  return for_newer_chips({"TransQuantParamV2", "TransQuantParamV3"}, {
      {.name = "TransQuantParamV2", .parameters = {"scale", "offset", {"out", kPackedScales}},
       .body = composite(kText, trans_quant_param_v2), .computes = {kFloat}, .accepts = types,
       .note = "The top 19 bits of the scale stay where they are, and bit 46 is set. The offset is rounded, held to "
               "-256 to 255, and put in bits 37 to 45.",
       .limits = kLimits},
      {.name = "TransQuantParamV3", .parameters = {"scale", "offset", "roundMode", {"out", kPackedScales}},
       .body = composite(kText, trans_quant_param_v3), .computes = {kFloat}, .accepts = types,
       .note = "As TransQuantParamV2. With a `roundMode` of 1 the scale is rounded to its 19 bits, and not cut.",
       .limits = kLimits, .guessed = "ties round to even"},
  });
  // clang-format on
}

}  // namespace foothill::ops

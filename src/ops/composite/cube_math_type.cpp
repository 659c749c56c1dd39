#include "ops/composite/cube_math_type.h"

#include "ops/card/limits.h"

namespace foothill::ops {
namespace {

// An optional tensor is a bias, which is added after the product.
bool multiplies_floats(const Call& call) {
  for (size_t p = 0; p < call.size(); ++p) {
    const Parameter& parameter = call.parameter(p);
    if (parameter.form == Form::kTensor && parameter.is_input() && !parameter.optional &&
        call[p].tensor().type() == kFloat)
      return true;
  }
  return false;
}

}  // namespace

CubeMathType ParameterType<CubeMathType>::read(const Call& call, size_t p) {
  enum : uint8_t { kKeepType, kAllowNarrowing, kUseFloat16, kUseHFloat32, kUseFloatAdd };
  constexpr Refusal kNoFloatProducts{.evidence = Evidence::kCardMessage,
                                     .citation = "candle-org/candle#110, PaddlePaddle/Paddle#70866",
                                     .chips = {Chip::kTraining, Chip::kInference}};
  const char* name = call.parameter(p).name;
  const int64_t value = require_between(name, call[p].integer, kKeepType, kUseFloatAdd);
  if (!kNoFloatProducts.chips.has(call.soc.chip) || !multiplies_floats(call)) return {};
  const std::string found = fmt::format("{} is {} with a FLOAT input", name, value);
  if (value == kKeepType)
    refuse_as_card(kNoFloatProducts, call.soc, found, "it must be 1 or 2, which let the chip multiply in FLOAT16");
  if (value >= kUseHFloat32)
    kManualLimits.note(found, fmt::format("{} multiplies only in FLOAT16, as 1 and 2 allow", name_of(call.soc.chip)));
  return {};
}

}  // namespace foothill::ops

// The types in which the plug-in's tests send legacy operators. Any other type is
// presumed to run, and the portability report counts it as unproven.
#include "ops/legacy/adapter.h"

namespace foothill::ops {

std::vector<CardRule> rules_of_adapter(std::string_view name) {
  static constexpr auto kTested = std::to_array<std::pair<std::string_view, TypeSet>>({
      {"ArgMaxWithValue", {kFloat}},
      {"ArgMinWithValue", {kFloat}},
      {"BatchMatMul", kFloat16And32},
      {"Conv2D", kFloat16And32},
      {"Conv2DTranspose", kFloat16And32},
      {"Conv3D", {kFloat16}},
      {"DropOutDoMaskV3", {kFloat16}},
      {"Identity", kFloat16And32},
      {"LayerNormV3", {kFloat}},
      {"MatMul", {kFloat16}},
      {"Mish", kFloat16And32},
      {"Pad", {kFloat}},
      {"Slice", kFloat16And32 | kInt8 | kUInt8 | kInt16 | kInt32},
      {"SoftmaxCrossEntropyWithLogits", {kFloat}},
      {"SortV2", {kFloat16}},
      {"Swish", {kFloat}},
      {"Transpose", kFloat16And32},
  });
  const auto* found = std::ranges::find(kTested, name, [](const auto& row) { return row.first; });
  if (found == kTested.end()) return {};
  return {tested(found->second)};
}

}  // namespace foothill::ops

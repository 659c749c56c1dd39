// The types in which the plug-in's tests send legacy operators, on its default settings for Atlas A2. Any other type is
// presumed to run, and the portability report counts it as unproven.
#include "ops/legacy/adapter.h"

namespace foothill::ops {

std::vector<CardRule> rules_of_adapter(std::string_view name) {
  static constexpr auto kTested = std::to_array<std::pair<std::string_view, TypeSet>>({
      {"Identity", kFloat16And32},
  });
  const auto* found = std::ranges::find(kTested, name, [](const auto& row) { return row.first; });
  if (found == kTested.end()) return {};
  return {tested(found->second)};
}

}  // namespace foothill::ops

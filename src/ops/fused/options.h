// Checks of options that the fused operators share.
#pragma once

#include <fmt/ranges.h>

#include <algorithm>

#include "ops/checks.h"

namespace foothill::ops {

// Its place among the choices.
inline size_t choice_of(Text option, std::initializer_list<std::string_view> choices) {
  const auto* found = std::ranges::find(choices, option.value);
  if (found == choices.end())
    refuse(R"({} is "{}", but it must be "{}")", option.name, option.value, fmt::join(choices, R"(" or ")"));
  return static_cast<size_t>(found - choices.begin());
}

inline bool is_nonzero(Double option) {
  return option.ask([](const Scalar& scalar) { return scalar.real() != 0; });
}

// For `missing_on`, where the plug-in's page names none of these.
inline std::vector<Chip> chips_before_a2() { return {Chip::kTraining, Chip::kInference, Chip::kEdge}; }

}  // namespace foothill::ops

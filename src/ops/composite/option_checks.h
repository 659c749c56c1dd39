// Checks for fused operators, whose options decide what their other parameters mean.
#pragma once

#include <fmt/ranges.h>

#include <algorithm>

#include "ops/card/limits.h"
#include "ops/composite/composite.h"

namespace foothill::ops {

// Its place among the choices.
inline size_t choice_of(Text option, std::initializer_list<std::string_view> choices) {
  const auto* found = std::ranges::find(choices, option.value);
  if (found == choices.end())
    refuse(R"({} is "{}", but it must be "{}")", option.name, option.value, fmt::join(choices, R"(" or ")"));
  return static_cast<size_t>(found - choices.begin());
}

inline bool is_nonzero(const ScalarIn& option) {
  return option.ask([](const Scalar& scalar) { return scalar.real() != 0; });
}

// For `missing_on`, where the plug-in's page names none of these.
inline std::vector<Chip> chips_before_a2() { return {Chip::kTraining, Chip::kInference, Chip::kEdge}; }

// An optional tensor that `reason` makes necessary.
template <class T>
const T& needed_by(std::string_view reason, const std::optional<T>& tensor, std::string_view name) {
  if (!tensor) fail(ACLNN_ERR_PARAM_NULLPTR, "{} is null, but {} needs it", name, reason);
  return *tensor;
}

// For an option whose other values mean something on Ascend 950 alone.
inline void require_value_before_950(Int64 option, int64_t value) {
  if (option != value)
    refuse("{} is {}, but it must be {}: Foothill lacks Ascend 950's options", option.name, option.value, value);
}
inline void require_zero_before_950(const ScalarIn& option) {
  if (is_nonzero(option)) refuse("{} is not 0, but Foothill lacks Ascend 950's options", option.name());
}

}  // namespace foothill::ops

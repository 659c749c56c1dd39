// Checks for fused operators, whose options decide what their other parameters mean.
#pragma once

#include "ops/card/limits.h"
#include "ops/composite/composite.h"
#include "ops/fused/options.h"

namespace foothill::ops {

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
  if (option.ask([](const Scalar& number) { return number.real() != 0; }))
    refuse("{} is not 0, but Foothill lacks Ascend 950's options", option.name());
}

}  // namespace foothill::ops

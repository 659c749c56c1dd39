// The argument checks that operators share. Each names the parameter, the value found and the rule.
#pragma once

#include "core/error.h"
#include "ops/call.h"

namespace foothill::ops {

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  fail(ACLNN_ERR_PARAM_INVALID, format, std::forward<Args>(args)...);
}

// The types that a parameter takes on a chip with BFLOAT16, before any dependence on a list's type.
inline TypeSet listed_types(const Operator& op, const Parameter& parameter) {
  if (!parameter.types.empty()) return parameter.types;
  return parameter.role == Role::kResult && !op.out_types.empty() ? op.out_types : op.types;
}

// Every tensor and scalar has a listed type, and every tensor a format that its strides lay out.
void check_types_and_formats(const Call& call);
// Every tensor has at most kMaxRank dimensions, and the written ones have distinct elements.
void check_ranks_and_outputs(const Call& call);
inline void check_boundary(const Call& call) {
  check_types_and_formats(call);
  check_ranks_and_outputs(call);
}
// The value of an aclDataType parameter, which is a listed type.
DType checked_data_type(const Call& call, size_t parameter);
void check_one_element(const Call& call, size_t parameter);
void check_same_shape(const Call& call, size_t parameter, size_t model, size_t member = 0);
void check_same_type(const Call& call, size_t parameter, size_t model);
void check_castable(DType result, std::string_view output, DType output_type);

}  // namespace foothill::ops

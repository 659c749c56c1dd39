#include "api/boundary.h"

#include "api/messages.h"
#include "hccl/hccl_types.h"
#include "ops/operator.h"

namespace foothill::api {
namespace {

int as_collective(int code) {
  if (code < HCCL_E_RESERVED) return code;
  if (code == ACL_ERROR_RT_MEMORY_ALLOCATION) return HCCL_E_MEMORY;
  if (code == ACL_ERROR_RT_INTERNAL_ERROR) return HCCL_E_INTERNAL;
  const bool is_argument =
      code == ACL_ERROR_INVALID_PARAM || code == ACL_ERROR_RT_INVALID_HANDLE || code == ACL_ERROR_RT_INVALID_DEVICEID;
  return is_argument ? HCCL_E_PARA : HCCL_E_RUNTIME;
}

int folded(int code, Codes codes) {
  if (codes == Codes::kCollective) return as_collective(code);
  const int family = code / 1000;
  if (codes == Codes::kLegacy) {
    if (family == 161 || family == 561)
      return code == ACLNN_ERR_INNER ? ACL_ERROR_INTERNAL_ERROR : ACL_ERROR_INVALID_PARAM;
    return code;
  }
  if (codes == Codes::kRuntime || family == 161 || family == 361 || family == 561) return code;
  if (code == ACL_ERROR_RT_INTERNAL_ERROR) return ACLNN_ERR_INNER;
  return code == ACL_ERROR_RT_INVALID_HANDLE ? ACLNN_ERR_PARAM_INVALID : ACLNN_ERR_RUNTIME_ERROR;
}

// What an operator has to say of the fault of its task, or nothing.
std::string cause_of(const Error& error) {
  if (error.code() != ACL_ERROR_RT_VECTOR_CORE_EXCEPTION) return "";
  for (const auto* operators : {&ops::catalog(), &ops::legacy_catalog()}) {
    for (const ops::Operator& op : *operators) {
      if (op.fault != nullptr && op.function.c_str() == error.subject()) return fmt::format("{}, so ", op.fault);
    }
  }
  return "";
}

}  // namespace

int record_failure(const char* call, Codes codes, const std::exception_ptr& failure) noexcept {
  const NoCancellation no_cancellation;
  int code = folded(ACL_ERROR_RT_MEMORY_ALLOCATION, codes);
  try {
    const Error error = to_error(failure);
    code = folded(error.code(), codes);
    add_message(fmt::format("{}: {}{} ({})", call, cause_of(error), error.what(), code));
  } catch (...) {  // NOLINT(bugprone-empty-catch): with no memory for a message, the caller still gets the status
  }
  return code;
}

}  // namespace foothill::api

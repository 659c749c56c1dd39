#include "api/boundary.h"

#include "api/messages.h"
#include "hccl/hccl_types.h"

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
  if (codes == Codes::kRuntime || family == 161 || family == 361 || family == 561) return code;
  if (code == ACL_ERROR_RT_INTERNAL_ERROR) return ACLNN_ERR_INNER;
  return code == ACL_ERROR_RT_INVALID_HANDLE ? ACLNN_ERR_PARAM_INVALID : ACLNN_ERR_RUNTIME_ERROR;
}

}  // namespace

int record_failure(const char* call, Codes codes, const std::exception_ptr& failure) noexcept {
  const NoCancellation no_cancellation;
  int code = folded(ACL_ERROR_RT_MEMORY_ALLOCATION, codes);
  try {
    const Error error = to_error(failure);
    code = folded(error.code(), codes);
    add_message(fmt::format("{}: {} ({})", call, error.what(), code));
  } catch (...) {  // NOLINT(bugprone-empty-catch): with no memory for a message, the caller still gets the status
  }
  return code;
}

}  // namespace foothill::api

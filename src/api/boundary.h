// The C boundary: the lock is taken here, and exceptions become a status and a message.
#pragma once

#include "core/error.h"
#include "runtime/state.h"

namespace foothill::api {

// aclnn and Hccl calls have codes of their own, into which the runtime's are folded. Legacy calls fold aclnn's into the
// runtime's.
enum class Codes : uint8_t { kRuntime, kOperator, kCollective, kLegacy };

// It is given the exception, since in a package each library has a C++ runtime of its own, which knows only its own
// handlers.
int record_failure(const char* call, Codes codes, const std::exception_ptr& failure) noexcept;

template <class Body>
int guard(const char* call, Codes codes, Body body) noexcept {
  try {
    const runtime::Entered entered(call, codes == Codes::kOperator || codes == Codes::kLegacy);
    try {
      body();
    } catch (...) {
      runtime::observer::refused(std::current_exception());
      throw;
    }
    return ACL_SUCCESS;
  } catch (...) {
    return record_failure(call, codes, std::current_exception());
  }
}

template <class Body>
int runtime_call(const char* call, Body body) noexcept {
  return guard(call, Codes::kRuntime, body);
}

// Without the lock, so it also serves the child of a fork.
template <class Body>
int stateless_call(const char* call, Body body) noexcept try {
  const NoCancellation no_cancellation;
  body();
  return ACL_SUCCESS;
} catch (...) {
  return record_failure(call, Codes::kRuntime, std::current_exception());
}

template <class Body>
int aclnn_call(const char* call, Body body) noexcept {
  return guard(call, Codes::kOperator, body);
}

// The pointer, unless it is null.
template <class T>
T* required(T* pointer, std::string_view parameter, int code = ACL_ERROR_INVALID_PARAM) {
  if (pointer == nullptr) fail(code, "{} is null", parameter);
  return pointer;
}

template <class T>
T* aclnn_required(T* pointer, std::string_view parameter) {
  return required(pointer, parameter, ACLNN_ERR_PARAM_NULLPTR);
}

}  // namespace foothill::api

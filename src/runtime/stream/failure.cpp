#include "runtime/stream/failure.h"

#include "backend/backend.h"

namespace foothill::runtime {

Error Failure::to_error() const {
  try {
    std::rethrow_exception(cause);
  } catch (const TaskError& error) {
    return error;
  } catch (...) {
    const Error error = foothill::to_error(cause);
    return {error.code(), fmt::format("work on stream {} failed, at or after {}: {}", stream, call, error.what())};
  }
}

std::optional<Failure> Stop::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

void Stop::set(const Failure& failure) {
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = failure;
  is_set_ = true;
}

void Stop::report() {
  const std::optional<Failure> first = is_set() ? failure() : std::nullopt;
  if (!first) return;
  const Error error = first->to_error();
  is_reported_ = true;
  throw Error(
      error.code(),
      fmt::format("{}; under ACL_STOP_ON_FAILURE that stops its context until the device is reset", error.what()),
      error.mistake(), error.subject());
}

void Stop::clear() {
  const std::lock_guard lock(mutex_);
  failure_.reset();
  is_set_ = is_reported_ = false;
}

}  // namespace foothill::runtime

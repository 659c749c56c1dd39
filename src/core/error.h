// The one exception type. The C boundary turns it into a status code and a message.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <exception>
#include <stdexcept>
#include <string>

#include "aclnn/acl_meta.h"

namespace foothill {

// The kinds of mistake that check mode reports.
enum class Mistake : uint8_t {
  kNone,
  kMissingSync,
  kStreamRace,
  kWorkspace,
  kDeadHandle,
  kOutOfBounds,
  kUninitialized,
  kHostAccess,
  kWrongDevice,
  kNotFinite,
  kCollective,
  kNotPortable,
  kLeak,
};

class Error : public std::runtime_error {
 public:
  Error(int code, const std::string& message, Mistake mistake = Mistake::kNone, const void* subject = nullptr)
      : std::runtime_error(message), code_(code), mistake_(mistake), subject_(subject) {}

  int code() const { return code_; }
  Mistake mistake() const { return mistake_; }
  // The handle or address at fault, if there is one.
  const void* subject() const { return subject_; }

 private:
  int code_;
  Mistake mistake_;
  const void* subject_;
};

// Any exception, as the Error that a caller should be given.
Error to_error(const std::exception_ptr& exception);

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(int code, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(code, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace foothill

// The plug-in drops most of this library's statuses, and never asks for their messages. So those go to stderr too.
#pragma once

#include <cstdio>
#include <string>

#include "api/boundary.h"
#include "api/messages.h"

namespace foothill::api {

// As aclnn_call(). If it fails, `message` names the call and the cause.
template <class Body>
int atb_call(const char* call, std::string& message, Body body) noexcept {
  message.clear();
  const int status = aclnn_call(call, [&] {
    try {
      body();
    } catch (...) {
      message = fmt::format("{}: {}", call, to_error(std::current_exception()).what());
      throw;
    }
  });
  // With no message, the runtime could not be entered, as in the child of a fork.
  if (status != ACL_SUCCESS)
    std::fprintf(stderr, "foothill: %s (%d)\n", message.empty() ? take_messages() : message.c_str(), status);
  return status;
}

template <class Body>
int atb_call(const char* call, Body body) noexcept {
  std::string message;
  return atb_call(call, message, body);
}

}  // namespace foothill::api

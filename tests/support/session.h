// One runtime and one stream, shared by the tests of a program and started on first use.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "acl/acl.h"

namespace foothill::test {

// Throws, with the runtime's message, unless `status` is success. GoogleTest reports that as a failure.
void require(aclError status, const char* what);

// Returns and clears this thread's error messages.
inline std::string recent_error() { return aclGetRecentErrMsg(); }

// aclInit, device 0 and the shared stream, unless they are there already.
void start_runtime();

// Undoes start_runtime(), if it ran. Buffers must be gone by now.
void stop_runtime();

aclrtStream shared_stream();

// Waits for a stream, and frees the workspaces of its calls.
void synchronize(aclrtStream stream = shared_stream());

// Device memory that lasts until `stream` is next synchronised. Null for a size of 0.
void* workspace_for(aclrtStream stream, size_t size);

// A further stream of the shared runtime.
class Stream {
 public:
  Stream();
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  operator aclrtStream() const { return stream_; }  // NOLINT(google-explicit-constructor)

 private:
  aclrtStream stream_ = nullptr;
};

// Other environment variables for one scope. The runtime stops on the way in and on the way out, so that its next
// start reads them. Declare this before the buffers of that scope.
class ScopedSettings {
 public:
  ScopedSettings(std::initializer_list<std::pair<std::string, std::string>> settings);
  ~ScopedSettings();
  ScopedSettings(const ScopedSettings&) = delete;
  ScopedSettings& operator=(const ScopedSettings&) = delete;

 private:
  std::vector<std::pair<std::string, std::optional<std::string>>> earlier_;
};

}  // namespace foothill::test

#include "backend/cuda/library.h"

#include <dlfcn.h>

#include "acl/error_codes/rt_error_codes.h"
#include "core/error.h"

namespace foothill::cuda {

Library::Library(std::span<const std::string> files, std::string_view what, std::string_view remedy)
    : what_(what), remedy_(remedy) {
  std::string first_reason;
  for (const std::string& file : files) {
    handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) return;
    if (first_reason.empty()) first_reason = dlerror();
  }
  fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "FOOTHILL_BACKEND=cuda needs {}, which did not load ({}); {}", what,
       first_reason, remedy);
}

void* Library::find(const char* name, const char* older) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr && older != nullptr) address = dlsym(handle_, older);
  if (address == nullptr) fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "{} has no function {}; {}", what_, name, remedy_);
  return address;
}

}  // namespace foothill::cuda

// Any text is a config file or is refused with an Error.
#include "runtime/config.h"

#include "core/error.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) try {
  foothill::runtime::parse_config({data, size}, "input");
  return 0;
} catch (const foothill::Error& error) {
  if (error.code() != ACL_ERROR_PARSE_FILE && error.code() != ACL_ERROR_FILE_ATTR_INVALID) std::abort();
  return 0;
}

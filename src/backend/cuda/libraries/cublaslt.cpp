#include "backend/cuda/libraries/cublaslt.h"

#include "acl/error_codes/rt_error_codes.h"
#include "core/error.h"
#include "core/settings.h"

namespace foothill::cuda::lt {

std::unique_ptr<const Api> Api::load(int driver_version) {
  const std::string named(environment("FOOTHILL_CUBLASLT"));
  if (named == "off") return nullptr;
  if (!named.empty()) return std::make_unique<Api>(std::span(&named, 1));
  try {
    return std::make_unique<Api>(toolkit_files("cublasLt", "cublas", driver_version));
  } catch (const Error&) {
    return nullptr;
  }
}

Api::Api(std::span<const std::string> files)
    : library(files, "cuBLASLt", "name its file in FOOTHILL_CUBLASLT, or set that to off") {}

void Api::fail(std::string_view call, int status) {
  foothill::fail(ACL_ERROR_RT_DRV_INTERNAL_ERROR, "cuBLASLt's {} failed with status {}", call, status);
}

}  // namespace foothill::cuda::lt

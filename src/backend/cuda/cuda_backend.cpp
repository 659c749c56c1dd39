#include "backend/backend.h"
#include "core/error.h"

std::unique_ptr<foothill::Backend> foothill::make_cuda_backend(const Settings& /*settings*/) {
  fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "FOOTHILL_BACKEND is cuda, but this release has no CUDA back end");
}

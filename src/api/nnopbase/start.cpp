#include "aclnn/aclnn_base.h"
#include "api/boundary.h"
#include "runtime/config.h"

using namespace foothill;

aclnnStatus aclnnInit(const char* configPath) {
  return api::aclnn_call(__func__, [&] {
    runtime::read_config(configPath);
    runtime::state();
  });
}

// Operators hold nothing of their own to release: it all goes with the runtime, at aclFinalize or exit.
aclnnStatus aclnnFinalize() {
  return api::aclnn_call(__func__, [] {});
}

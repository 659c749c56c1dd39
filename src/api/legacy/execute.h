// Runs a legacy operator.
#pragma once

#include "acl/acl_op_compiler.h"

namespace foothill::api {

// The inputs or the outputs, as the caller passed them.
struct PassedTensors {
  int count;
  const aclTensorDesc* const* descs;
  const aclDataBuffer* const* buffers;
};

struct LegacyRequest {
  const char* name;
  PassedTensors inputs;
  PassedTensors outputs;
  const aclopAttr* attributes;
  int engine;
  int compile_flag;
  const char* path;
  aclrtStream stream;
};

// With `gives_shapes`, an output whose size depends on data gets it in its descriptor.
aclError execute(const char* call, const LegacyRequest& request, bool gives_shapes) noexcept;

}  // namespace foothill::api

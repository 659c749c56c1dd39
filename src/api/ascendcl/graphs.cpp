// Graph capture and replay. The vendor's name for a graph is a model runtime instance, or RI.
#include <utility>

#include "acl/acl.h"
#include "api/boundary.h"
#include "runtime/calls/barred_calls.h"
#include "runtime/calls/graph_handles.h"
#include "runtime/calls/task_groups.h"

using namespace foothill;
using api::required;
using api::runtime_call;

namespace {

aclmdlRICaptureMode checked_mode(aclmdlRICaptureMode mode, const char* parameter) {
  if (const auto number = static_cast<uint32_t>(mode); number > ACL_MODEL_RI_CAPTURE_MODE_RELAXED)
    fail(ACL_ERROR_INVALID_PARAM, "{} is {}, which is not an aclmdlRICaptureMode", parameter, number);
  return mode;
}

}  // namespace

aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode mode) {
  return runtime_call(__func__, [&] { runtime::begin_capture(stream, checked_mode(mode, "mode")); });
}

aclError aclmdlRICaptureEnd(aclrtStream stream, aclmdlRI* modelRI) {
  return runtime_call(__func__, [&] {
    *required(modelRI, "modelRI") = nullptr;
    *modelRI = runtime::end_capture(stream);
  });
}

aclError aclmdlRICaptureGetInfo(aclrtStream stream, aclmdlRICaptureStatus* status, aclmdlRI* modelRI) {
  return runtime_call(__func__, [&] {
    required(status, "status");
    const runtime::CaptureInfo info = runtime::capture_info(stream);
    *status = info.status;
    if (modelRI != nullptr) *modelRI = info.graph;
  });
}

aclError aclmdlRICaptureThreadExchangeMode(aclmdlRICaptureMode* mode) {
  return runtime_call(__func__, [&] {
    const aclmdlRICaptureMode wanted = checked_mode(*required(mode, "mode"), "*mode");
    *mode = std::exchange(runtime::thread_capture_mode(), wanted);
  });
}

aclError aclmdlRICaptureTaskGrpBegin(aclrtStream stream) {
  return runtime_call(__func__, [&] { runtime::begin_task_group(stream); });
}

aclError aclmdlRICaptureTaskGrpEnd(aclrtStream stream, aclrtTaskGrp* handle) {
  return runtime_call(__func__, [&] {
    *required(handle, "handle") = nullptr;
    *handle = runtime::end_task_group(stream);
  });
}

aclError aclmdlRICaptureTaskUpdateBegin(aclrtStream stream, aclrtTaskGrp handle) {
  return runtime_call(__func__, [&] { runtime::begin_update(stream, required(handle, "handle")); });
}

aclError aclmdlRICaptureTaskUpdateEnd(aclrtStream stream) {
  return runtime_call(__func__, [&] { runtime::end_update(stream); });
}

aclError aclmdlRIExecuteAsync(aclmdlRI modelRI, aclrtStream stream) {
  return runtime_call(__func__, [&] { runtime::replay_graph(required(modelRI, "modelRI"), stream); });
}

aclError aclmdlRIDebugJsonPrint(aclmdlRI modelRI, const char* path, uint32_t flags) {
  return runtime_call(__func__, [&] {
    if (flags > 1) fail(ACL_ERROR_INVALID_PARAM, "flags is {}, but it must be 0 or 1", flags);
    runtime::write_graph_outline(required(modelRI, "modelRI"), required(path, "path"));
  });
}

aclError aclmdlRIDestroy(aclmdlRI modelRI) {
  return runtime_call(__func__, [&] { runtime::destroy_graph(required(modelRI, "modelRI")); });
}

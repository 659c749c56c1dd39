// How many of a card's cores a device or a stream may use. That only tunes a card, so the limits are kept and read
// back.
#include "acl/acl.h"
#include "api/boundary.h"
#include "runtime/calls/devices.h"
#include "runtime/calls/stream_handles.h"

using namespace foothill;
using api::required;
using api::runtime_call;

namespace {

thread_local std::optional<aclrtStream> stream_of_thread;

size_t core_kind(aclrtDevResLimitType type) {
  const auto number = static_cast<uint32_t>(type);
  if (number > ACL_RT_DEV_RES_VECTOR_CORE)
    fail(ACL_ERROR_INVALID_PARAM, "type is {}, which is not an aclrtDevResLimitType", number);
  return number;
}

uint32_t device_limit(int32_t device, aclrtDevResLimitType type) {
  const size_t kind = core_kind(type);
  return runtime::device_at(device).core_limits[kind].value_or(kind == 0 ? kNominalCubeCores : kNominalVectorCores);
}

uint32_t stream_limit(aclrtStream stream, aclrtDevResLimitType type) {
  const runtime::StreamRecord& record = runtime::find_record(stream);
  const runtime::Context* owner = runtime::handles().contexts.find(record.context);
  return record.core_limits[core_kind(type)].value_or(device_limit(owner->device, type));
}

}  // namespace

aclError aclrtSetDeviceResLimit(int32_t deviceId, aclrtDevResLimitType type, uint32_t value) {
  return runtime_call(__func__, [&] { runtime::device_at(deviceId).core_limits[core_kind(type)] = value; });
}

aclError aclrtGetDeviceResLimit(int32_t deviceId, aclrtDevResLimitType type, uint32_t* value) {
  return runtime_call(__func__, [&] { *required(value, "value") = device_limit(deviceId, type); });
}

aclError aclrtResetDeviceResLimit(int32_t deviceId) {
  return runtime_call(__func__, [&] { runtime::device_at(deviceId).core_limits = {}; });
}

aclError aclrtSetStreamResLimit(aclrtStream stream, aclrtDevResLimitType type, uint32_t value) {
  return runtime_call(__func__, [&] { runtime::find_record(stream).core_limits[core_kind(type)] = value; });
}

aclError aclrtGetStreamResLimit(aclrtStream stream, aclrtDevResLimitType type, uint32_t* value) {
  return runtime_call(__func__, [&] { *required(value, "value") = stream_limit(stream, type); });
}

aclError aclrtResetStreamResLimit(aclrtStream stream) {
  return runtime_call(__func__, [&] { runtime::find_record(stream).core_limits = {}; });
}

aclError aclrtUseStreamResInCurrentThread(aclrtStream stream) {
  return runtime_call(__func__, [&] {
    runtime::find_stream(stream);
    stream_of_thread = stream;
  });
}

aclError aclrtUnuseStreamResInCurrentThread(aclrtStream stream) {
  return runtime_call(__func__, [&] {
    runtime::find_stream(stream);
    if (stream_of_thread == stream) stream_of_thread.reset();
  });
}

aclError aclrtGetResInCurrentThread(aclrtDevResLimitType type, uint32_t* value) {
  return runtime_call(__func__, [&] {
    *required(value, "value") = stream_of_thread ? stream_limit(*stream_of_thread, type)
                                                 : device_limit(runtime::current_context().device, type);
  });
}

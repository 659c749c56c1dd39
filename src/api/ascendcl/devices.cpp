#include "runtime/calls/devices.h"

#include "acl/acl.h"
#include "api/boundary.h"

using namespace foothill;
using api::required;
using api::runtime_call;

aclError aclrtGetDeviceCount(uint32_t* count) {
  return runtime_call(__func__, [&] { *required(count, "count") = static_cast<uint32_t>(runtime::device_count()); });
}

aclError aclrtSetDevice(int32_t deviceId) {
  return runtime_call(__func__, [&] { runtime::set_device(deviceId); });
}

aclError aclrtGetDevice(int32_t* deviceId) {
  bool is_set = true;
  const aclError status = runtime_call(__func__, [&] {
    required(deviceId, "deviceId");
    is_set = runtime::has_context();
    if (is_set) *deviceId = runtime::current_context().device;
  });
  // Clients ask in order to find out, so that leaves no message.
  return is_set ? status : ACL_ERROR_RT_CONTEXT_NULL;
}

aclError aclrtGetPrimaryCtxState(int32_t deviceId, uint32_t* flags, int32_t* active) {
  return runtime_call(__func__, [&] {
    *required(active, "active") = runtime::device_at(deviceId).references > 0 ? 1 : 0;
    if (flags != nullptr) *flags = 0;
  });
}

aclError aclGetDeviceCapability(uint32_t deviceId, aclDeviceInfo deviceInfo, int64_t* value) {
  return runtime_call(__func__, [&] {
    constexpr std::array<int64_t, 3> kNominal{kNominalCubeCores, kNominalVectorCores, int64_t{192} << 20};
    // vLLM asks by way of Triton before it forks its engine, so this must not start the runtime.
    runtime::require_device(static_cast<int32_t>(deviceId), runtime::device_count());
    const auto number = static_cast<uint32_t>(deviceInfo);
    if (number >= kNominal.size())
      fail(ACL_ERROR_INVALID_PARAM, "deviceInfo is {}, but it must be 0, 1 or 2", static_cast<int32_t>(number));
    *required(value, "value") = kNominal[number];
  });
}

aclError aclrtGetDeviceUtilizationRate(int32_t deviceId, aclrtUtilizationInfo* utilizationInfo) {
  return runtime_call(__func__, [&] {
    if (required(utilizationInfo, "utilizationInfo")->utilizationExtend != nullptr)
      fail(ACL_ERROR_INVALID_PARAM, "utilizationInfo->utilizationExtend is reserved, and must be null");
    const int percent = runtime::utilization(deviceId);
    *utilizationInfo = {percent, percent, -1, -1, nullptr};
  });
}

aclError aclrtResetDevice(int32_t deviceId) {
  return runtime_call(__func__, [&] { runtime::reset_device(deviceId, false); });
}

aclError aclrtResetDeviceForce(int32_t deviceId) {
  return runtime_call(__func__, [&] { runtime::reset_device(deviceId, true); });
}

aclError aclrtSynchronizeDevice() {
  return runtime_call(__func__, [] { runtime::synchronize_device(runtime::current_context().device); });
}

aclError aclrtSynchronizeDeviceWithTimeout(int32_t timeout) {
  return runtime_call(__func__, [&] {
    runtime::synchronize_device(runtime::current_context().device, {timeout, ACL_ERROR_RT_STREAM_SYNC_TIMEOUT});
  });
}

aclError aclrtGetRunMode(aclrtRunMode* runMode) {
  return runtime_call(__func__, [&] { *required(runMode, "runMode") = ACL_HOST; });
}

aclError aclrtDeviceCanAccessPeer(int32_t* canAccessPeer, int32_t deviceId, int32_t peerDeviceId) {
  return runtime_call(__func__, [&] {
    const int own = runtime::device_at(deviceId).ordinal;
    const int peer = runtime::device_at(peerDeviceId, "peerDeviceId").ordinal;
    *required(canAccessPeer, "canAccessPeer") = own != peer && runtime::state().backend->reaches(own, peer) ? 1 : 0;
  });
}

aclError aclrtDeviceEnablePeerAccess(int32_t peerDeviceId, uint32_t flags) {
  return runtime_call(__func__, [&] {
    if (flags != 0) fail(ACL_ERROR_INVALID_PARAM, "flags is {}, but it must be 0", flags);
    runtime::set_peer_access(peerDeviceId, true);
  });
}

aclError aclrtDeviceDisablePeerAccess(int32_t peerDeviceId) {
  return runtime_call(__func__, [&] { runtime::set_peer_access(peerDeviceId, false); });
}

aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId) {
  return runtime_call(__func__, [&] {
    required(context, "context");
    *context = runtime::create_context(deviceId);
  });
}

aclError aclrtDestroyContext(aclrtContext context) {
  return runtime_call(__func__, [&] { runtime::destroy_context(required(context, "context")); });
}

aclError aclrtSetCurrentContext(aclrtContext context) {
  return runtime_call(__func__, [&] { runtime::set_current_context(required(context, "context")); });
}

aclError aclrtGetCurrentContext(aclrtContext* context) {
  return runtime_call(__func__, [&] { *required(context, "context") = runtime::current_context_handle(); });
}

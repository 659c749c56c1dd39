// Memory and events that are shared between processes.
#include <unistd.h>

#include <cstring>

#include "acl/acl.h"
#include "api/boundary.h"
#include "runtime/calls/events.h"
#include "runtime/calls/shared_memory.h"

using namespace foothill;
using api::required;
using api::runtime_call;

namespace {

constexpr size_t kKeyBytes = 65;

// Each of these calls has one flag, which is 1.
bool is_flag_set(const char* parameter, uint64_t flags) {
  if (flags > 1) fail(ACL_ERROR_INVALID_PARAM, "{} is {:#x}, but it must be 0 or 1", parameter, flags);
  return flags == 1;
}

std::string text_of_key(const char* key) { return {key, strnlen(required(key, "key"), kKeyBytes)}; }

std::span<const int32_t> processes_in(const int32_t* pid, size_t count, const char* parameter) {
  constexpr size_t kMost = 65536;
  if (count == 0 || count > kMost)
    fail(ACL_ERROR_INVALID_PARAM, "{} is {}, but it must be from 1 to {}", parameter, count, kMost);
  return {required(pid, "pid"), count};
}

}  // namespace

aclError aclrtDeviceGetBareTgid(int32_t* pid) {
  return runtime_call(__func__, [&] { *required(pid, "pid") = getpid(); });
}

aclError aclrtIpcMemGetExportKey(void* devPtr, size_t size, char* key, size_t len, uint64_t flags) {
  return runtime_call(__func__, [&] {
    required(key, "key");
    if (len < kKeyBytes) fail(ACL_ERROR_INVALID_PARAM, "len is {}, but a key needs {} bytes", len, kKeyBytes);
    const std::string text = runtime::export_block(required(devPtr, "devPtr"), size, is_flag_set("flags", flags));
    // Clients send the whole buffer.
    std::memset(key, 0, kKeyBytes);
    text.copy(key, kKeyBytes - 1);
  });
}

aclError aclrtIpcMemSetImportPid(const char* key, int32_t* pid, size_t num) {
  return runtime_call(__func__,
                      [&] { runtime::allow_block_importers(text_of_key(key), processes_in(pid, num, "num")); });
}

aclError aclrtIpcMemImportByKey(void** devPtr, const char* key, uint64_t flags) {
  return runtime_call(__func__, [&] {
    required(devPtr, "devPtr");
    // The memory counts as the current device's, so it needs no peer access.
    is_flag_set("flags", flags);
    *devPtr = runtime::import_block(text_of_key(key));
  });
}

aclError aclrtIpcMemClose(const char* key) {
  return runtime_call(__func__, [&] { runtime::close_key(text_of_key(key)); });
}

aclError aclrtMemExportToShareableHandle(aclrtDrvMemHandle handle, aclrtMemHandleType handleType, uint64_t flags,
                                         uint64_t* shareableHandle) {
  return runtime_call(__func__, [&] {
    required(shareableHandle, "shareableHandle");
    if (const auto type = static_cast<uint32_t>(handleType); type != ACL_MEM_HANDLE_TYPE_NONE)
      fail(ACL_ERROR_INVALID_PARAM, "handleType is {}, but it must be ACL_MEM_HANDLE_TYPE_NONE", type);
    *shareableHandle = runtime::export_physical(required(handle, "handle"), is_flag_set("flags", flags));
  });
}

aclError aclrtMemSetPidToShareableHandle(uint64_t shareableHandle, int32_t* pid, size_t pidNum) {
  return runtime_call(__func__,
                      [&] { runtime::allow_physical_importers(shareableHandle, processes_in(pid, pidNum, "pidNum")); });
}

aclError aclrtMemImportFromShareableHandle(uint64_t shareableHandle, int32_t deviceId, aclrtDrvMemHandle* handle) {
  return runtime_call(__func__, [&] {
    required(handle, "handle");
    *handle = runtime::import_physical(shareableHandle, deviceId);
  });
}

aclError aclrtIpcGetEventHandle(aclrtEvent event, aclrtIpcEventHandle* handle) {
  return runtime_call(__func__, [&] {
    *required(handle, "handle") = {};
    runtime::ticket_of_event(event).copy(handle->reserved, sizeof handle->reserved);
  });
}

aclError aclrtIpcOpenEventHandle(aclrtIpcEventHandle handle, aclrtEvent* event) {
  return runtime_call(__func__, [&] {
    required(event, "event");
    *event = runtime::open_event({handle.reserved, strnlen(handle.reserved, sizeof handle.reserved)});
  });
}

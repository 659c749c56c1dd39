#include "runtime/calls/virtual_memory.h"

#include "acl/acl.h"
#include "api/boundary.h"
#include "runtime/calls/devices.h"

using namespace foothill;
using api::required;
using api::runtime_call;

namespace {

void require_zero(const char* parameter, uint64_t value) {
  if (value != 0) fail(ACL_ERROR_INVALID_PARAM, "{} is {}, but it must be 0", parameter, value);
}

// Checks the properties, and returns the device that they name.
int32_t device_of(const aclrtPhysicalMemProp* prop) {
  required(prop, "prop");
  const auto attribute = static_cast<uint32_t>(prop->memAttr);
  const auto location = static_cast<uint32_t>(prop->location.type);
  require_zero("prop->handleType", static_cast<uint32_t>(prop->handleType));
  require_zero("prop->allocationType", static_cast<uint32_t>(prop->allocationType));
  if (attribute > ACL_MEM_P2P_HUGE1G)
    fail(ACL_ERROR_INVALID_PARAM, "prop->memAttr is {}, which is not an aclrtMemAttr", attribute);
  if (location != ACL_MEM_LOCATION_TYPE_DEVICE) {
    fail(location == ACL_MEM_LOCATION_TYPE_HOST ? ACL_ERROR_RT_FEATURE_NOT_SUPPORT : ACL_ERROR_INVALID_PARAM,
         "prop->location.type is {}, but Foothill has only ACL_MEM_LOCATION_TYPE_DEVICE", location);
  }
  const auto device = static_cast<int32_t>(prop->location.id);
  runtime::device_at(device, "prop->location.id");
  return device;
}

}  // namespace

aclError aclrtMemGetAllocationGranularity(aclrtPhysicalMemProp* prop, aclrtMemGranularityOptions option,
                                          size_t* granularity) {
  return runtime_call(__func__, [&] {
    required(granularity, "granularity");
    device_of(prop);
    if (const auto kind = static_cast<uint32_t>(option); kind > ACL_RT_MEM_ALLOC_GRANULARITY_RECOMMENDED)
      fail(ACL_ERROR_INVALID_PARAM, "option is {}, but it must be 0 (minimum) or 1 (recommended)", kind);
    *granularity = kGranule;
  });
}

aclError aclrtReserveMemAddress(void** virPtr, size_t size, size_t alignment, void* expectPtr, uint64_t flags) {
  return runtime_call(__func__, [&] {
    required(virPtr, "virPtr");
    require_zero("alignment", alignment);
    if (expectPtr != nullptr) fail(ACL_ERROR_INVALID_PARAM, "expectPtr is {}, but it must be null", expectPtr);
    // The size of pages is a hint about speed.
    if (flags > 1) fail(ACL_ERROR_INVALID_PARAM, "flags is {}, but it must be 0 (normal pages) or 1 (huge)", flags);
    *virPtr = runtime::reserve_addresses(size);
  });
}

aclError aclrtReleaseMemAddress(void* virPtr) {
  return runtime_call(__func__, [&] { runtime::release_addresses(required(virPtr, "virPtr")); });
}

aclError aclrtMallocPhysical(aclrtDrvMemHandle* handle, size_t size, const aclrtPhysicalMemProp* prop, uint64_t flags) {
  return runtime_call(__func__, [&] {
    required(handle, "handle");
    require_zero("flags", flags);
    *handle = runtime::allocate_physical(device_of(prop), size);
  });
}

aclError aclrtFreePhysical(aclrtDrvMemHandle handle) {
  return runtime_call(__func__, [&] { runtime::free_physical(required(handle, "handle")); });
}

aclError aclrtMapMem(void* virPtr, size_t size, size_t offset, aclrtDrvMemHandle handle, uint64_t flags) {
  return runtime_call(__func__, [&] {
    required(virPtr, "virPtr");
    required(handle, "handle");
    require_zero("offset", offset);
    require_zero("flags", flags);
    runtime::map_memory(virPtr, size, handle);
  });
}

aclError aclrtUnmapMem(void* virPtr) {
  return runtime_call(__func__, [&] { runtime::unmap_memory(required(virPtr, "virPtr")); });
}

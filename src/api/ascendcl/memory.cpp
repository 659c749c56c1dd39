#include "runtime/calls/memory.h"

#include "acl/acl.h"
#include "api/boundary.h"
#include "runtime/calls/devices.h"
#include "runtime/calls/host_memory.h"
#include "runtime/calls/transfers.h"

using namespace foothill;
using api::required;
using api::runtime_call;

namespace {

aclError allocate(const char* call, void** devPtr, size_t size, uint32_t policy, size_t padding) {
  return runtime_call(call, [&] {
    constexpr uint32_t kOptions =
        ACL_MEM_TYPE_LOW_BAND_WIDTH | ACL_MEM_TYPE_HIGH_BAND_WIDTH | ACL_MEM_ACCESS_USER_SPACE_READONLY;
    required(devPtr, "devPtr");
    if ((policy & ~kOptions) > ACL_MEM_MALLOC_HUGE1G_ONLY_P2P) {
      fail(ACL_ERROR_INVALID_PARAM, "policy is {:#x}, which is not an aclrtMemMallocPolicy", policy);
    }
    *devPtr = runtime::allocate(Space::kDevice, size, padding);
  });
}

void require_room(const char* count_name, size_t count, const char* room_name, size_t room) {
  if (count <= room) return;
  throw Error(ACL_ERROR_INVALID_PARAM,
              fmt::format("{} is {}, but it may not exceed {}, {}", count_name, count, room_name, room),
              Mistake::kOutOfBounds);
}

Copy flat_copy(void* dst, size_t destMax, const void* src, size_t count) {
  require_room("count", count, "destMax", destMax);
  return {static_cast<std::byte*>(dst), static_cast<const std::byte*>(src), count};
}

Copy copy_of_rows(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width, size_t height,
                  uint32_t kind) {
  if (kind != ACL_MEMCPY_HOST_TO_DEVICE && kind != ACL_MEMCPY_DEVICE_TO_HOST && kind != ACL_MEMCPY_DEFAULT) {
    fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "kind is {}, but this call copies only between the host and a device", kind);
  }
  require_room("width", width, "dpitch", dpitch);
  require_room("width", width, "spitch", spitch);
  return {static_cast<std::byte*>(dst), static_cast<const std::byte*>(src), width, height, dpitch, spitch};
}

Fill fill_of(void* devPtr, size_t maxCount, int32_t value, size_t count) {
  require_room("count", count, "maxCount", maxCount);
  return {static_cast<std::byte*>(devPtr), count, static_cast<uint8_t>(value)};
}

}  // namespace

aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy policy) {
  return allocate(__func__, devPtr, size, policy, 32);
}

aclError aclrtMallocCached(void** devPtr, size_t size, aclrtMemMallocPolicy policy) {
  return allocate(__func__, devPtr, size, policy, 32);
}

aclError aclrtMallocAlign32(void** devPtr, size_t size, aclrtMemMallocPolicy policy) {
  return allocate(__func__, devPtr, size, policy, 0);
}

aclError aclrtFree(void* devPtr) {
  return runtime_call(__func__, [&] { runtime::release(Space::kDevice, devPtr, "devPtr"); });
}

aclError aclrtMallocHost(void** hostPtr, size_t size) {
  return runtime_call(__func__, [&] {
    required(hostPtr, "hostPtr");
    *hostPtr = runtime::allocate(Space::kPinned, size, 0);
  });
}

aclError aclrtFreeHost(void* hostPtr) {
  return runtime_call(__func__, [&] { runtime::release(Space::kPinned, hostPtr, "hostPtr"); });
}

aclError aclrtFreeHostWithDevSync(void* hostPtr) {
  return runtime_call(__func__, [&] {
    runtime::synchronize_device(runtime::current_context().device);
    runtime::release(Space::kPinned, hostPtr, "hostPtr");
  });
}

aclError aclrtHostRegister(void* ptr, uint64_t size, aclrtHostRegisterType type, void** devPtr) {
  return runtime_call(__func__, [&] {
    required(devPtr, "devPtr");
    if (const auto number = static_cast<uint32_t>(type); number != ACL_HOST_REGISTER_MAPPED)
      fail(ACL_ERROR_INVALID_PARAM, "type is {}, but it must be ACL_HOST_REGISTER_MAPPED", number);
    runtime::register_host(required(ptr, "ptr"), size, true);
    *devPtr = ptr;
  });
}

aclError aclrtHostRegisterV2(void* ptr, uint64_t size, uint32_t flag) {
  return runtime_call(__func__, [&] {
    if (flag == 0 || (flag & ~(ACL_HOST_REG_MAPPED | ACL_HOST_REG_PINNED)) != 0)
      fail(ACL_ERROR_INVALID_PARAM, "flag is {:#x}, but it must be ACL_HOST_REG_MAPPED, ACL_HOST_REG_PINNED or both",
           flag);
    runtime::register_host(required(ptr, "ptr"), size, (flag & ACL_HOST_REG_MAPPED) != 0);
  });
}

aclError aclrtHostGetDevicePointer(void* pHost, void** pDevice, uint32_t flag) {
  return runtime_call(__func__, [&] {
    if (flag != 0) fail(ACL_ERROR_INVALID_PARAM, "flag is {}, but it must be 0", flag);
    *required(pDevice, "pDevice") = runtime::device_address_of(required(pHost, "pHost"));
  });
}

aclError aclrtHostUnregister(void* ptr) {
  return runtime_call(__func__, [&] { runtime::unregister_host(required(ptr, "ptr")); });
}

aclError aclrtGetMemInfo(aclrtMemAttr attr, size_t* free, size_t* total) {
  return runtime_call(__func__, [&] {
    const auto kind = static_cast<uint32_t>(attr);
    required(free, "free");
    required(total, "total");
    if (kind > ACL_MEM_P2P_HUGE1G) fail(ACL_ERROR_INVALID_PARAM, "attr is {}, which is not an aclrtMemAttr", kind);
    // A device has one memory, which answers to every name.
    const Backend::Memory memory = runtime::device_memory();
    *free = memory.free;
    *total = memory.total;
  });
}

aclError aclrtMemcpy(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind /*kind*/) {
  return runtime_call(__func__, [&] { runtime::copy_now(flat_copy(dst, destMax, src, count)); });
}

aclError aclrtMemcpyAsync(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind,
                          aclrtStream stream) {
  return runtime_call(__func__, [&] {
    if (kind == ACL_MEMCPY_HOST_TO_HOST)
      fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "kind is ACL_MEMCPY_HOST_TO_HOST, which only aclrtMemcpy takes");
    runtime::copy_async(flat_copy(dst, destMax, src, count), kind == ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE, stream);
  });
}

aclError aclrtMemcpy2d(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width, size_t height,
                       aclrtMemcpyKind kind) {
  return runtime_call(__func__,
                      [&] { runtime::copy_now(copy_of_rows(dst, dpitch, src, spitch, width, height, kind)); });
}

aclError aclrtMemcpy2dAsync(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width, size_t height,
                            aclrtMemcpyKind kind, aclrtStream stream) {
  return runtime_call(__func__, [&] {
    runtime::copy_async(copy_of_rows(dst, dpitch, src, spitch, width, height, kind), false, stream);
  });
}

aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count) {
  return runtime_call(__func__, [&] { runtime::fill_now(fill_of(devPtr, maxCount, value, count)); });
}

aclError aclrtMemsetAsync(void* devPtr, size_t maxCount, int32_t value, size_t count, aclrtStream stream) {
  return runtime_call(__func__, [&] { runtime::fill_async(fill_of(devPtr, maxCount, value, count), stream); });
}

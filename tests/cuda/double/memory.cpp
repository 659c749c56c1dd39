// The double's memory, plain and virtual, and its copies.
#include <unistd.h>

#include <cstring>
#include <set>

#include "double/machine.h"

using namespace foothill::cuda::testing;

namespace {

constexpr size_t kLargestPitch = INT32_MAX;
constexpr size_t kGranularity = 2 << 20;

struct Mapping {
  size_t bytes;
  bool accessible;
};

// Physical memory is a part of one file, and its handle is an address of the device's pool that it keeps from use.
struct Memory {
  Pool device{PROT_NONE};
  Pool pinned{PROT_READ | PROT_WRITE};
  std::map<CUdeviceptr, std::pair<size_t, void*>> reservations;  // with the start of the system's own mapping
  std::map<CUdeviceptr, Mapping> mappings;
  std::map<CUdeviceptr, size_t> registered;  // the program's own memory
  std::multiset<CUdeviceptr> opened;         // through handles
  int file = memfd_create("physical", 0);
  int resized = ftruncate(file, Pool::kBytes);
};
// Never destroyed: streams may call while the process exits.
Memory& memory = *new Memory;

bool is_reserved(CUdeviceptr start, size_t bytes = 1) {
  auto found = memory.reservations.upper_bound(start);
  if (found == memory.reservations.begin()) return false;
  --found;
  return start + bytes <= found->first + found->second.first;
}

bool is_device_address(CUdeviceptr address) { return memory.device.spans(address) || is_reserved(address); }

bool is_pinned(CUdeviceptr address) {
  const auto holds = [&](const auto& each) { return address - each.first < each.second; };
  return memory.pinned.holds(address) || std::ranges::any_of(memory.registered, holds);
}

void* map_nothing(CUdeviceptr start, size_t bytes, int flags) {
  return mmap(reinterpret_cast<void*>(start), bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1,
              0);
}

uintptr_t allocate(Pool& pool, size_t bytes) {
  require(bytes > 0);
  const uintptr_t start = pool.allocate(bytes);
  require(start != 0, CUDA_ERROR_OUT_OF_MEMORY);
  ++controls().live_objects;
  return start;
}

void release(Pool& pool, uintptr_t start) {
  require(pool.release(start));
  --controls().live_objects;
}

// Like the real driver, this reads pageable memory at once. An overlap, undefined there, is refused here.
void enqueue_copy(CUstream stream, CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  for (const CUdeviceptr side : {to, from}) require(!is_device_address(side) || is_device_memory(side, bytes));
  const auto* source = reinterpret_cast<const char*>(from);
  auto* target = reinterpret_cast<char*>(to);
  if (!is_device_address(from) && !is_pinned(from)) {
    enqueue(stream, [target, staged = std::string(source, bytes)] { staged.copy(target, staged.size()); });
    return;
  }
  require(to + bytes <= from || from + bytes <= to);
  enqueue(stream, [=] { std::memcpy(target, source, bytes); });
}

CUdeviceptr start_of(CUmemorytype type, const void* host, CUdeviceptr device) {
  const CUdeviceptr start = type == CU_MEMORYTYPE_HOST ? reinterpret_cast<CUdeviceptr>(host) : device;
  require(is_device_address(start) == (type == CU_MEMORYTYPE_DEVICE));
  return start;
}

}  // namespace

namespace foothill::cuda::testing {

bool is_device_memory(CUdeviceptr start, size_t bytes) {
  if (memory.device.spans(start)) return memory.device.holds(start, bytes);
  for (CUdeviceptr at = start; at < start + bytes;) {
    auto found = memory.mappings.upper_bound(at);
    if (found == memory.mappings.begin()) return false;
    --found;
    if (at >= found->first + found->second.bytes || !found->second.accessible) return false;
    at = found->first + found->second.bytes;
  }
  return true;
}

void open_device_memory(bool open) {
  const int protection = open ? PROT_READ | PROT_WRITE : PROT_NONE;
  memory.device.protect(protection);
  for (const auto& [start, mapping] : memory.mappings) {
    if (mapping.accessible) mprotect(reinterpret_cast<void*>(start), mapping.bytes, protection);
  }
}

}  // namespace foothill::cuda::testing

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return in_context(__func__, [&] {
    *total = Pool::kBytes;
    *free = Pool::kBytes - memory.device.used();
  });
}

CUresult cuMemAlloc(CUdeviceptr* start, size_t bytes) {
  return in_context(__func__, [&] { *start = allocate(memory.device, bytes); });
}

CUresult cuMemFree(CUdeviceptr start) {
  return in_context(__func__, [&] { release(memory.device, start); });
}

CUresult cuMemHostAlloc(void** start, size_t bytes, unsigned) {
  return in_context(__func__, [&] { *start = reinterpret_cast<void*>(allocate(memory.pinned, bytes)); });
}

CUresult cuMemFreeHost(void* start) {
  return in_context(__func__, [&] { release(memory.pinned, reinterpret_cast<uintptr_t>(start)); });
}

CUresult cuMemHostRegister(void* start, size_t bytes, unsigned) {
  return in_context(__func__, [&] {
    const auto address = reinterpret_cast<CUdeviceptr>(start);
    require(bytes > 0 && !is_device_address(address));
    require(!is_pinned(address), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    memory.registered[address] = bytes;
    ++controls().live_objects;
  });
}

CUresult cuMemHostUnregister(void* start) {
  return in_context(__func__, [&] {
    require(memory.registered.erase(reinterpret_cast<CUdeviceptr>(start)) > 0, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    --controls().live_objects;
  });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* start, unsigned) {
  return in_context(__func__, [&] { require(is_pinned(*address = reinterpret_cast<CUdeviceptr>(start))); });
}

// The double's memory is private, so a handle serves only in the process that made it, unlike the driver's.
CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr start) {
  return in_context(__func__, [&] {
    require(memory.device.starts_at(start));
    std::memcpy(handle->reserved, &start, sizeof start);
  });
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* start, CUipcMemHandle handle, unsigned flags) {
  return in_context(__func__, [&] {
    std::memcpy(start, handle.reserved, sizeof *start);
    require(flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS && memory.device.starts_at(*start));
    memory.opened.insert(*start);
    ++controls().live_objects;
  });
}

CUresult cuIpcCloseMemHandle(CUdeviceptr start) {
  return in_context(__func__, [&] {
    require(!memory.opened.extract(start).empty());
    --controls().live_objects;
  });
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return anywhere(__func__, [&] {
    const bool on_device = is_device_memory(address);
    require(attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE && (on_device || is_pinned(address)));
    *static_cast<unsigned*>(value) = on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
  });
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return in_context(__func__, [&] { enqueue_copy(stream, to, from, bytes); });
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream stream) {
  return in_context(__func__, [&] {
    for (const size_t pitch : {copy->srcPitch, copy->dstPitch}) {
      require(pitch >= copy->WidthInBytes && pitch <= kLargestPitch);
    }
    const CUdeviceptr from = start_of(copy->srcMemoryType, copy->srcHost, copy->srcDevice);
    const CUdeviceptr to = start_of(copy->dstMemoryType, copy->dstHost, copy->dstDevice);
    for (size_t row = 0; row < copy->Height; ++row) {
      enqueue_copy(stream, to + row * copy->dstPitch, from + row * copy->srcPitch, copy->WidthInBytes);
    }
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  return in_context(__func__, [&] {
    require(is_device_memory(to, bytes));
    enqueue(stream, [=] { std::memset(reinterpret_cast<void*>(to), value, bytes); });
  });
}

CUresult cuMemAddressReserve(CUdeviceptr* start, size_t bytes, size_t alignment, CUdeviceptr, unsigned long long) {
  return anywhere(__func__, [&] {
    require(bytes % kGranularity == 0 && alignment == kGranularity);
    void* mapped = map_nothing(0, bytes + kGranularity, 0);
    require(mapped != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
    *start = (reinterpret_cast<CUdeviceptr>(mapped) + kGranularity - 1) / kGranularity * kGranularity;
    memory.reservations[*start] = {bytes, created(mapped)};
  });
}

CUresult cuMemAddressFree(CUdeviceptr start, size_t bytes) {
  return anywhere(__func__, [&] {
    const auto found = memory.reservations.find(start);
    require(found != memory.reservations.end() && found->second.first == bytes);
    require(memory.mappings.lower_bound(start) == memory.mappings.lower_bound(start + bytes));
    munmap(found->second.second, bytes + kGranularity);
    memory.reservations.erase(found);
    --controls().live_objects;
  });
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes, const CUmemAllocationProp* properties,
                     unsigned long long) {
  return in_context(__func__, [&] {
    require(bytes % kGranularity == 0 && properties->type == CU_MEM_ALLOCATION_TYPE_PINNED);
    require(properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE && properties->location.id < controls().devices);
    *handle = allocate(memory.device, bytes);
  });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return in_context(__func__, [&] { release(memory.device, handle); });
}

CUresult cuMemMap(CUdeviceptr start, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long) {
  return in_context(__func__, [&] {
    require(offset == 0 && memory.device.holds(handle, bytes) && is_reserved(start, bytes));
    require(memory.mappings.emplace(start, Mapping{bytes, false}).second);
    const auto place = static_cast<off_t>(memory.device.offset_of(handle) / Pool::kPage * Pool::kPage);
    created(mmap(reinterpret_cast<void*>(start), bytes, PROT_NONE, MAP_SHARED | MAP_FIXED, memory.file, place));
  });
}

// As with the driver, it takes whole mappings alone.
CUresult cuMemUnmap(CUdeviceptr start, size_t bytes) {
  return in_context(__func__, [&] {
    require(memory.mappings.contains(start) && memory.mappings[start].bytes == bytes);
    memory.mappings.erase(start);
    map_nothing(start, bytes, MAP_FIXED);
    --controls().live_objects;
  });
}

CUresult cuMemSetAccess(CUdeviceptr start, size_t bytes, const CUmemAccessDesc* access, size_t) {
  return in_context(__func__, [&] {
    require(access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE && access->location.id < controls().devices);
    for (CUdeviceptr at = start; at < start + bytes; at += memory.mappings[at].bytes) {
      require(memory.mappings.contains(at));
      memory.mappings[at].accessible = true;
    }
  });
}

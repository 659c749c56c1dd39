#include "backend/cuda/device/virtual_memory.h"

#include "acl/error_codes/rt_error_codes.h"
#include "core/error.h"

namespace foothill::cuda {

void DriverVirtualMemory::refuse_sharing() {
  fail(ACL_ERROR_FEATURE_UNSUPPORTED,
       "on the CUDA back end, processes can share only blocks from aclrtMalloc; in PyTorch, turn expandable_segments "
       "off");
}

void DriverVirtualMemory::grant(std::byte* start, size_t bytes, int owner, int device) const {
  const MemoryAccess access{.location = {.id = device}};
  if (device == owner || driver_.reaches(device, owner)) driver_.set_access(address_of(start), bytes, &access, 1);
}

void DriverVirtualMemory::admit(int device) {
  const std::lock_guard lock(mutex_);
  for (const auto& [granule, physical] : mapped_) {
    const Context::Scope entered(physical->context);
    grant(granule, kGranule, physical->device, device);
  }
  admitted_.push_back(device);
}

std::byte* DriverVirtualMemory::reserve(size_t bytes) {
  Address start = 0;
  const int status = driver_.reserve.attempt(&start, bytes, kGranule, 0, 0);
  if (means_no_memory(status))
    fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "out of memory: the NVIDIA driver has no {} bytes of addresses", bytes);
  driver_.reserve.check(status);
  return reinterpret_cast<std::byte*>(start);
}

void DriverVirtualMemory::unreserve(std::byte* start, size_t bytes) noexcept {
  driver_.unreserve.attempt(address_of(start), bytes);
}

uint64_t DriverVirtualMemory::allocate_physical(int device, size_t bytes) {
  const Context& context = context_of_(device);
  const Context::Scope entered(context);
  size_t free = 0;
  size_t total = 0;
  driver_.memory_info(&free, &total);
  if (bytes > free) refuse_memory(bytes, "device", device);

  const std::lock_guard lock(mutex_);
  Physical physical{device, context};
  physical.granules.reserve(bytes / kGranule);
  const auto entry = blocks_.emplace(next_block_, std::move(physical)).first;
  std::vector<Address>& granules = entry->second.granules;
  const MemoryProperties properties{.location = {.id = device}};
  while (granules.size() < bytes / kGranule) {
    Address handle = 0;
    if (const int status = driver_.create_physical.attempt(&handle, kGranule, &properties, 0); status != 0) {
      for (const Address made : granules) driver_.release_physical.attempt(made);
      blocks_.erase(entry);
      if (status == kOutOfMemory) refuse_memory(bytes, "device", device);
      driver_.create_physical.check(status);
    }
    granules.push_back(handle);
  }
  return next_block_++;
}

void DriverVirtualMemory::release_physical(int /*device*/, uint64_t block, size_t /*bytes*/) noexcept {
  const std::lock_guard lock(mutex_);
  const auto entry = blocks_.extract(block);
  const Context::Scope entered(entry.mapped().context);
  for (const Address handle : entry.mapped().granules) driver_.release_physical.attempt(handle);
}

void DriverVirtualMemory::map(std::byte* start, size_t bytes, uint64_t block) {
  const std::lock_guard lock(mutex_);
  const Physical& physical = blocks_.at(block);
  const Context::Scope entered(physical.context);
  unmap_granules(start, bytes);
  try {
    for (size_t i = 0; i < physical.granules.size(); ++i) {
      mapped_[start + i * kGranule] = &physical;
      driver_.map(address_of(start + i * kGranule), kGranule, 0, physical.granules[i], 0);
    }
    for (const int device : admitted_) grant(start, bytes, physical.device, device);
  } catch (...) {
    unmap_granules(start, bytes);
    throw;
  }
}

void DriverVirtualMemory::unmap(std::byte* start, size_t bytes) noexcept {
  const std::lock_guard lock(mutex_);
  unmap_granules(start, bytes);
}

void DriverVirtualMemory::unmap_granules(std::byte* start, size_t bytes) noexcept {
  for (auto at = mapped_.lower_bound(start); at != mapped_.end() && at->first < start + bytes; at = mapped_.erase(at))
    at->second->context.enter()->unmap.attempt(address_of(at->first), kGranule);
}

}  // namespace foothill::cuda

#include "runtime/calls/host_memory.h"

#include <unistd.h>

#include "runtime/calls/devices.h"
#include "runtime/calls/memory.h"
#include "runtime/memory/borrowed.h"

namespace foothill::runtime {

void register_host(void* start, size_t size, bool is_mapped) {
  if (size == 0) fail(ACL_ERROR_INVALID_PARAM, "size is 0, but it must be above 0");
  const int ordinal = device_at(current_context().device).ordinal;
  const ByteRange bytes = ByteRange::of(start, size);
  if (const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE)); is_mapped && bytes.begin % page != 0)
    fail(ACL_ERROR_RT_ADDR_UNALIGNED, "ptr is {}, but memory to be mapped must start on a page of {} bytes", start,
         page);
  Allocations& allocations = state().allocations;
  if (allocations.registration(bytes) != nullptr)
    fail(ACL_ERROR_RT_PARAM_INVALID, "some of the {} bytes at {} are registered already", size, start);
  const Allocations::Pointer pinned = locate(start, size, "ptr");
  if (pinned ? pinned->space() != Space::kPinned : !allocations.meeting(bytes).empty()) {
    fail(ACL_ERROR_RT_PARAM_INVALID,
         "the {} bytes at {} must be ordinary host memory, or lie in one block from aclrtMallocHost", size, start);
  }
  if (!pinned) {
    const auto memory =
        std::make_shared<RegisteredMemory>(state().backend, ordinal, static_cast<std::byte*>(start), size);
    allocations.add(memory);
    observer::registered(*memory);
  }
  allocations.add({bytes, is_mapped});
  if (!is_mapped) return;
  observer::opens_to_tasks(bytes);
  // In check mode, a copy to it may not have landed.
  if (observer::checks()) wait_for(find_conflicts(Footprint::of(start, size), false));
}

void unregister_host(void* start) {
  const ByteRange byte = ByteRange::of(start, 1);
  const Allocations::Registration* registration = state().allocations.registration(byte);
  if (registration == nullptr || registration->bytes.begin != byte.begin)
    fail(ACL_ERROR_RT_PARAM_INVALID, "ptr is {}, which is not the start of registered memory", start);
  const Allocations::Pointer& memory = *state().allocations.find(byte.begin);
  if (!memory->is_block()) return retire(memory);
  const ByteRange bytes = registration->bytes;
  state().allocations.remove_registrations(bytes);
  wait_for(find_conflicts(Footprint::of(start, bytes.end - bytes.begin), true));
}

void* device_address_of(void* address) {
  if (!state().allocations.maps_host(ByteRange::of(address, 1)))
    fail(ACL_ERROR_RT_PARAM_INVALID, "pHost is {}, which is not in memory that was registered as mapped", address);
  return address;
}

}  // namespace foothill::runtime

#include "runtime/memory/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include "runtime/devices.h"

namespace foothill::runtime {
namespace {

constexpr size_t kLargestRequest = size_t{1} << 56;

bool is_mapped(uintptr_t start, size_t bytes) {
  const uintptr_t page = start - start % static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  // It does nothing, but fails if part of the range is not mapped.
  return bytes <= kLargestRequest && start <= UINTPTR_MAX - bytes &&
         msync(reinterpret_cast<void*>(page), start - page + bytes, MS_ASYNC) == 0;
}

std::string what_is_wrong(uintptr_t start, size_t bytes, bool host_allowed) {
  Allocations& allocations = state().allocations;
  const Allocations::Pointer* found = allocations.find(start);
  if (found != nullptr && (host_allowed || (*found)->space() == Space::kDevice)) {
    return fmt::format("spans {} bytes, but its block of {} bytes ends {} bytes after its start", bytes,
                       (*found)->size(), (*found)->room_from(start));
  }
  const char* place = "is not in a block from aclrtMalloc: it is host memory, or was freed";
  if (host_allowed) place = "is not all mapped: it was freed, is too short, or is no address";
  if (found != nullptr) place = "is in pinned host memory, but it must be in device memory";
  if (allocations.was_freed(start)) place = "is in memory that was freed";
  return fmt::format("({} bytes at {:#x}) {}", bytes, start, place);
}

}  // namespace

void* allocate(Space space, size_t size, size_t padding) {
  if (size == 0) fail(ACL_ERROR_INVALID_PARAM, "size is 0, but it must be above 0");
  const int ordinal = device_at(space == Space::kDevice || has_context() ? current_context().device : 0).ordinal;
  if (size > kLargestRequest) fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "out of memory: size is {}", size);
  State& runtime = state();
  const auto attempt = [&] {
    return std::make_shared<Allocation>(runtime.backend, ordinal, space, (size + 31) / 32 * 32 + padding);
  };
  Allocations::Pointer block;
  try {
    block = attempt();
  } catch (const Error&) {
    // A stale pointer into a freed block is known only while the block is kept, so they go only if that can help.
    const size_t within_reach = space == Space::kDevice ? device_memory().free : runtime.allocations.freed_bytes();
    if (size > within_reach || !runtime.allocations.release_freed()) throw;
    block = attempt();
  }
  runtime.allocations.add(block);
  if (checker() != nullptr) checker()->allocated(block->start(), block->size(), space);
  return block->start();
}

void release(Space space, void* start, const char* parameter) {
  if (start == nullptr) fail(ACL_ERROR_INVALID_PARAM, "{} is null", parameter);
  const Allocations::Pointer* found = state().allocations.find(reinterpret_cast<uintptr_t>(start));
  if (found == nullptr || (*found)->start() != start || (*found)->space() != space) {
    throw Error(ACL_ERROR_RT_PARAM_INVALID,
                fmt::format("{} is {}, which is not the start of a live block from {}", parameter, start,
                            space == Space::kDevice ? "aclrtMalloc" : "aclrtMallocHost"),
                Mistake::kOutOfBounds, start);
  }
  // No new work can name the block after this, and it stays in being until the old work is done.
  const Allocations::Pointer block = *found;
  const Footprint bytes = Footprint::of(start, block->size());
  const Conflicts conflicts = find_conflicts(bytes, true);
  if (checker() != nullptr) checker()->freed(start);
  state().allocations.remove(block);
  wait_for(conflicts);
}

Backend::Memory device_memory() {
  const int ordinal = device_at(current_context().device).ordinal;
  Backend::Memory memory = state().backend->memory(ordinal);
  memory.free += state().allocations.freed_bytes(ordinal);
  return memory;
}

Allocations::Pointer locate(const void* start, size_t bytes, std::string_view parameter) {
  if (start == nullptr) fail(ACL_ERROR_INVALID_PARAM, "{} is null", parameter);
  const auto address = reinterpret_cast<uintptr_t>(start);
  const Allocations::Pointer* found = state().allocations.find(address);
  if (found != nullptr && bytes <= (*found)->room_from(address)) return *found;
  if (found == nullptr && !state().allocations.was_freed(address) && is_mapped(address, bytes)) return nullptr;
  throw Error(ACL_ERROR_INVALID_PARAM, fmt::format("{} {}", parameter, what_is_wrong(address, bytes, true)),
              Mistake::kOutOfBounds, start);
}

void refuse_outside_device(uintptr_t start, size_t bytes, std::string_view parameter, int code, Mistake mistake) {
  throw Error(code, fmt::format("{} {}", parameter, what_is_wrong(start, bytes, false)), mistake,
              reinterpret_cast<const void*>(start));
}

}  // namespace foothill::runtime

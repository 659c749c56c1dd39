#include "runtime/calls/memory.h"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "runtime/calls/callbacks.h"
#include "runtime/calls/devices.h"
#include "runtime/calls/shared_memory.h"

namespace foothill::runtime {
namespace {

constexpr size_t kLargestRequest = size_t{1} << 56;

bool is_mapped(uintptr_t start, size_t bytes) {
  const uintptr_t page = start - start % static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  // It does nothing, but fails if part of the range is not mapped.
  return bytes <= kLargestRequest && start <= UINTPTR_MAX - bytes &&
         msync(reinterpret_cast<void*>(page), start - page + bytes, MS_ASYNC) == 0;
}

// A GPU's driver keeps the addresses of a freed block mapped, with no access.
bool is_barred(uintptr_t address) {
  char byte = 0;
  const iovec to{&byte, 1};
  const iovec from{reinterpret_cast<void*>(address), 1};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) < 0 && errno == EFAULT;
}

// The system counts such addresses as mapped, but touching them is a crash.
bool meets_reservation(ByteRange bytes) {
  const auto next = state().reservations.upper_bound(bytes.begin);
  if (next != state().reservations.end() && next->second->range().meets(bytes)) return true;
  return std::ranges::any_of(state().released_reservations, [&](const std::weak_ptr<Reservation>& each) {
    const std::shared_ptr<Reservation> kept = each.lock();
    return kept && kept->range().meets(bytes);
  });
}

// The block of device memory that bytes outside any allocation run into, or start just beside. Otherwise null.
Allocations::Pointer block_beside(uintptr_t start, size_t bytes) {
  const ByteRange near{start - std::min(start, kGuardBytes), start + std::clamp(bytes, kGuardBytes, kLargestRequest)};
  for (const Allocations::Pointer& block : state().allocations.meeting(near)) {
    if (block->space() == Space::kDevice && block->reservation() == nullptr) return block;
  }
  return nullptr;
}

bool is_ordinary_host_memory(uintptr_t start, size_t bytes) {
  return !state().allocations.was_freed(start) && is_mapped(start, bytes) && !is_barred(start) &&
         !block_beside(start, bytes) && !meets_reservation({start, start + bytes}) &&
         !state().backend->hidden_addresses().meets({start, start + bytes});
}

std::string what_is_wrong(uintptr_t start, size_t bytes, bool host_allowed) {
  Allocations& allocations = state().allocations;
  const Allocations::Pointer* found = allocations.find(start);
  if (found != nullptr && (host_allowed || (*found)->space() == Space::kDevice)) {
    const size_t room = allocations.room_from(start, bytes);
    if ((*found)->reservation() != nullptr)
      return fmt::format("spans {} bytes, but only {} are mapped from its start on", bytes, room);
    return fmt::format("spans {} bytes, but its block of {} bytes ends {} bytes after its start, padding included",
                       bytes, (*found)->asked(), room);
  }
  if (const Allocations::Pointer block =
          found == nullptr && !allocations.was_freed(start) ? block_beside(start, bytes) : nullptr) {
    const uintptr_t begin = block->range().begin;
    return fmt::format("starts {} bytes {} a block of {} bytes from aclrtMalloc",
                       start < begin ? begin - start : start - begin - block->asked(),
                       start < begin ? "before" : "past the end of", block->asked());
  }
  const char* place = "is not in a block from aclrtMalloc: it is host memory, or was freed";
  if (host_allowed) place = "is not all mapped: it was freed, is too short, or is no address";
  if (found != nullptr) place = "is in pinned host memory, but it must be in device memory";
  if (allocations.maps_host({start, start + 1})) place = "runs past the end of the host memory that is mapped there";
  if (allocations.was_freed(start)) place = "is in memory that was freed";
  if (meets_reservation({start, start + 1})) place = "is at reserved addresses where no memory is mapped";
  return fmt::format("({} bytes at {:#x}) {}", bytes, start, place);
}

}  // namespace

void require_possible_size(size_t size) {
  if (size == 0) fail(ACL_ERROR_INVALID_PARAM, "size is 0, but it must be above 0");
  if (size > kLargestRequest) fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "out of memory: size is {}", size);
}

void* allocate(Space space, size_t size, size_t padding) {
  require_possible_size(size);
  const int ordinal = device_at(space == Space::kDevice || has_context() ? current_context().device : 0).ordinal;
  // Check mode takes the access to pinned pages away for a while. A program that asks for whole pages may go on to map
  // them, as PyTorch does for swapped memory.
  const bool own_pages =
      space == Space::kPinned && (observer::checks() || size % static_cast<size_t>(sysconf(_SC_PAGESIZE)) == 0);
  const Allocations::Pointer block =
      state().allocations.make_block(state().backend, ordinal, space, (size + 31) / 32 * 32 + padding, size, own_pages);
  state().allocations.add(block);
  observer::allocated(*block);
  return block->start();
}

void release(Space space, void* start, const char* parameter) {
  if (start == nullptr) fail(ACL_ERROR_INVALID_PARAM, "{} is null", parameter);
  const Allocations::Pointer* found = state().allocations.find(reinterpret_cast<uintptr_t>(start));
  if (found == nullptr && observer::saw_freed(start)) {
    throw Error(ACL_ERROR_RT_PARAM_INVALID, fmt::format("{} is {}, which has been freed already", parameter, start),
                Mistake::kDeadHandle, start);
  }
  if (found == nullptr || (*found)->start() != start || (*found)->space() != space || !(*found)->is_block()) {
    throw Error(ACL_ERROR_RT_PARAM_INVALID,
                fmt::format("{} is {}, which is not the start of a live block from {}", parameter, start,
                            space == Space::kDevice ? "aclrtMalloc" : "aclrtMallocHost"),
                Mistake::kOutOfBounds, start);
  }
  withdraw(static_cast<Block&>(**found));
  retire(*found);
}

void retire(const Allocations::Pointer& live) {
  // No new work can name the memory after this, and the copy keeps it in being until the old work is done.
  const Allocations::Pointer allocation = live;  // NOLINT(performance-unnecessary-copy-initialization)
  const Conflicts conflicts = find_conflicts(Footprint::of(allocation->start(), allocation->size()), true);
  observer::freed(*allocation, running_function().tick);
  state().allocations.remove(allocation);
  release_after_call(allocation);
  wait_for(conflicts);
  for (const Point& held : conflicts.points) {
    if (running() != nullptr && state().streams.contains(held.stream->id()) && !held.is_reached())
      held.stream->submit({.action = Fence{}, .buffer = allocation});
  }
}

bool in_host_memory(uintptr_t start, size_t bytes) {
  const Allocations::Pointer* found = state().allocations.find(start);
  if (found == nullptr) return is_ordinary_host_memory(start, bytes);
  return (*found)->space() == Space::kPinned && bytes <= (*found)->range().end - start;
}

std::byte* overflow_flag(int ordinal) {
  constexpr size_t kSize = 32;
  State& runtime = state();
  std::shared_ptr<Block>& flag = runtime.overflow_flags[ordinal];
  if (!flag) {
    auto block = runtime.allocations.make_block(runtime.backend, ordinal, Space::kDevice, kSize, kSize);
    runtime.backend->fill(ordinal, {.to = block->start(), .bytes = kSize, .value = 0});
    flag = std::move(block);
  }
  return flag->start();
}

Backend::Memory device_memory() {
  const int ordinal = device_at(current_context().device).ordinal;
  return state().allocations.memory_of(*state().backend, ordinal);
}

Allocations::Pointer locate(const void* start, size_t bytes, std::string_view parameter) {
  if (start == nullptr) fail(ACL_ERROR_INVALID_PARAM, "{} is null", parameter);
  const auto address = reinterpret_cast<uintptr_t>(start);
  const Allocations::Pointer* found = state().allocations.find(address);
  if (found == nullptr && is_ordinary_host_memory(address, bytes)) return nullptr;
  if (found != nullptr && bytes <= (*found)->range().end - address) return *found;
  if (found != nullptr && bytes <= state().allocations.room_from(address, bytes)) {
    using Mappings = std::vector<Allocations::Pointer>;
    return {std::make_shared<Mappings>(state().allocations.meeting(ByteRange::of(start, bytes))), found->get()};
  }
  throw Error(ACL_ERROR_INVALID_PARAM, fmt::format("{} {}", parameter, what_is_wrong(address, bytes, true)),
              Mistake::kOutOfBounds, start);
}

void refuse_outside_device(uintptr_t start, size_t bytes, std::string_view parameter, int code, Mistake mistake) {
  throw Error(code, fmt::format("{} {}", parameter, what_is_wrong(start, bytes, false)), mistake,
              reinterpret_cast<const void*>(start));
}

}  // namespace foothill::runtime

#include "runtime/calls/virtual_memory.h"

#include <fmt/format.h>

#include <utility>

#include "runtime/calls/devices.h"
#include "runtime/calls/memory.h"

namespace foothill::runtime {
namespace {

size_t in_whole_granules(size_t size) {
  require_possible_size(size);
  return (size + kGranule - 1) / kGranule * kGranule;
}

[[noreturn]] void refuse_address(const void* start, std::string_view reason) {
  throw Error(ACL_ERROR_RT_PARAM_INVALID, fmt::format("virPtr is {}, {}", start, reason), Mistake::kOutOfBounds, start);
}

// Null if the address is in none.
std::shared_ptr<Reservation> reservation_at(const void* start) {
  const auto address = reinterpret_cast<uintptr_t>(start);
  const auto found = state().reservations.upper_bound(address);
  return found != state().reservations.end() && found->second->range().begin <= address ? found->second : nullptr;
}

// Refuses unless the block can be mapped there.
std::shared_ptr<Reservation> reservation_for(void* start, size_t size, const PhysicalBlock& block) {
  if (in_whole_granules(size) != block.size()) {
    fail(ACL_ERROR_INVALID_PARAM, "size is {}, but a mapping takes all of its physical memory, which has {} bytes",
         size, block.size());
  }
  std::shared_ptr<Reservation> reservation = reservation_at(start);
  if (!reservation) refuse_address(start, "which is not in a live reservation from aclrtReserveMemAddress");
  const ByteRange wanted = ByteRange::of(start, block.size());
  if (wanted.begin % kGranule != 0)
    fail(ACL_ERROR_RT_ADDR_UNALIGNED, "virPtr is {}, but it must be a multiple of {}", start, kGranule);
  if (wanted.end > reservation->range().end) {
    refuse_address(start, fmt::format("and its reservation ends {} bytes later, but size is {}",
                                      reservation->range().end - wanted.begin, size));
  }
  if (const auto taken = state().allocations.meeting(wanted); !taken.empty())
    refuse_address(start, fmt::format("but the memory at {} is mapped already", fmt::ptr(taken[0]->start())));
  return reservation;
}

}  // namespace

void* reserve_addresses(size_t size) {
  const auto reservation = std::make_shared<Reservation>(state().backend, in_whole_granules(size));
  state().reservations.emplace(reservation->range().end, reservation);
  // Not under its address, which is also that of its first mapping.
  observer::created(reservation.get(), "reservation");
  return reservation->start();
}

void release_addresses(void* start) {
  const std::shared_ptr<Reservation> reservation = reservation_at(start);
  if (!reservation || reservation->start() != start)
    refuse_address(start, "which is not the start of a live reservation from aclrtReserveMemAddress");
  if (const auto mapped = state().allocations.meeting(reservation->range()); !mapped.empty()) {
    fail(ACL_ERROR_RT_PARAM_INVALID, "the reservation still has memory mapped at {}; call aclrtUnmapMem first",
         fmt::ptr(mapped[0]->start()));
  }
  auto& released = state().released_reservations;
  std::erase_if(released, [](const auto& each) { return each.expired(); });
  released.push_back(reservation);
  observer::destroyed(reservation.get());
  release_after_call(reservation);
  state().reservations.erase(reservation->range().end);
}

void* allocate_physical(int32_t device, size_t size) {
  const int ordinal = device_at(device, "prop->location.id").ordinal;
  const size_t rounded = in_whole_granules(size);
  PhysicalRecord record;
  state().allocations.allocate_or_reclaim(*state().backend, ordinal, Space::kDevice, rounded, [&] {
    record.block = std::make_shared<PhysicalBlock>(state().backend, ordinal, rounded);
  });
  void* handle = handles().physical_blocks.insert(std::move(record));
  observer::created(handle, "physical memory");
  return handle;
}

void free_physical(void* handle) {
  for (const std::weak_ptr<Allocation>& each : handles().physical_blocks.get(handle, "handle").mappings) {
    const Allocations::Pointer mapping = each.lock();
    const Allocations::Pointer* live = mapping ? state().allocations.find(mapping->range().begin) : nullptr;
    if (live != nullptr && *live == mapping) {
      fail(ACL_ERROR_RT_PARAM_INVALID, "the physical memory is still mapped at {}; call aclrtUnmapMem first",
           fmt::ptr(mapping->start()));
    }
  }
  observer::destroyed(handle);
  release_after_call(handles().physical_blocks.find(handle)->block);
  handles().physical_blocks.erase(handle);
}

void map_memory(void* start, size_t size, void* handle) {
  const auto physical = [&]() -> PhysicalRecord& { return handles().physical_blocks.get(handle, "handle"); };
  // A replay may still be using what a graph keeps at these addresses. The wait releases the lock, hence two checks.
  reservation_for(start, size, *physical().block);
  wait_for(find_conflicts(Footprint::of(start, physical().block->size()), true));
  PhysicalRecord& record = physical();
  const Allocations::Pointer mapping = std::make_shared<Mapping>(reservation_for(start, size, *record.block),
                                                                 static_cast<std::byte*>(start), record.block);

  const std::array lists{&record.mappings, &record.block->mappings};
  for (auto* list : lists) std::erase_if(*list, [](const auto& each) { return each.expired(); });
  for (const std::weak_ptr<Allocation>& each : record.block->mappings) {
    const Allocations::Pointer other = each.lock();
    if (!other || other->start() == start) continue;
    state().aliases.add(mapping, other);
    observer::aliased(*other);
  }
  for (auto* list : lists) list->push_back(mapping);
  state().allocations.add(mapping);
  observer::mapped(*mapping, !std::exchange(record.may_be_written, true));
}

void unmap_memory(void* start) {
  const Allocations::Pointer* found = state().allocations.find(reinterpret_cast<uintptr_t>(start));
  if (found == nullptr || (*found)->start() != start || (*found)->reservation() == nullptr)
    refuse_address(start, "which is not the start of a live mapping from aclrtMapMem");
  retire(*found);
}

}  // namespace foothill::runtime

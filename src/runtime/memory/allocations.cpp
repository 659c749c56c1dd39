#include "runtime/memory/allocations.h"

#include <algorithm>

namespace foothill::runtime {
namespace {

// Larger blocks lose their access when they are released, which tells them from host memory just as well.
constexpr size_t kLargestKept = 2 << 20;
constexpr size_t kMostKeptBytes = 16 << 20;
constexpr size_t kMostKept = 256;

}  // namespace

void Allocations::remove(const Pointer& allocation) {
  // The list of live ones and the caller are two owners.
  const bool is_the_programs = allocation->space() == Space::kPinned && !allocation->is_block();
  if (allocation.use_count() > 2 && !is_the_programs) {
    std::erase_if(lingering_, [](const Lingering& each) { return each.allocation.expired(); });
    lingering_.push_back({allocation->range(), allocation});
  }
  if (allocation->is_block() && allocation->size() < kLargestKept) {
    freed_.push_back(allocation);
    freed_size_ += allocation->size();
  }
  for (; freed_size_ > kMostKeptBytes || freed_.size() > kMostKept; freed_.pop_front())
    freed_size_ -= freed_.front()->size();
  remove_registrations(allocation->range());
  live_.erase(allocation->range().end);
}

void Allocations::remove_registrations(ByteRange bytes) {
  registrations_.erase(registrations_.upper_bound(bytes.begin), registrations_.upper_bound(bytes.end));
  ++removals_;
  reach_.reset();
}

const Allocations::Registration* Allocations::registration(ByteRange bytes) const {
  const auto found = registrations_.upper_bound(bytes.begin);
  return found != registrations_.end() && found->second.bytes.meets(bytes) ? &found->second : nullptr;
}

bool Allocations::maps_host(ByteRange bytes) const {
  for (const Registration* each = nullptr; bytes.begin < bytes.end && (each = registration(bytes)) != nullptr;
       bytes.begin = each->bytes.end) {
    if (each->is_mapped) return true;
  }
  return false;
}

Backend::Memory Allocations::memory_of(Backend& backend, int ordinal) const {
  Backend::Memory memory = backend.memory(ordinal);
  for (const Pointer& block : freed_)
    memory.free += block->ordinal() == ordinal && block->space() == Space::kDevice ? block->size() : 0;
  return memory;
}

void Allocations::allocate_or_reclaim(Backend& backend, int ordinal, Space space, size_t size,
                                      const std::function<void()>& attempt) {
  try {
    attempt();
  } catch (const Error&) {
    // A stale pointer into a freed block is known only while the block is kept, so they go only if that can help.
    if (freed_.empty() || size > (space == Space::kDevice ? memory_of(backend, ordinal).free : freed_size_)) throw;
    freed_.clear();
    freed_size_ = 0;
    attempt();
  }
}

std::shared_ptr<Block> Allocations::make_block(const std::shared_ptr<Backend>& backend, int ordinal, Space space,
                                               size_t size, size_t asked, bool own_pages) {
  std::shared_ptr<Block> block;
  const auto attempt = [&] { block = std::make_shared<Block>(backend, ordinal, space, size, asked, own_pages); };
  allocate_or_reclaim(*backend, ordinal, space, size, std::cref(attempt));
  return block;
}

bool Allocations::was_freed(uintptr_t address) const {
  const ByteRange byte{address, address + 1};
  return std::ranges::any_of(freed_, [&](const Pointer& block) { return block->range().meets(byte); }) ||
         std::ranges::any_of(
             lingering_, [&](const Lingering& each) { return each.range.meets(byte) && !each.allocation.expired(); });
}

const Allocations::Pointer* Allocations::find(uintptr_t address) const {
  const auto found = live_.upper_bound(address);
  return found != live_.end() && found->second->range().begin <= address ? &found->second : nullptr;
}

std::vector<Allocations::Pointer> Allocations::meeting(ByteRange bytes) const {
  std::vector<Pointer> found;
  for (auto at = live_.upper_bound(bytes.begin); at != live_.end() && at->second->range().meets(bytes); ++at)
    found.push_back(at->second);
  return found;
}

size_t Allocations::room_from(uintptr_t address, size_t enough) const {
  auto at = live_.upper_bound(address);
  if (at == live_.end() || at->second->range().begin > address) return 0;
  const Reservation* reservation = at->second->reservation();
  uintptr_t end = at->first;
  for (++at; reservation != nullptr && end - address < enough && at != live_.end(); ++at) {
    if (at->second->reservation() != reservation || at->second->range().begin != end) break;
    end = at->first;
  }
  return end - address;
}

const std::shared_ptr<const Reach>& Allocations::reach() {
  if (reach_) return reach_;
  Reach ranges;
  const Reservation* latest = nullptr;
  for (const auto& [end, allocation] : live_) {
    if (allocation->space() != Space::kDevice) continue;
    if (latest != nullptr && allocation->reservation() == latest && allocation->range().begin == ranges.back().end) {
      ranges.back().end = end;
    } else {
      ranges.push_back(allocation->range());
    }
    latest = allocation->reservation();
  }
  for (const auto& [end, registration] : registrations_) {
    if (registration.is_mapped) ranges.push_back(registration.bytes);
  }
  std::ranges::sort(ranges, {}, &ByteRange::begin);
  return reach_ = std::make_shared<const Reach>(std::move(ranges));
}

size_t Allocations::remember_room(uintptr_t address, size_t enough, Recent* nearby) {
  const Pointer* found = find(address);
  size_t room = found != nullptr && (*found)->space() == Space::kDevice ? room_from(address, enough) : 0;
  if (const Registration* host = registration({address, address + 1}); host != nullptr && host->is_mapped)
    room = host->bytes.end - address;
  Recent* slot = std::find_if(nearby, nearby + kProbes,
                              [&](const Recent& recent) { return !is_current(recent) || recent.address == address; });
  *(slot != nearby + kProbes ? slot : nearby) = {address, removals_, room};
  return room;
}

}  // namespace foothill::runtime

#include "runtime/memory/allocations.h"

#include <algorithm>
#include <utility>

namespace foothill::runtime {
namespace {

// Larger blocks are unmapped when they are released, which tells them from host memory just as well.
constexpr size_t kLargestKept = 2 << 20;
constexpr size_t kMostKeptBytes = 16 << 20;
constexpr size_t kMostKept = 256;

}  // namespace

void Allocations::remove(const Pointer& allocation) {
  if (allocation->size() < kLargestKept) {
    freed_.push_back(allocation);
    freed_size_ += allocation->size();
  }
  for (; freed_size_ > kMostKeptBytes || freed_.size() > kMostKept; freed_.pop_front())
    freed_size_ -= freed_.front()->size();
  ++removals_;
  live_.erase(allocation->range().end);
}

bool Allocations::release_freed() {
  freed_.clear();
  return std::exchange(freed_size_, 0) > 0;
}

size_t Allocations::freed_bytes(int ordinal) const {
  size_t bytes = 0;
  for (const Pointer& block : freed_)
    bytes += block->ordinal() == ordinal && block->space() == Space::kDevice ? block->size() : 0;
  return bytes;
}

bool Allocations::was_freed(uintptr_t address) const {
  return std::ranges::any_of(freed_,
                             [&](const Pointer& block) { return block->range().meets({address, address + 1}); });
}

const Allocations::Pointer* Allocations::find(uintptr_t address) const {
  const auto found = live_.upper_bound(address);
  return found != live_.end() && found->second->range().begin <= address ? &found->second : nullptr;
}

size_t Allocations::remember_room(uintptr_t address, Recent* nearby) {
  const Pointer* found = find(address);
  const size_t room = found != nullptr && (*found)->space() == Space::kDevice ? (*found)->room_from(address) : 0;
  Recent* unused = std::find_if_not(nearby, nearby + kProbes, [&](const Recent& recent) { return is_current(recent); });
  *(unused != nearby + kProbes ? unused : nearby) = {address, removals_, room};
  return room;
}

}  // namespace foothill::runtime

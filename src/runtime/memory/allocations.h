// The device and pinned memory that the program holds, by address.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "runtime/memory/allocation.h"

namespace foothill::runtime {

class Allocations {
 public:
  using Pointer = std::shared_ptr<Allocation>;

  void add(const Pointer& allocation) {
    live_.emplace(allocation->range().end, allocation);
    reach_.reset();
  }
  // A small block is kept out of use for a while, so that a stale pointer to it is refused and not taken for host
  // memory.
  void remove(const Pointer& allocation);
  // What remove() has kept counts as free.
  Backend::Memory memory_of(Backend& backend, int ordinal) const;
  // Calls attempt(). If that finds no memory, lets go of the blocks that remove() has kept, and calls it again.
  void allocate_or_reclaim(Backend& backend, int ordinal, Space space, size_t size,
                           const std::function<void()>& attempt);
  // The program cannot name the block unless it is added.
  std::shared_ptr<Block> make_block(const std::shared_ptr<Backend>& backend, int ordinal, Space space, size_t size,
                                    size_t asked, bool own_pages = false);
  // Whether the address is in a freed block that is still kept, here or by a graph.
  bool was_freed(uintptr_t address) const;

  // Pinned memory that the program has registered. It lies in one live allocation, and ends with that.
  struct Registration {
    ByteRange bytes;
    bool is_mapped = false;  // so that tasks may use it
  };
  void add(const Registration& registration) {
    registrations_.emplace(registration.bytes.end, registration);
    reach_.reset();
  }
  void remove_registrations(ByteRange bytes);
  // The first that meets the bytes, or null.
  const Registration* registration(ByteRange bytes) const;
  // Whether tasks may use any of these bytes of host memory.
  bool maps_host(ByteRange bytes) const;

  // The live allocation that holds the address, or null.
  const Pointer* find(uintptr_t address) const;
  std::vector<Pointer> meeting(ByteRange bytes) const;
  // The bytes from an address to the end of its allocation, or 0 if it is in none. Mappings that lie end to end in one
  // reservation count as one, and are followed until there is `enough` room.
  size_t room_from(uintptr_t address, size_t enough) const;
  // Whether device memory, or host memory that is mapped, has that much room there. Every tensor of every call comes
  // through here.
  bool in_device_memory(uintptr_t start, size_t bytes) {
    Recent* nearby = &recent_[start / 64 % kRecent];
    for (const Recent& recent : std::span(nearby, kProbes)) {
      if (recent.address == start && is_current(recent) && bytes <= recent.room) return true;
    }
    return bytes <= remember_room(start, bytes, nearby);
  }
  // All such memory. Freeing any of it waits for the kernels that were given this.
  const std::shared_ptr<const Reach>& reach();

 private:
  struct Recent {
    uintptr_t address = 0;
    uint64_t removals = 0;
    size_t room = 0;
  };
  struct Lingering {
    ByteRange range;
    std::weak_ptr<Allocation> allocation;
  };

  // A prime, so that evenly spaced tensors spread out. They also come up in order, which the prefetcher follows.
  static constexpr size_t kRecent = 8191;
  static constexpr size_t kProbes = 4;

  bool is_current(const Recent& recent) const { return recent.removals == removals_ && recent.room > 0; }
  size_t remember_room(uintptr_t address, size_t enough, Recent* nearby);

  std::map<uintptr_t, Pointer> live_;                // by end
  std::map<uintptr_t, Registration> registrations_;  // by end
  std::deque<Pointer> freed_;
  size_t freed_size_ = 0;
  std::vector<Lingering> lingering_;    // freed while something else still used them
  std::shared_ptr<const Reach> reach_;  // null after any change
  uint64_t removals_ = 0;
  std::array<Recent, kRecent + kProbes> recent_{};
};

}  // namespace foothill::runtime

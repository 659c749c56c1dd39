// The blocks of device and pinned memory that the program holds.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <span>

#include "backend/backend.h"

namespace foothill::runtime {

// One block. It goes back to the back end when nothing uses it any more.
class Allocation {
 public:
  // `ordinal` is the back end's number for the device.
  Allocation(std::shared_ptr<Backend> backend, int ordinal, Space space, size_t size)
      : backend_(std::move(backend)),
        ordinal_(ordinal),
        space_(space),
        size_(size),
        start_(backend_->allocate(ordinal, space, size)) {}
  ~Allocation() { backend_->release(ordinal_, space_, start_, size_); }
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  int ordinal() const { return ordinal_; }
  Space space() const { return space_; }
  size_t size() const { return size_; }
  std::byte* start() const { return start_; }
  ByteRange range() const { return ByteRange::of(start_, size_); }
  // Bytes from an address inside it to its end.
  size_t room_from(uintptr_t address) const { return range().end - address; }

 private:
  std::shared_ptr<Backend> backend_;
  int ordinal_;
  Space space_;
  size_t size_;
  std::byte* start_;
};

class Allocations {
 public:
  using Pointer = std::shared_ptr<Allocation>;

  void add(const Pointer& allocation) { live_.emplace(allocation->range().end, allocation); }
  // A small block is kept out of use for a while, so that a stale pointer to it is refused and not taken for host
  // memory.
  void remove(const Pointer& allocation);
  // Lets go of those. Returns whether there were any.
  bool release_freed();
  size_t freed_bytes() const { return freed_size_; }
  size_t freed_bytes(int ordinal) const;

  // The live block that holds the address, or null.
  const Pointer* find(uintptr_t address) const;
  // Whether the bytes are all in one block of device memory. Every tensor of every call comes through here.
  bool in_device_memory(uintptr_t start, size_t bytes) {
    Recent* nearby = &recent_[start / 64 % kRecent];
    for (const Recent& recent : std::span(nearby, kProbes)) {
      if (recent.address == start && is_current(recent)) return bytes <= recent.room;
    }
    return bytes <= remember_room(start, nearby);
  }
  bool was_freed(uintptr_t address) const;

 private:
  struct Recent {
    uintptr_t address = 0;
    uint64_t removals = 0;
    size_t room = 0;
  };

  // A prime, so that evenly spaced tensors spread out. They also come up in order, which the prefetcher follows.
  static constexpr size_t kRecent = 8191;
  static constexpr size_t kProbes = 4;

  bool is_current(const Recent& recent) const { return recent.removals == removals_ && recent.room > 0; }
  size_t remember_room(uintptr_t address, Recent* nearby);

  std::map<uintptr_t, Pointer> live_;  // by end
  std::deque<Pointer> freed_;
  size_t freed_size_ = 0;
  uint64_t removals_ = 0;
  std::array<Recent, kRecent + kProbes> recent_{};
};

}  // namespace foothill::runtime

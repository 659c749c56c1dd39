// Where the bytes of device memory really are. That is at the program's address, but for hidden memory and for a block
// that has been exported: it may share its pages with other memory, so its contents move to a file of its own.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <shared_mutex>

#include "backend/backend.h"
#include "backend/cpu/device/hidden_memory.h"

namespace foothill::cpu {

// Any thread may call it.
class Translation {
 public:
  // `hidden` is null outside check mode.
  explicit Translation(const HiddenMemory* hidden) : hidden_(hidden) {}

  bool is_identity() const { return hidden_ == nullptr && !has_moved_.load(std::memory_order_acquire); }
  // What to add to an address. For one that is not of device memory it is 0.
  uintptr_t shift_of(uintptr_t address) const;
  template <class Byte>
  Byte* real(Byte* address) const {
    const auto bits = reinterpret_cast<uintptr_t>(address);
    return is_identity() ? address : reinterpret_cast<Byte*>(bits + shift_of(bits));
  }
  Copy real(const Copy& copy) const {
    return {real(copy.to), real(copy.from), copy.width, copy.rows, copy.to_pitch, copy.from_pitch};
  }
  Fill real(const Fill& fill) const { return {real(fill.to), fill.bytes, fill.value}; }

  // Returns the file. Nothing may touch the block meanwhile.
  std::shared_ptr<const OpenFile> move_to_file(std::byte* start, size_t bytes);
  // For any block that is released.
  void forget(std::byte* start) noexcept;

 private:
  struct Moved {
    uintptr_t end;
    std::shared_ptr<std::byte> pages;
  };

  const HiddenMemory* hidden_;
  std::atomic<bool> has_moved_ = false;
  mutable std::shared_mutex mutex_;
  std::map<uintptr_t, Moved, std::greater<>> moved_;  // by start
};

// A queue that takes the program's addresses.
std::unique_ptr<Queue> translating(std::unique_ptr<Queue> queue, const Translation& translation);

}  // namespace foothill::cpu

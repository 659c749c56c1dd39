// The double's device and pinned memory.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>

namespace foothill::cuda::testing {

// One range of addresses, handed out first fit. Pages cost nothing until they are touched.
class Pool {
 public:
  static constexpr size_t kBytes = size_t{8} << 30;
  static constexpr size_t kPage = 64 << 10;  // or a multiple of it

  explicit Pool(int protection)
      : start_(reinterpret_cast<uintptr_t>(
            mmap(nullptr, kBytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {}

  // 0 if there is no room.
  uintptr_t allocate(size_t bytes) {
    uintptr_t start = start_;
    for (const auto& [taken, size] : sizes_) {
      if (taken - start >= bytes) break;
      start = (taken + size + kAlignment - 1) / kAlignment * kAlignment;
    }
    if (bytes > start_ + kBytes - start) return 0;
    sizes_[start] = bytes;
    used_ += bytes;
    return start;
  }

  bool release(uintptr_t start) {
    const auto released = sizes_.extract(start);
    if (released) used_ -= released.mapped();
    return !released.empty();
  }

  // Whether all the bytes are in one allocation.
  bool holds(uintptr_t start, size_t bytes = 1) const {
    auto allocation = sizes_.upper_bound(start);
    if (allocation == sizes_.begin()) return false;
    --allocation;
    return start + bytes <= allocation->first + allocation->second;
  }

  bool starts_at(uintptr_t address) const { return sizes_.contains(address); }
  bool spans(uintptr_t address) const { return address - start_ < kBytes; }
  size_t offset_of(uintptr_t address) const { return address - start_; }
  size_t used() const { return used_; }
  void protect(int protection) const { mprotect(reinterpret_cast<void*>(start_), kBytes, protection); }

 private:
  static constexpr size_t kAlignment = 256;

  uintptr_t start_;
  size_t used_ = 0;
  std::map<uintptr_t, size_t> sizes_;
};

}  // namespace foothill::cuda::testing

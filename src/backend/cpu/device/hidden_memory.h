// Device memory that the host cannot touch, as on a card. It is mapped twice: at the addresses that the program gets,
// with no access, and a fixed distance further on for the back end.
#pragma once

#include <map>

#include "backend/backend.h"
#include "backend/cpu/device/page_file.h"

namespace foothill::cpu {

// One thread at a time may call what is not const.
class HiddenMemory {
 public:
  // `capacity` is that of a device.
  explicit HiddenMemory(size_t capacity);
  ~HiddenMemory();
  HiddenMemory(const HiddenMemory&) = delete;
  HiddenMemory& operator=(const HiddenMemory&) = delete;

  ByteRange addresses() const { return ByteRange::of(start_, size_); }
  // Any other address stays as it is.
  template <class Byte>
  Byte* real(Byte* address) const {
    return addresses().meets(ByteRange::of(address, 1)) ? address + size_ : address;
  }

  // Null if there is no room. Addresses come back into use as late as can be.
  std::byte* allocate(size_t bytes, size_t alignment);
  void discard(std::byte* start, size_t bytes) const noexcept;
  void release(std::byte* start) noexcept { taken_.erase(static_cast<size_t>(start - start_)); }

  // Shows another file's pages in place of its own.
  void map(std::byte* start, size_t bytes, const PageFile& file, uint64_t offset) const;
  void unmap(std::byte* start, size_t bytes) const noexcept;

  static void expose(ByteRange bytes, bool exposed) noexcept;

 private:
  PageFile file_;
  std::byte* start_ = nullptr;
  size_t size_;
  std::map<size_t, size_t> taken_;  // ends by offset
  size_t next_ = 0;
};

}  // namespace foothill::cpu

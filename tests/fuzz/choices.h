// Reads a fuzzer's bytes as choices among numbers, handles and addresses, good and bad.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace foothill::test {

class Choices {
 public:
  explicit Choices(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  bool empty() const { return bytes_.empty(); }

  // From 0 to count - 1, and 0 once the bytes run out.
  size_t below(size_t count) {
    if (bytes_.empty()) return 0;
    const uint8_t byte = bytes_[0];
    bytes_ = bytes_.subspan(1);
    return count > 256 ? (byte + 256 * below(256)) % count : byte % count;
  }
  bool rarely() { return below(24) == 23; }

  template <class T, size_t Count>
  T among(const T (&options)[Count]) {
    return options[below(Count)];
  }

  // Mostly a recent handle, which may be dead by now. Rarely null or nonsense.
  template <class Handle = void>
  Handle* from(const std::vector<void*>& handles) {
    if (handles.empty()) return nullptr;
    auto bits = reinterpret_cast<uintptr_t>(handles[handles.size() - 1 - below(std::min<size_t>(handles.size(), 4))]);
    if (rarely()) bits = below(2) == 0 ? 0 : bits ^ uintptr_t { 1 } << below(64);
    return reinterpret_cast<Handle*>(bits);
  }

 private:
  std::span<const uint8_t> bytes_;
};

}  // namespace foothill::test

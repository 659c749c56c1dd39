// The bytes that a view or a copy touches.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/tensor.h"

namespace foothill {

struct ByteRange {
  uintptr_t begin = 0;
  uintptr_t end = 0;

  static ByteRange of(const void* start, size_t size) {
    const auto begin = reinterpret_cast<uintptr_t>(start);
    return {begin, begin + size};
  }
  bool meets(ByteRange other) const { return begin < other.end && other.begin < end; }
  bool operator==(const ByteRange&) const = default;
};

// Runs of `width` bytes, repeated along each axis.
struct Footprint {
  struct Axis {
    int64_t stride = 0;  // in bytes
    int64_t size = 0;
    bool operator==(const Axis&) const = default;
  };

  uintptr_t start = 0;
  int64_t width = 0;
  size_t rank = 0;
  std::array<Axis, kMaxRank> axes{};  // by rising stride

  static Footprint of(const void* start, size_t size) {
    return {.start = reinterpret_cast<uintptr_t>(start), .width = static_cast<int64_t>(size)};
  }

  // Repeats all of it `size` times, `stride` bytes apart.
  void repeat(int64_t size, int64_t stride);
  ByteRange range() const;
  bool operator==(const Footprint&) const = default;
};

// Whether some byte is in both, so interleaved views do not meet. The question is hard in general: past a bound on
// the search, which takes unrelated strides in several dimensions to reach, the answer is yes.
bool share_bytes(const Footprint& a, const Footprint& b);

}  // namespace foothill

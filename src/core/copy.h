#pragma once

#include <cstddef>

#include "core/footprint.h"

namespace foothill {

// Rows of bytes, between any two of device, pinned and ordinary host memory. The two sides may overlap, and then the
// result is as if all had been read first.
struct Copy {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  size_t width = 0;
  size_t rows = 1;
  size_t to_pitch = 0;
  size_t from_pitch = 0;

  Footprint target() const { return footprint(to, to_pitch); }
  Footprint source() const { return footprint(from, from_pitch); }

  // Its two halves, if it goes by way of a buffer of width * rows bytes.
  Copy into(std::byte* buffer) const { return {buffer, from, width, rows, width, from_pitch}; }
  Copy out_of(const std::byte* buffer) const { return {to, buffer, width, rows, to_pitch, width}; }

 private:
  Footprint footprint(const std::byte* start, size_t pitch) const {
    Footprint bytes = Footprint::of(start, width);
    bytes.repeat(static_cast<int64_t>(rows), static_cast<int64_t>(pitch));
    return bytes;
  }
};

// On the calling thread. It takes memory only if several rows overlap.
void copy_on_host(const Copy& copy);

}  // namespace foothill

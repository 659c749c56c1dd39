// Gathering and scattering: copies of elements between two strided grids.
#pragma once

#include <cstddef>
#include <cstdint>

namespace foothill::cpu {

struct Grid {
  std::byte* start = nullptr;
  int64_t step = 1;   // elements from one column to the next
  int64_t pitch = 0;  // elements from one row to the next
};

// The grids are apart, and their elements have `size` bytes.
void copy_rows(int64_t size, const Grid& to, const Grid& from, int64_t rows, int64_t columns);

}  // namespace foothill::cpu

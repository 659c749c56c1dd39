// The memory behind the CPU's devices.
#pragma once

#include <cstddef>

namespace foothill::cpu {

// Aligned to 64 bytes. Null when the system has no more.
std::byte* allocate_pages(size_t bytes);
void release_pages(std::byte* start, size_t bytes);

}  // namespace foothill::cpu

// The memory behind the CPU's devices.
#pragma once

#include <cstddef>

#include "backend/backend.h"

namespace foothill::cpu {

size_t page_size();
inline size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

// Aligned to kDeviceAlignment, with kGuardBytes on each side. Null when the system has no more.
std::byte* allocate_pages(Space space, size_t bytes);
void release_pages(std::byte* start, size_t bytes);
// Gives the system back the pages that lie wholly in a block, which stays allocated.
void discard_pages(std::byte* start, size_t bytes);

// Addresses with no memory behind them, aligned to kGranule. Null when the system has no more.
std::byte* reserve_pages(size_t bytes);
// Takes the memory away from reserved addresses.
void unmap_pages(std::byte* start, size_t bytes);
void unreserve_pages(std::byte* start, size_t bytes);

}  // namespace foothill::cpu

// The calls of virtual memory. Sizes are rounded up to kGranule.
#pragma once

#include <cstddef>
#include <cstdint>

namespace foothill::runtime {

void* reserve_addresses(size_t size);
void release_addresses(void* start);

void* allocate_physical(int32_t device, size_t size);
void free_physical(void* handle);

void map_memory(void* start, size_t size, void* handle);
// Waits for the queued work that touches the mapping.
void unmap_memory(void* start);

}  // namespace foothill::runtime

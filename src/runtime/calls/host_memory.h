// Host memory that the program registers. Copies treat it as pinned, and if it is mapped, tasks can use it too.
#pragma once

#include <cstddef>

namespace foothill::runtime {

// Of ordinary memory, or of a part of a pinned block.
void register_host(void* start, size_t size, bool is_mapped);
// Waits for the queued work that touches it.
void unregister_host(void* start);
// Where tasks reach an address of mapped memory, which is at that same address.
void* device_address_of(void* address);

}  // namespace foothill::runtime

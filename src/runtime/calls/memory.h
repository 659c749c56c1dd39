// Allocating and freeing, and what the caller's addresses point at.
#pragma once

#include <string_view>

#include "runtime/state.h"

namespace foothill::runtime {

// The size is rounded up to 32 bytes, and `padding` more are added.
void* allocate(Space space, size_t size, size_t padding);
void release(Space space, void* start, const char* parameter);
Backend::Memory device_memory();
// Where tasks on this device note an overflow. It is no memory of the program's.
std::byte* overflow_flag(int ordinal);

// Refuses 0, and a size that no machine has.
void require_possible_size(size_t size);
// Ends the program's use of a live block or mapping, and waits for the queued work that touches it.
void retire(const Allocations::Pointer& live);

// The allocation in which the bytes start, or null for ordinary host memory. Refuses bytes that are not all in one of
// the two. The result also keeps any further mappings that they run through in being.
Allocations::Pointer locate(const void* start, size_t bytes, std::string_view parameter);

// Ordinary or pinned.
bool in_host_memory(uintptr_t start, size_t bytes);
// Says why these bytes are not all inside one allocation of device memory.
[[noreturn]] void refuse_outside_device(uintptr_t start, size_t bytes, std::string_view parameter, int code,
                                        Mistake mistake);

}  // namespace foothill::runtime

// Allocating and freeing, and what the caller's addresses point at.
#pragma once

#include <string_view>

#include "runtime/state.h"

namespace foothill::runtime {

// The size is rounded up to 32 bytes, and `padding` more are added.
void* allocate(Space space, size_t size, size_t padding);
void release(Space space, void* start, const char* parameter);
Backend::Memory device_memory();

// The block that holds all the bytes, or null for ordinary host memory. Refuses anything else.
Allocations::Pointer locate(const void* start, size_t bytes, std::string_view parameter);

// Says why these bytes are not all inside one block of device memory.
[[noreturn]] void refuse_outside_device(uintptr_t start, size_t bytes, std::string_view parameter, int code,
                                        Mistake mistake);

}  // namespace foothill::runtime

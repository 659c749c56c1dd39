// Copies and fills on a stream, for each kind of memory.
#pragma once

#include "backend/backend.h"
#include "backend/cuda/device/context.h"

namespace foothill::cuda {

enum class MemoryKind : uint8_t { kDevice, kPinned, kPageable };

MemoryKind memory_kind_of(const Context::Scope& driver, const std::byte* pointer);

// The two sides share no byte, and one of them is on the device.
void transfer(const Context::Scope& driver, CUstream_st* stream, const Copy& copy, MemoryKind from, MemoryKind to);

}  // namespace foothill::cuda

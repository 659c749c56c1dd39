#include "backend/cuda/stream/transfers.h"

namespace foothill::cuda {
namespace {

Copy2D::Side side_of(const std::byte* start, size_t pitch, MemoryKind kind) {
  if (kind == MemoryKind::kDevice) return {.memory_type = kDeviceMemory, .device = address_of(start), .pitch = pitch};
  return {.memory_type = kHostMemory, .host = start, .pitch = pitch};
}

}  // namespace

MemoryKind memory_kind_of(const Context::Scope& driver, const std::byte* pointer) {
  unsigned type = 0;
  const int status = driver->pointer_attribute.attempt(&type, kPointerMemoryType, address_of(pointer));
  if (status == kInvalidValue) return MemoryKind::kPageable;
  driver->pointer_attribute.check(status);
  if (type == kDeviceMemory) return MemoryKind::kDevice;
  return type == kHostMemory ? MemoryKind::kPinned : MemoryKind::kPageable;
}

void transfer(const Context::Scope& driver, CUstream_st* stream, const Copy& copy, MemoryKind from, MemoryKind to) {
  if (copy.rows > 1) {
    const Copy2D rows{side_of(copy.from, copy.from_pitch, from), side_of(copy.to, copy.to_pitch, to), copy.width,
                      copy.rows};
    const int status = driver->copy_rows.attempt(&rows, stream);
    // The driver refuses some pitches, those of 2 GiB and more among them.
    if (status != kInvalidValue) return driver->copy_rows.check(status);
  }
  for (size_t row = 0; row < copy.rows; ++row) {
    driver->copy(address_of(copy.to + row * copy.to_pitch), address_of(copy.from + row * copy.from_pitch), copy.width,
                 stream);
  }
}

}  // namespace foothill::cuda

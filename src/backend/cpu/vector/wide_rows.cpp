// Copies of rows that hold at least a vector, for the target that FOOTHILL_TARGET names. A row's last vector overlaps
// the one before.
#include <cstring>

#include "backend/cpu/vector/floats.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu {
namespace {

using namespace HWY_NAMESPACE;

constexpr int64_t kVectorSize = sizeof(V);
constexpr int64_t kAheadOfRow = 32 * kVectorSize;
// From this many bytes on, memcpy need not read the lines that it fills.
constexpr int64_t kLongRow = 2048;

// Bytes of any alignment.
constexpr hn::Repartition<uint8_t, Floats> kBytes;
HWY_INLINE uint8_t* bytes_at(std::byte* start, int64_t offset) { return reinterpret_cast<uint8_t*>(start) + offset; }

void copy_wide(int64_t size, Grid to, Grid from, int64_t rows, int64_t last) {
  // The processor's own prefetcher loses track at the gaps between rows.
  const Grid& sparse = to.pitch > from.pitch ? to : from;
  const int64_t rows_ahead = kAheadOfRow / (last + kVectorSize) + 1;
  for (int64_t r = 0; r < rows; ++r) {
    uint8_t* target = bytes_at(to.start, r * to.pitch * size);
    const uint8_t* source = bytes_at(from.start, r * from.pitch * size);
    const uint8_t* ahead = bytes_at(sparse.start, (r + rows_ahead) * sparse.pitch * size);
    for (int64_t at = 0; at < last; at += kVectorSize) {
      __builtin_prefetch(ahead + at);
      hn::StoreU(hn::LoadU(kBytes, source + at), kBytes, target + at);
    }
    __builtin_prefetch(ahead + last);
    __builtin_prefetch(ahead + last + kVectorSize - 1);
    hn::StoreU(hn::LoadU(kBytes, source + last), kBytes, target + last);
  }
}

template <class Bits>
void repeat_wide(Grid to, Grid from, int64_t rows, int64_t last) {
  for (int64_t r = 0; r < rows; ++r) {
    Bits element;
    std::memcpy(&element, from.start + r * from.pitch * int64_t{sizeof element}, sizeof element);
    const auto elements = hn::BitCast(kBytes, hn::Set(hn::Repartition<Bits, Floats>(), element));
    uint8_t* target = bytes_at(to.start, r * to.pitch * int64_t{sizeof element});
#pragma GCC unroll 4
    for (int64_t at = 0; at < last; at += kVectorSize) hn::StoreU(elements, kBytes, target + at);
    hn::StoreU(elements, kBytes, target + last);
  }
}

void copy_any_rows(int64_t size, const Grid& to, const Grid& from, int64_t rows, int64_t columns) {
  if (const int64_t last = columns * size - kVectorSize; last >= 0 && to.step == 1) {
    if (from.step == 1 && rows == 1 && last >= kLongRow)
      return static_cast<void>(std::memcpy(to.start, from.start, columns * size));
    if (from.step == 1) return copy_wide(size, to, from, rows, last);
    if (from.step == 0 && size == 1) return repeat_wide<uint8_t>(to, from, rows, last);
    if (from.step == 0 && size == 2) return repeat_wide<uint16_t>(to, from, rows, last);
    if (from.step == 0 && size == 4) return repeat_wide<uint32_t>(to, from, rows, last);
    if (from.step == 0 && size == 8) return repeat_wide<uint64_t>(to, from, rows, last);
  }
  copy_rows(size, to, from, rows, columns);
}

}  // namespace
}  // namespace foothill::cpu
HWY_AFTER_NAMESPACE();

namespace foothill::cpu {

template <>
void add_wide_rows<Simd::FOOTHILL_TARGET>(InstructionSet& set) {
  set.copy_rows = copy_any_rows;
}

}  // namespace foothill::cpu

// Copies of rows that hold at least a vector, for the target that FOOTHILL_TARGET names. A row's last vector overlaps
// the one before.
#include <algorithm>
#include <bit>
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

template <class Bits>
constexpr int64_t kPerVector = kVectorSize / sizeof(Bits);
// A block has 16 bytes.
template <class Bits>
constexpr int64_t kPerBlock = 16 / sizeof(Bits);

template <class Bits>
HWY_INLINE uint8_t* element_at(const Grid& grid, int64_t row, int64_t column) {
  return bytes_at(grid.start, (row * grid.pitch + column * grid.step) * int64_t{sizeof(Bits)});
}

// A row holds more than a vector. Its last is read from one element earlier, so that nothing past its end is touched.
template <class Bits>
void copy_every_other(Grid to, Grid from, int64_t rows, int64_t columns) {
  constexpr hn::Repartition<Bits, Floats> kElements;
  const auto load = [&](const uint8_t* at) HWY_ATTR { return hn::BitCast(kElements, hn::LoadU(kBytes, at)); };
  const int64_t last = columns - kPerVector<Bits>;
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = 0; c < last; c += kPerVector<Bits>) {
      const uint8_t* at = element_at<Bits>(from, r, c);
      hn::StoreU(hn::BitCast(kBytes, hn::ConcatEven(kElements, load(at + kVectorSize), load(at))), kBytes,
                 element_at<Bits>(to, r, c));
    }
    const uint8_t* at = element_at<Bits>(from, r, last) - sizeof(Bits);
    hn::StoreU(hn::BitCast(kBytes, hn::ConcatOdd(kElements, load(at + kVectorSize), load(at))), kBytes,
               element_at<Bits>(to, r, last));
  }
}

// A block from each of the places that are `step` bytes apart.
template <class Tag>
HWY_INLINE hn::Vec<Tag> spaced_blocks(Tag tag, const uint8_t* at, int64_t step) {
  if constexpr (hn::MaxLanes(Tag()) == 16) {
    return hn::LoadU(tag, at);
  } else {
    constexpr hn::Half<Tag> kHalf;
    constexpr auto kBlocks = static_cast<int64_t>(hn::MaxLanes(kHalf) / 16);
    return hn::Combine(tag, spaced_blocks(kHalf, at + kBlocks * step, step), spaced_blocks(kHalf, at, step));
  }
}

// Squares with a block for a side turn side by side, since shuffles within a block are the cheap ones on every target.
template <class Bits>
HWY_INLINE void turn_squares(const Grid& to, const Grid& from, int64_t row, int64_t column) {
  constexpr hn::Repartition<Bits, Floats> kElements;
  constexpr int64_t kSide = kPerBlock<Bits>;
  hn::Vec<decltype(kElements)> lines[2][kSide];
#pragma GCC unroll 8
  for (int64_t k = 0; k < kSide; ++k)
    lines[0][k] =
        hn::BitCast(kElements, spaced_blocks(kBytes, element_at<Bits>(from, row, column + k), 16 * from.step));
  constexpr int kRounds = std::countr_zero(uint64_t{kSide});
#pragma GCC unroll 3
  for (int round = 0; round < kRounds; ++round) {
    const auto* in = lines[round % 2];
#pragma GCC unroll 4
    for (int64_t k = 0; k < kSide / 2; ++k) {
      lines[1 - round % 2][2 * k] = hn::InterleaveLower(kElements, in[k], in[k + kSide / 2]);
      lines[1 - round % 2][2 * k + 1] = hn::InterleaveUpper(kElements, in[k], in[k + kSide / 2]);
    }
  }
#pragma GCC unroll 8
  for (int64_t k = 0; k < kSide; ++k)
    hn::StoreU(hn::BitCast(kBytes, lines[kRounds % 2][k]), kBytes, element_at<Bits>(to, row + k, column));
}

// `from` is dense down its columns. A cache line of each is used up before the next columns push it out.
template <class Bits>
void turn_wide(Grid to, Grid from, int64_t rows, int64_t columns) {
  constexpr int64_t kPerLine = kCacheLine / sizeof(Bits);
  for (int64_t first = 0; first < rows; first += 2 * kPerLine) {
    const int64_t end = std::min(first + 2 * kPerLine, rows);
    for (int64_t c = 0; c < columns; c += kPerVector<Bits>) {
      // No prefetcher follows a walk that enters a new page with each column.
      for (int64_t ahead = c + kPerVector<Bits>; ahead < std::min(c + 2 * kPerVector<Bits>, columns); ++ahead) {
        __builtin_prefetch(element_at<Bits>(from, first, ahead));
        __builtin_prefetch(element_at<Bits>(from, end - 1, ahead));
      }
      for (int64_t r = first; r < end; r += kPerBlock<Bits>)
        turn_squares<Bits>(to, from, std::min(r, rows - kPerBlock<Bits>), std::min(c, columns - kPerVector<Bits>));
    }
  }
}

template <class Bits>
void copy_strided(const Grid& to, const Grid& from, int64_t rows, int64_t columns) {
  if (from.pitch == 1 && rows >= kPerBlock<Bits>) return turn_wide<Bits>(to, from, rows, columns);
  if (from.step == 2 && columns > kPerVector<Bits>) return copy_every_other<Bits>(to, from, rows, columns);
  copy_rows(sizeof(Bits), to, from, rows, columns);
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
    if (size == 2) return copy_strided<uint16_t>(to, from, rows, columns);
    if (size == 4) return copy_strided<uint32_t>(to, from, rows, columns);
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

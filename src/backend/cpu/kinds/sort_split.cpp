#include "backend/cpu/kinds/sort_split.h"

#include <limits>
#include <utility>

namespace foothill::cpu {
namespace {

// Below this, clearing and summing the counts of each byte would cost more than comparing.
constexpr int64_t kShortestRadixRow = 48;

struct PlacedKey {
  uint64_t ordinal;
  int64_t position;

  bool operator<(const PlacedKey& other) const {
    return ordinal != other.ordinal ? ordinal < other.ordinal : position < other.position;
  }
};

uint64_t bits_of_infinity(DType type) {
  switch (type) {
    case DType::kFloat16: return 0x7C00;
    case DType::kBFloat16: return 0x7F80;
    case DType::kFloat: return 0x7F80'0000;
    default: return 0x7FF0'0000'0000'0000;
  }
}

// It has as many bytes as the key.
template <class Bits>
Bits ordinal_of(Bits key, DType type) {
  using enum DType;
  constexpr auto kSign = static_cast<Bits>(Bits{1} << (8 * sizeof(Bits) - 1));
  if (type == kBool) return key != 0;
  if (TypeSet{kUInt8, kUInt16, kUInt32, kUInt64}.has(type)) return key;
  if (is_integral(type)) return key ^ kSign;
  const auto magnitude = static_cast<Bits>(key & ~kSign);
  if (magnitude > bits_of_infinity(type)) return std::numeric_limits<Bits>::max();
  return static_cast<Bits>(key == magnitude ? kSign + magnitude : kSign - magnitude);
}

// Returns which of the two arrays holds the result.
template <size_t Bytes>
const PlacedKey* radix_sort(PlacedKey* pairs, PlacedKey* spare, int64_t length) {
  const auto digit = [](const PlacedKey& pair, size_t byte) { return pair.ordinal >> (8 * byte) & 255; };
  std::array<std::array<int64_t, 256>, Bytes> counts{};
  for (const PlacedKey& pair : std::span(pairs, length)) {
    for (size_t byte = 0; byte < Bytes; ++byte) ++counts[byte][digit(pair, byte)];
  }
  for (size_t byte = 0; byte < Bytes; ++byte) {
    std::array<int64_t, 256>& places = counts[byte];
    if (places[digit(pairs[0], byte)] == length) continue;
    int64_t before = 0;
    for (int64_t& place : places) before += std::exchange(place, before);
    for (const PlacedKey& pair : std::span(pairs, length)) spare[places[digit(pair, byte)]++] = pair;
    std::swap(pairs, spare);
  }
  return pairs;
}

// `pairs` has room for twice the row.
template <class Bits>
void sort_row(const Task& task, int64_t row, PlacedKey* pairs) {
  using namespace sort;
  const DType type = task.operand(kKeys).type;
  const int64_t length = task.extent(kAlong);
  const Bits flip = task.arguments[kDescending] != Value() ? std::numeric_limits<Bits>::max() : 0;
  const Bits* keys = reinterpret_cast<Bits*>(task.addresses[kKeys]) + task.offset_of(kKeys, kFirstRow, task.rank, row);
  const int64_t key_step = task.stride(kKeys, kAlong);
  for (int64_t i = 0; i < length; ++i) pairs[i] = {static_cast<Bits>(ordinal_of(keys[i * key_step], type) ^ flip), i};

  const PlacedKey* sorted = pairs;
  if (length < kShortestRadixRow) {
    std::sort(pairs, pairs + length);
  } else {
    sorted = radix_sort<sizeof(Bits)>(pairs, pairs + length, length);
  }
  int64_t* positions =
      reinterpret_cast<int64_t*>(task.addresses[kPositions]) + task.offset_of(kPositions, kFirstRow, task.rank, row);
  const int64_t position_step = task.stride(kPositions, kAlong);
  for (int64_t i = 0; i < length; ++i) positions[i * position_step] = sorted[i].position;
}

}  // namespace

SortSplit::SortSplit(const Task& task, Routines routines) : Split(task, routines) {
  pieces_ = task.extent_of(sort::kFirstRow, task.rank);
  nanoseconds_ = 16 * static_cast<double>(task.count);
  set_aside(2 * task.extent(sort::kAlong) * int64_t{sizeof(PlacedKey)});
}

void SortSplit::run(PieceRange pieces, ThreadState& state) const {
  auto* pairs = reinterpret_cast<PlacedKey*>(state.memory);
  for (int64_t row = pieces.begin; row < pieces.end; ++row) {
    switch (size_of(task_.operand(sort::kKeys).type)) {
      case 1: sort_row<uint8_t>(task_, row, pairs); break;
      case 2: sort_row<uint16_t>(task_, row, pairs); break;
      case 4: sort_row<uint32_t>(task_, row, pairs); break;
      default: sort_row<uint64_t>(task_, row, pairs); break;
    }
  }
}

}  // namespace foothill::cpu

#include "backend/cpu/kinds/sort_split.h"

#include <limits>
#include <utility>

namespace foothill::cpu {
namespace {

// Below this, clearing and summing the counts of each byte would cost more than comparing.
constexpr int64_t kShortestRadixRow = 64;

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

// Each key becomes an unsigned number of its own size.
template <class Bits>
void make_ordinals(std::span<Bits> keys, DType type, bool descending) {
  using enum DType;
  constexpr Bits kLast = std::numeric_limits<Bits>::max();
  constexpr auto kSign = static_cast<Bits>(kLast - kLast / 2);
  const Bits flip = descending ? kLast : 0;
  if (type == kBool) {
    for (Bits& key : keys) key = Bits{key != 0} ^ flip;
  } else if (is_integral(type)) {
    const Bits sign = TypeSet{kUInt8, kUInt16, kUInt32, kUInt64}.has(type) ? 0 : kSign;
    for (Bits& key : keys) key ^= sign ^ flip;
  } else {
    const auto infinity = static_cast<Bits>(bits_of_infinity(type));
    for (Bits& key : keys) {
      const auto magnitude = static_cast<Bits>(key & ~kSign);
      const auto ordinal = static_cast<Bits>(key == magnitude ? kSign + magnitude : kSign - magnitude);
      key = (magnitude > infinity ? kLast : ordinal) ^ flip;
    }
  }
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

// The ordinals are dealt into groups. The `wanted`-th of the groups' least has that many at or below it, and few more.
template <class Bits>
Bits bound_on_least(std::span<const Bits> ordinals, int64_t wanted, Bits* least) {
  const int64_t groups = round_up(2 * wanted, kCacheLine);
  if (2 * groups > std::ssize(ordinals)) return std::numeric_limits<Bits>::max();
  std::copy_n(ordinals.begin(), groups, least);
  for (int64_t first = groups; first + groups <= std::ssize(ordinals); first += groups) {
    for (int64_t g = 0; g < groups; ++g) least[g] = std::min(least[g], ordinals[first + g]);
  }
  std::nth_element(least, least + wanted - 1, least + groups);
  return least[wanted - 1];
}

// `pairs` has room for twice the row.
template <class Bits>
void sort_row(const Task& task, Routines routines, int64_t row, PlacedKey* pairs) {
  using namespace sort;
  const int64_t length = task.extent(kAlong);
  const auto wanted = task.arguments[kWanted].as<int64_t>();
  const std::span ordinals(reinterpret_cast<Bits*>(pairs + length), length);
  const Grid keys{task.addresses[kKeys] + task.offset_of(kKeys, kFirstRow, task.rank, row) * int64_t{sizeof(Bits)},
                  task.stride(kKeys, kAlong)};
  routines.set.copy_rows(sizeof(Bits), {reinterpret_cast<std::byte*>(ordinals.data())}, keys, 1, length);
  make_ordinals(ordinals, task.operand(kKeys).type, task.arguments[kDescending] != Value());

  const Bits bound = bound_on_least<Bits>(ordinals, wanted, ordinals.data() + length);
  int64_t count = 0;
  for (int64_t i = 0; i < length; ++i) {
    if (ordinals[i] <= bound) pairs[count++] = {ordinals[i], i};
  }
  const PlacedKey* sorted = pairs;
  if (count < kShortestRadixRow) {
    std::sort(pairs, pairs + count);
  } else {
    sorted = radix_sort<sizeof(Bits)>(pairs, pairs + length, count);
  }
  int64_t* positions =
      reinterpret_cast<int64_t*>(task.addresses[kPositions]) + task.offset_of(kPositions, kFirstRow, task.rank, row);
  const int64_t position_step = task.stride(kPositions, kAlong);
  for (int64_t i = 0; i < wanted; ++i) positions[i * position_step] = sorted[i].position;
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
      case 1: sort_row<uint8_t>(task_, routines_, row, pairs); break;
      case 2: sort_row<uint16_t>(task_, routines_, row, pairs); break;
      case 4: sort_row<uint32_t>(task_, routines_, row, pairs); break;
      default: sort_row<uint64_t>(task_, routines_, row, pairs); break;
    }
  }
}

}  // namespace foothill::cpu

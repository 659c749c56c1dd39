#include "backend/cpu/kinds/sort_split.h"

#include <limits>
#include <utility>

namespace foothill::cpu {
namespace {

// Below this, clearing and summing the counts of each byte would cost more than comparing.
constexpr int64_t kShortestRadixRow = 64;
constexpr int64_t kShortestStretch = 16384;
// A stretch is long enough to rule out most of its keys by itself.
constexpr int64_t kStretchPerKept = 16;

template <class Word>
struct PlacedKey {
  Word ordinal;
  Word position;

  bool operator<(const PlacedKey& other) const {
    return ordinal != other.ordinal ? ordinal < other.ordinal : position < other.position;
  }
};

bool has_short_pairs(const Task& task) {
  return size_of(task.operand(sort::kKeys).type) <= 4 && task.extent(sort::kAlong) <= UINT32_MAX;
}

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
template <size_t Bytes, class Pair>
const Pair* radix_sort(Pair* pairs, Pair* spare, int64_t length) {
  const auto digit = [](const Pair& pair, size_t byte) { return pair.ordinal >> (8 * byte) & 255; };
  std::array<std::array<int64_t, 256>, Bytes> counts{};
  for (const Pair& pair : std::span(pairs, length)) {
    for (size_t byte = 0; byte < Bytes; ++byte) ++counts[byte][digit(pair, byte)];
  }
  for (size_t byte = 0; byte < Bytes; ++byte) {
    std::array<int64_t, 256>& places = counts[byte];
    if (places[digit(pairs[0], byte)] == length) continue;
    int64_t before = 0;
    for (int64_t& place : places) before += std::exchange(place, before);
    for (const Pair& pair : std::span(pairs, length)) spare[places[digit(pair, byte)]++] = pair;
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

// The second array of pairs also holds the ordinals of the present stretch.
template <class Bits, class Word>
class RowSorter {
 public:
  using Pair = PlacedKey<Word>;

  RowSorter(const Task& task, const InstructionSet& set, int64_t stretch, int64_t room, std::byte* memory)
      : task_(task),
        set_(set),
        length_(task.extent(sort::kAlong)),
        stretch_(stretch),
        room_(room),
        pairs_(reinterpret_cast<Pair*>(memory)),
        spare_(pairs_ + room) {}

  void run(int64_t row) const {
    using namespace sort;
    auto* positions = reinterpret_cast<int64_t*>(start_of(kPositions, row));
    if (task_.operand(kSkipped).read) {
      *positions = select(start_of(kKeys, row), *reinterpret_cast<const int64_t*>(start_of(kSkipped, row)));
      return;
    }
    const int64_t wanted = task_.extent(task_.rank);
    const int64_t count = collect_least(start_of(kKeys, row), wanted);
    const Pair* sorted = pairs_;
    if (count < kShortestRadixRow) {
      std::sort(pairs_, pairs_ + count);
    } else {
      sorted = radix_sort<sizeof(Bits)>(pairs_, spare_, count);
    }
    const int64_t step = task_.stride(kPositions, task_.rank);
    for (int64_t i = 0; i < wanted; ++i) positions[i * step] = static_cast<int64_t>(sorted[i].position);
  }

 private:
  std::byte* start_of(sort::Slot slot, int64_t row) const {
    return task_.addresses[slot] +
           task_.offset_of(slot, sort::kFirstRow, task_.rank, row) * size_of(task_.operand(slot).type);
  }

  std::span<Bits> read_stretch(std::byte* keys, int64_t first) const {
    const int64_t stride = task_.stride(sort::kKeys, sort::kAlong);
    const int64_t count = std::min(stretch_, length_ - first);
    set_.copy_rows(sizeof(Bits), {reinterpret_cast<std::byte*>(spare_)},
                   {keys + first * stride * int64_t{sizeof(Bits)}, stride}, 1, count);
    const std::span ordinals(reinterpret_cast<Bits*>(spare_), count);
    make_ordinals(ordinals, task_.operand(sort::kKeys).type, task_.arguments[sort::kDescending] != Value());
    return ordinals;
  }

  // Makes pairs of the `wanted` least and of some more, in the order of their positions. Returns how many.
  int64_t collect_least(std::byte* keys, int64_t wanted) const {
    Bits bound = std::numeric_limits<Bits>::max();
    int64_t count = 0;
    for (int64_t first = 0; first < length_; first += stretch_) {
      if (count + std::min(stretch_, length_ - first) > room_) {
        std::copy_n(pairs_, count, spare_);
        std::nth_element(spare_, spare_ + wanted - 1, spare_ + count);
        const Pair last = spare_[wanted - 1];
        count = std::remove_if(pairs_, pairs_ + count, [&](const Pair& pair) { return last < pair; }) - pairs_;
        bound = std::min(bound, static_cast<Bits>(last.ordinal));
      }
      const std::span<Bits> ordinals = read_stretch(keys, first);
      bound = std::min(bound, bound_on_least<Bits>(ordinals, wanted, ordinals.data() + ordinals.size()));
      Pair* next = pairs_ + count;
      for (size_t i = 0; i < ordinals.size(); ++i) {
        if (ordinals[i] <= bound) *next++ = {ordinals[i], static_cast<Word>(first + i)};
      }
      count = next - pairs_;
    }
    return count;
  }

  // Settles the ordinal a byte at a time from the highest, until the keys that are left fit in memory or are all equal.
  int64_t select(std::byte* keys, int64_t skipped) const {
    uint64_t mask = 0;
    uint64_t settled = 0;
    int64_t left = length_;
    for (size_t byte = sizeof(Bits); left > room_ && byte-- > 0;) {
      std::array<int64_t, 256> counts{};
      for (int64_t first = 0; first < length_; first += stretch_) {
        for (const uint64_t ordinal : read_stretch(keys, first)) {
          if ((ordinal & mask) == settled) ++counts[ordinal >> (8 * byte) & 255];
        }
      }
      uint64_t digit = 0;
      for (; digit < 255 && skipped >= counts[digit]; ++digit) skipped -= counts[digit];
      left = counts[digit];
      mask |= uint64_t{255} << (8 * byte);
      settled |= digit << (8 * byte);
    }

    int64_t count = 0;
    for (int64_t first = 0; first < length_; first += stretch_) {
      for (int64_t position = first; const Bits ordinal : read_stretch(keys, first)) {
        const Pair pair{ordinal, static_cast<Word>(position++)};
        if ((ordinal & mask) != settled) continue;
        if (left > room_ && skipped-- == 0) return position - 1;
        if (count < room_) pairs_[count++] = pair;
      }
    }
    // Only keys that changed while they were being read can lead here.
    if (skipped >= count) return 0;
    std::nth_element(pairs_, pairs_ + skipped, pairs_ + count);
    return static_cast<int64_t>(pairs_[skipped].position);
  }

  const Task& task_;
  const InstructionSet& set_;
  int64_t length_;
  int64_t stretch_;
  int64_t room_;
  Pair* pairs_;
  Pair* spare_;
};

}  // namespace

SortSplit::SortSplit(const Task& task, Routines routines) : Split(task, routines) {
  const int64_t length = task.extent(sort::kAlong);
  const int64_t kept = task.extent(task.rank);
  stretch_ = std::min(length, std::max(kShortestStretch, kStretchPerKept * kept));
  room_ = std::min(length, stretch_ + 2 * kept);
  pieces_ = task.extent_of(sort::kFirstRow, task.rank);
  nanoseconds_ = 16 * static_cast<double>(task.count);
  set_aside(2 * room_ *
            (has_short_pairs(task) ? int64_t{sizeof(PlacedKey<uint32_t>)} : int64_t{sizeof(PlacedKey<uint64_t>)}));
}

void SortSplit::run(PieceRange pieces, ThreadState& state) const {
  const auto sort_rows = [&]<class Bits, class Word>(Bits /*ordinal*/, Word /*half_of_pair*/) {
    const RowSorter<Bits, Word> sorter(task_, routines_.set, stretch_, room_, state.memory);
    for (int64_t row = pieces.begin; row < pieces.end; ++row) sorter.run(row);
  };
  const auto sort_narrow_rows = [&](auto ordinal) {
    has_short_pairs(task_) ? sort_rows(ordinal, uint32_t{}) : sort_rows(ordinal, uint64_t{});
  };
  switch (size_of(task_.operand(sort::kKeys).type)) {
    case 1: return sort_narrow_rows(uint8_t{});
    case 2: return sort_narrow_rows(uint16_t{});
    case 4: return sort_narrow_rows(uint32_t{});
    default: return sort_rows(uint64_t{}, uint64_t{});
  }
}

}  // namespace foothill::cpu

#include "backend/cpu/kinds/sort_split.h"

#include <bit>
#include <cmath>

namespace foothill::cpu {
namespace {

struct PlacedKey {
  uint64_t ordinal;
  int64_t position;

  bool operator<(const PlacedKey& other) const {
    return ordinal != other.ordinal ? ordinal < other.ordinal : position < other.position;
  }
};

uint64_t ordinal_of(const Value& key, DType type) {
  constexpr uint64_t kSignBit = uint64_t{1} << 63;
  if (type == DType::kUInt64) return key.as<uint64_t>();
  if (is_integral(type)) return convert(key, type, DType::kInt64).as<uint64_t>() ^ kSignBit;
  const auto real = convert(key, type, DType::kDouble).as<double>();
  if (std::isnan(real)) return UINT64_MAX;
  const uint64_t magnitude = std::bit_cast<uint64_t>(real) & ~kSignBit;
  return real < 0 ? kSignBit - magnitude : kSignBit + magnitude;
}

}  // namespace

SortSplit::SortSplit(const Task& task, Routines routines) : Split(task, routines) {
  pieces_ = task.extent_of(sort::kFirstRow, task.rank);
  nanoseconds_ = 32 * static_cast<double>(task.count);
  set_aside(task.extent(sort::kAlong) * int64_t{sizeof(PlacedKey)});
}

void SortSplit::run(PieceRange pieces, ThreadState& state) const {
  using namespace sort;
  const DType type = task_.operand(kKeys).type;
  const int64_t length = task_.extent(kAlong);
  const uint64_t flip = task_.arguments[kDescending] != Value() ? UINT64_MAX : 0;
  auto* pairs = reinterpret_cast<PlacedKey*>(state.memory);
  for (int64_t row = pieces.begin; row < pieces.end; ++row) {
    const std::byte* keys = task_.addresses[kKeys] + task_.offset_of(kKeys, kFirstRow, task_.rank, row) * size_of(type);
    const int64_t key_step = task_.stride(kKeys, kAlong) * size_of(type);
    for (int64_t i = 0; i < length; ++i) pairs[i] = {ordinal_of(Value::at(keys + i * key_step, type), type) ^ flip, i};
    std::sort(pairs, pairs + length);
    int64_t* positions = reinterpret_cast<int64_t*>(task_.addresses[kPositions]) +
                         task_.offset_of(kPositions, kFirstRow, task_.rank, row);
    for (int64_t i = 0; i < length; ++i) positions[i * task_.stride(kPositions, kAlong)] = pairs[i].position;
  }
}

}  // namespace foothill::cpu

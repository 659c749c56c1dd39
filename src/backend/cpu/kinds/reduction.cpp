#include "backend/cpu/kinds/reduction.h"

#include <bit>
#include <cstring>

namespace foothill::cpu {
namespace {

// Folds lanes of `width` entries each into the first.
void fold_lanes(const Line& line, std::byte* lanes, int64_t used, int64_t width) {
  const int64_t lane_bytes = width * size_of(line.type);
  for (auto half = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(used)) / 2); half > 0;
       used = half, half /= 2)
    line.loop(lanes, lanes, lanes + half * lane_bytes, nullptr, (used - half) * width);
}

}  // namespace

void reduce_part(const Line& line, std::byte* result, const std::byte* terms, Range columns, int64_t length,
                 Carry& carry) {
  const int64_t size = size_of(line.type);
  std::byte* lanes = carry.lanes.data();
  for (int64_t done = 0; done < columns.size(); done += kReductionLanes) {
    const int64_t count = std::min(kReductionLanes, columns.size() - done);
    if ((columns.begin + done) % kReductionRun == 0) {
      std::memcpy(lanes, terms + done * size, count * size);
    } else {
      line.loop(lanes, lanes, terms + done * size, nullptr, count);
    }
  }
  if (columns.end < length && columns.end % kReductionRun != 0) return;
  fold_lanes(line, lanes, std::min(kReductionLanes, (columns.end - 1) % kReductionRun + 1), 1);
  const bool ends_row = columns.end == length;
  const bool is_first_group = columns.end <= kReductionGroup;
  std::byte* total = ends_row ? result : carry.total.bytes.data();
  Value& group = is_first_group ? carry.total : carry.group;
  const Value& before = (columns.end - 1) % kReductionGroup < kReductionRun ? line.identity : group;
  line.loop(is_first_group ? total : group.bytes.data(), &before, lanes, nullptr, 1);
  if (!is_first_group && (ends_row || columns.end % kReductionGroup == 0))
    line.loop(total, &carry.total, &group, nullptr, 1);
}

void reduce_short_rows(const Line& line, const InstructionSet& set, std::byte* results, std::byte* terms, int64_t rows,
                       int64_t length, std::byte* spare) {
  const int64_t size = size_of(line.type);
  set.copy_rows(size, {spare, 1, rows}, {terms, length, 1}, length, rows);
  fold_lanes(line, spare, length, rows);
  Value identity = line.identity;
  set.copy_rows(size, {results}, {identity.bytes.data(), 0}, 1, rows);
  line.loop(results, results, spare, nullptr, rows);
}

}  // namespace foothill::cpu

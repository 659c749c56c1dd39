#include "schedule/cells.h"

#include <algorithm>
#include <bit>

namespace foothill::schedule {
namespace {

// Numbers the distinct addresses with a hash table. Most come up many times, so far fewer are left to sort.
class Boundaries {
 public:
  uint32_t number(uintptr_t address) {
    if (2 * addresses_.size() >= slots_.size()) grow();
    const size_t at = slot_of(address);
    if (slots_[at] == 0) {
      addresses_.emplace_back(address, static_cast<uint32_t>(addresses_.size()));
      slots_[at] = static_cast<uint32_t>(addresses_.size());
    }
    return slots_[at] - 1;
  }

  // For each number, how many addresses are lower.
  std::vector<uint32_t> ranks() && {
    std::ranges::sort(addresses_, {}, &std::pair<uintptr_t, uint32_t>::first);
    std::vector<uint32_t> ranks(addresses_.size());
    for (uint32_t rank = 0; rank < ranks.size(); ++rank) ranks[addresses_[rank].second] = rank;
    return ranks;
  }

 private:
  size_t slot_of(uintptr_t address) const {
    size_t at = address * 0x9E3779B97F4A7C15 >> std::countl_zero(slots_.size() - 1);
    while (slots_[at] != 0 && addresses_[slots_[at] - 1].first != address) at = (at + 1) & (slots_.size() - 1);
    return at;
  }

  void grow() {
    slots_.assign(std::max<size_t>(64, 4 * slots_.size()), 0);
    for (const auto& [address, its_number] : addresses_) slots_[slot_of(address)] = its_number + 1;
  }

  std::vector<uint32_t> slots_;  // a number plus one, or 0
  std::vector<std::pair<uintptr_t, uint32_t>> addresses_;
};

}  // namespace

Cells cut_into_cells(std::span<const Task> batch) {
  size_t operands = 0;
  for (const Task& task : batch) operands += task.operand_count();
  Boundaries boundaries;
  Cells cells;
  cells.spans.reserve(operands);
  for (const Task& task : batch) {
    for (size_t i = 0; i < task.operand_count(); ++i) {
      // An operand without memory covers no cell. A plain Map's always has a range, since groups compare those.
      const ByteRange range = task.program->plain || task.operand(i).has_memory() ? task.range(i) : ByteRange{};
      cells.spans.push_back({boundaries.number(range.begin), boundaries.number(range.end)});
    }
  }
  const std::vector<uint32_t> ranks = std::move(boundaries).ranks();
  cells.count = ranks.size();
  for (Cells::Span& span : cells.spans) {
    span = {ranks[span.begin], ranks[span.end]};
    cells.covered += span.end - span.begin;
  }
  return cells;
}

}  // namespace foothill::schedule

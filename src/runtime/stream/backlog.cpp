#include "runtime/stream/backlog.h"

#include <algorithm>
#include <utility>

namespace foothill::runtime {

std::shared_ptr<const Mark> Backlog::mark_after(uint64_t position) const {
  const auto found = std::ranges::lower_bound(entries_, position, {}, &Entry::position);
  return found != entries_.end() ? found->mark : nullptr;
}

uint64_t Backlog::last_conflict(const Footprint& bytes, bool to_write) const {
  for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
    if (const uint64_t position = entry->batch ? entry->batch->last_conflict(bytes, to_write) : 0) return position;
  }
  return 0;
}

// It also allocates all that keep() and drop_oldest() need.
void Backlog::add(Entry entry) {
  spares_.reserve(kMostSpares);
  if (spares_.empty()) spares_.push_back(std::make_unique<Batch>(scratch_));
  entries_.push_back(std::move(entry));
}

void Backlog::keep(std::unique_ptr<Batch>& batch, uint64_t position) noexcept {
  Entry& last = entries_.back();
  last.position = position;
  // Then the mark is an earlier batch's, and this one had nothing to send.
  if (last.batch) return batch->clear();
  held_bytes_ += batch->held_bytes();
  last.batch = std::exchange(batch, std::move(spares_.back()));
  spares_.pop_back();
}

void Backlog::drop_oldest() noexcept {
  if (std::unique_ptr<Batch>& batch = entries_.front().batch) {
    held_bytes_ -= batch->held_bytes();
    batch->clear();
    if (spares_.size() < kMostSpares) spares_.push_back(std::move(batch));
  }
  entries_.pop_front();
}

}  // namespace foothill::runtime

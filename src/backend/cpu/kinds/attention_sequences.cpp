#include "backend/cpu/kinds/attention_sequences.h"

namespace foothill::cpu {
namespace {

template <class T>
T entry_of_sequence(const Task& task, attention::Slot slot, int64_t batch, int64_t sequence, attention::Dim dim,
                    int64_t index) {
  using namespace attention;
  const int64_t offset =
      batch * task.stride(slot, kBatch) + sequence * task.stride(slot, kSequence) + index * task.stride(slot, dim);
  return reinterpret_cast<const T*>(task.addresses[slot])[offset];
}

int64_t bound_of(const Task& task, int64_t batch, int64_t sequence, int64_t bound) {
  return entry_of_sequence<int64_t>(task, attention::kSequences, batch, sequence, attention::kBound, bound);
}

}  // namespace

AttentionSequence::AttentionSequence(const Task& task, int64_t batch, int64_t number)
    : task_(&task), batch_(batch), number_(number) {
  using namespace attention;
  const auto argument = [&](Argument which) { return task.arguments[which].as<int64_t>(); };
  bounds_ = {0, task.extent(kQueryRow), 0, task.extent(kKeyRow), argument(kLow), argument(kHigh), 0};
  for (int64_t bound = 0; bound < kBounds && has_bounds(); ++bound)
    bounds_[bound] = bound_of(task, batch, number, bound);
}

int64_t AttentionSequence::tiles_of(const Task& task, int64_t size) {
  using namespace attention;
  const int64_t queries = task.extent(kQueryRow);
  return task.operand(kSequences).read ? queries / size + task.extent(kSequence) : ceiling(queries, size);
}

std::pair<AttentionSequence, int64_t> AttentionSequence::at_tile(const Task& task, int64_t batch, int64_t tile,
                                                                 int64_t size) {
  using namespace attention;
  if (!task.operand(kSequences).read) return {{task, batch, 0}, tile * size};
  const auto first_tile = [&](int64_t sequence) {
    return sequence + bound_of(task, batch, sequence, kFirstQuery) / size;
  };
  int64_t low = 0;
  for (int64_t high = task.extent(kSequence) - 1; low < high;) {
    const int64_t middle = (low + high + 1) / 2;
    if (first_tile(middle) <= tile) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return {{task, batch, low}, (tile - first_tile(low)) * size};
}

double AttentionSequence::pairs_of(const Task& task) {
  using namespace attention;
  if (!task.operand(kSequences).read)
    return static_cast<double>(task.extent_of(kKeyRow, kMember) * task.extent(kBatch));
  double pairs = 0;
  for (int64_t batch = 0; batch < task.extent(kBatch); ++batch) {
    for (int64_t s = 0; s < task.extent(kSequence); ++s)
      pairs += static_cast<double>(bound_of(task, batch, s, kQueryCount) * bound_of(task, batch, s, kKeyCount));
  }
  return pairs;
}

int64_t AttentionSequence::page_in(int64_t column) const {
  return entry_of_sequence<int32_t>(*task_, attention::kPageTable, batch_, number_, attention::kTableColumn, column);
}

void AttentionSequence::check_pages(ThreadState& state) const {
  using namespace attention;
  if (!is_paged() || bounds_[kKeyCount] == 0) return;
  const int64_t size = task_->extent(kPageRow);
  for (int64_t column = bounds_[kFirstKey] / size; column * size < bounds_[kFirstKey] + bounds_[kKeyCount]; ++column) {
    if (exists(page_in(column))) continue;
    return keep_least(state.fault, {task_, batch_ * task_->extent(kSequence) + number_, 0, column, page_in(column),
                                    task_->extent(kPage)});
  }
}

Range AttentionSequence::turn_to_page(Range keys) {
  using namespace attention;
  if (!is_paged()) return keys;
  const int64_t size = task_->extent(kPageRow);
  const int64_t column = (bounds_[kFirstKey] + keys.begin) / size;
  page_ = page_in(column);
  page_start_ = column * size;
  return {keys.begin, std::min(keys.end, page_start_ + size - bounds_[kFirstKey])};
}

int64_t AttentionSequence::start(attention::Slot slot) const {
  using namespace attention;
  const auto along = [&](Dim dim, int64_t index) { return index * task_->stride(slot, dim); };
  const int64_t offset =
      along(kBatch, batch_) + along(kQueryRow, bounds_[kFirstQuery]) + along(kKeyRow, bounds_[kFirstKey]);
  return is_paged() ? offset + along(kPage, page_) + along(kPageRow, bounds_[kFirstKey] - page_start_) : offset;
}

int64_t AttentionSequence::step(attention::Slot slot, size_t dim) const {
  using namespace attention;
  const int64_t stride = task_->stride(slot, dim);
  if (has_bounds() && dim == kQueryRow) return stride + task_->stride(slot, kOwnQuery);
  if (has_bounds() && dim == kKeyRow) return stride + task_->stride(slot, kOwnKey) + task_->stride(slot, kPageRow);
  return stride;
}

}  // namespace foothill::cpu

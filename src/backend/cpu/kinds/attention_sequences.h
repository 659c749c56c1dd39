// Where the queries and keys of one sequence of an Attention lie. Both count from the sequence's first.
#pragma once

#include <array>
#include <utility>

#include "backend/cpu/kinds/split.h"

namespace foothill::cpu {

class AttentionSequence {
 public:
  AttentionSequence(const Task& task, int64_t batch, int64_t number);

  // The tiles of sequence s, of `size` queries, have the numbers from s + its first query / size on. So the shapes
  // alone bound their count, and a search finds a tile's sequence. Some numbers are left over.
  static int64_t tiles_of(const Task& task, int64_t size);
  // The sequence and the tile's first query, which lies outside it for a number that is left over.
  static std::pair<AttentionSequence, int64_t> at_tile(const Task& task, int64_t batch, int64_t tile, int64_t size);
  // Of a query and a key, in all sequences.
  static double pairs_of(const Task& task);

  int64_t queries() const { return bounds_[attention::kQueryCount]; }
  // The keys in a query's band. It may end before it begins.
  Range seen_by(int64_t query) const {
    using namespace attention;
    return {std::max<int64_t>(query + bounds_[kOwnLow], 0),
            std::min(std::max(query + bounds_[kOwnHigh] + 1, bounds_[kPrefix]), bounds_[kKeyCount])};
  }

  void check_pages(ThreadState& state) const;
  // Goes to the page of the first of these keys, and returns those that lie in it.
  Range turn_to_page(Range keys);
  bool has_page() const { return !is_paged() || exists(page_); }

  // An operand's offset at query 0 and key 0, if the present page reached back that far.
  int64_t start(attention::Slot slot) const;
  // Its stride, where kQueryRow and kKeyRow stand for every way to move from one query or key to the next.
  int64_t step(attention::Slot slot, size_t dim) const;

 private:
  bool has_bounds() const { return task_->operand(attention::kSequences).read; }
  bool is_paged() const { return task_->operand(attention::kPageTable).read; }
  bool exists(int64_t page) const { return page >= 0 && page < task_->extent(attention::kPage); }
  int64_t page_in(int64_t column) const;

  const Task* task_;
  int64_t batch_;
  int64_t number_;
  std::array<int64_t, attention::kBounds> bounds_{};
  int64_t page_ = 0;
  int64_t page_start_ = 0;  // the key row of its first row
};

}  // namespace foothill::cpu

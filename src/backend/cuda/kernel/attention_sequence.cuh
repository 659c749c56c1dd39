// Where the queries and keys of one sequence of an Attention lie. Both count from the sequence's first.
//
// The tiles of sequence s have the numbers from s + its first query / the tile's size on. So the shapes alone bound
// their count, and a search finds a tile's sequence. Some numbers are left over.
#pragma once

#include "backend/cuda/kernel/code.cuh"
#include "ir/kinds.h"

namespace foothill::cuda::heads {

using namespace attention;

template <class Formula, bool HasBounds, bool HasPages>
class Sequence {
 public:
  using Index = typename Formula::Index;

  __forceinline__ Sequence(const Job<Formula>& job, Index batch, Index tile, Index size) : job_(job), batch_(batch) {
    if constexpr (HasBounds) {
      const auto first_tile = [&](Index number) {
        return number + static_cast<Index>(bound(number, kFirstQuery)) / size;
      };
      for (Index high = job.extent(kSequence) - 1; number_ < high;) {
        const Index middle = (number_ + high + 1) / 2;
        if (first_tile(middle) <= tile) {
          number_ = middle;
        } else {
          high = middle - 1;
        }
      }
      first_query_ = static_cast<Index>(bound(number_, kFirstQuery));
      queries_ = static_cast<Index>(bound(number_, kQueryCount));
      first_key_ = static_cast<Index>(bound(number_, kFirstKey));
      keys_ = static_cast<Index>(bound(number_, kKeyCount));
      low_ = bound(number_, kOwnLow);
      high_ = bound(number_, kOwnHigh);
      prefix_ = bound(number_, kPrefix);
      is_first_tile_ = tile == first_tile(number_);
      first_of_tile_ = tile < first_tile(number_) ? queries_ : (tile - first_tile(number_)) * size;
    } else {
      queries_ = job.extent(kQueryRow);
      keys_ = job.extent(kKeyRow);
      low_ = job.template argument<Int64>(kLow);
      high_ = job.template argument<Int64>(kHigh);
      first_of_tile_ = tile * size;
    }
  }

  Index queries() const { return queries_; }
  // Past the queries, for a number that is left over.
  Index first_of_tile() const { return first_of_tile_; }
  Index first_seen_by(Index query) const { return within_keys(query + low_); }
  Index end_seen_by(Index query) const { return within_keys(most<Int64>(query + high_ + 1, prefix_)); }

  __forceinline__ Index offset(int slot, Index query, Index key) const {
    Index sum = (first_query_ + query) * job_.stride(slot, kQueryRow) + (first_key_ + key) * job_.stride(slot, kKeyRow);
    if constexpr (HasBounds) sum += query * job_.stride(slot, kOwnQuery) + key * job_.stride(slot, kOwnKey);
    if constexpr (HasPages)
      sum += page_ * job_.stride(slot, kPage) + (first_key_ + key - page_start_) * job_.stride(slot, kPageRow);
    return sum;
  }

  // The block of the sequence's first tile does it.
  __forceinline__ void check_pages(const Word* table) const {
    if constexpr (HasPages) {
      if (!is_first_tile_ || keys_ == 0) return;
      const Index size = job_.extent(kPageRow);
      for (Index column = first_key_ / size + threadIdx.x; column <= (first_key_ + keys_ - 1) / size;
           column += kBlockThreads) {
        if (exists(page_in(column))) continue;
        const Word place =
            (static_cast<Word>(batch_) * job_.extent(kSequence) + number_) * job_.extent(kTableColumn) + column;
        return report_fault(table, job_.record[Formula::layout().name()],
                            job_.record[Formula::layout().first_key()] + place, page_in(column), job_.extent(kPage));
      }
    }
  }

  // Cuts the keys into runs of at most one for each thread of a warp, and calls visit(first, count) for every
  // `apart`-th after `skipped`. offset() then holds for that run.
  template <class Visit>
  __forceinline__ void for_each_run(Index begin, Index end, unsigned skipped, unsigned apart, Visit visit) {
    if constexpr (HasPages) {
      if (begin >= end) return;
      const Index size = job_.extent(kPageRow);
      const Index runs_in_page = (size - 1) / kWarpThreads + 1;
      const auto run_of = [&](Index row) { return row / size * runs_in_page + row % size / kWarpThreads; };
#pragma unroll 1
      for (Index run = run_of(first_key_ + begin) + skipped; run <= run_of(first_key_ + end - 1); run += apart) {
        const int page = page_in(run / runs_in_page);
        if (!exists(page)) continue;
        page_ = page;
        page_start_ = run / runs_in_page * size;
        const Index row = page_start_ + run % runs_in_page * kWarpThreads;
        const Index first = most<Index>(row, first_key_ + begin);
        const Index last = least<Index>(least<Index>(row + kWarpThreads, page_start_ + size), first_key_ + end);
        visit(first - first_key_, static_cast<unsigned>(last - first));
      }
    } else {
#pragma unroll 1
      for (Index first = begin + skipped * kWarpThreads; first < end; first += apart * kWarpThreads)
        visit(first, static_cast<unsigned>(least<Index>(end - first, kWarpThreads)));
    }
  }

 private:
  template <class T>
  __forceinline__ T entry(int slot, Index number, int dim, Index along) const {
    return job_.template address<T>(slot)[batch_ * job_.stride(slot, kBatch) + number * job_.stride(slot, kSequence) +
                                          along * job_.stride(slot, dim)];
  }
  Int64 bound(Index number, Bound which) const { return entry<Int64>(kSequences, number, kBound, which); }
  int page_in(Index column) const { return entry<int>(kPageTable, number_, kTableColumn, column); }
  bool exists(int page) const { return page >= 0 && static_cast<Index>(page) < job_.extent(kPage); }
  Index within_keys(Int64 key) const { return static_cast<Index>(least<Int64>(most<Int64>(key, 0), keys_)); }

  Job<Formula> job_;
  Index batch_;
  Index number_ = 0;
  Index first_query_ = 0;
  Index queries_;
  Index first_key_ = 0;
  Index keys_;
  Int64 low_;
  Int64 high_;
  Int64 prefix_ = 0;
  Index first_of_tile_;
  bool is_first_tile_ = false;
  Index page_ = 0;
  Index page_start_ = 0;  // the key row of its first row
};

}  // namespace foothill::cuda::heads

// The walk of code along rows. A team of threads takes a row, and holds the lanes of the order that ir/program.h sets:
// member m has lanes m, m + Team and so on. Short rows have fewer `Lanes`, since the others would hold the identity.
// The members of a team are neighbours, unless the rows lie `Across` memory and it is the teams that are.
//
// The code goes in stages, each a sweep of the row that ends in reductions. A row of several runs is `Split` among
// blocks, and then each stage takes two passes: one for the runs, and one with a warp for each row that combines them.
// The two passes after the last stage store the elements, and the values of whole rows.
#pragma once

#include "backend/cuda/kernel/code.cuh"
#include "backend/cuda/kernel/warp.cuh"

namespace foothill::cuda {

template <class Formula, int Run, int Team, int Lanes, bool Across, bool Split>
class Rows : public Code<Formula> {
 public:
  using Index = typename Formula::Index;
  using Place = typename Code<Formula>::Place;

  __forceinline__ explicit Rows(const Word* table) : Code<Formula>(table), end_(this->row_length()) {
    Index block = this->job.block();
    if (Split && pass() % 2 == 1) {
      member_ = place_in_warp();
      row_ = block * kBlockWarps + warp_in_block();
    } else {
      if constexpr (Split) {
        begin_ = block % runs() * Run;
        end_ = least(begin_ + Run, end_);
        block /= runs();
      }
      member_ = Across ? threadIdx.x / kTeams : threadIdx.x % Team;
      row_ = block * kTeams + (Across ? threadIdx.x % kTeams : threadIdx.x / Team);
    }
    this->go_to_row(row_);
    row_ = least(row_, this->row_count() - 1);
  }

  // `totals` comes with the identities. Returns false if this pass has done its part, and the totals are not known yet.
  template <class Totals, class Term, class Combine>
  __forceinline__ bool reduce(Totals& totals, Term term, Combine combine) {
    const unsigned stage = stages_++;
    if constexpr (Split) {
      const Word first = (Word{stage} * this->row_count() + row_) * (runs() + 1);
      Totals* partials = in_global_memory<Totals>(this->table_[kScratchWord] + first * Formula::kTotalsBytes);
      if (pass() > 2 * stage + 1) {
        totals = partials[runs()];
        return true;
      }
      const bool of_run = pass() == 2 * stage;
      of_run ? reduce_run(totals, begin_, term, combine) : combine_in_groups(totals, partials, runs(), combine);
      if (leads()) partials[of_run ? begin_ / Run : runs()] = totals;
      return false;
    } else {
      const Totals identity = totals;
      Totals group = identity;
#pragma unroll 1
      for (Index first = 0; first < end_; first += Run) {
        Totals run = identity;
        reduce_run(run, first, term, combine);
        combine(group, run);
        if (first % kGroup == 0) group = run;
        if (first + Run < end_ && (first + Run) % kGroup != 0) continue;
        combine(totals, group);
        if (first < kGroup) totals = group;
      }
      return true;
    }
  }

  // Needs a team of neighbours within one warp. `carry` is the scan of the columns that earlier calls were given.
  template <class T, class Combine>
  __forceinline__ T scan(T& carry, T value, const Place& at, Combine combine) const {
    const T* terms = &value;
    if constexpr (Team > 1) terms = share_in_warp(value) + (place_in_warp() - member_);
#pragma unroll 8
    for (unsigned m = 0; m < Team; ++m) {
      combine(carry, terms[m]);
      if (m == 0 && at.column < Team) carry = terms[m];
      if (m == member_) value = carry;
    }
    return value;
  }

  template <class Compute, class Store>
  __forceinline__ void each(Compute compute, Store store) const {
    if (Split && pass() % 2 == 1) return;
    sweep(begin_, end_, compute, [&](auto& at, auto& results, int) { store(at, results); });
  }

  // Whether this thread stores the values of the whole row. By then nobody needs what they replace.
  __forceinline__ bool ends_row() const {
    __syncthreads();
    return leads() && (!Split || pass() % 2 == 1);
  }

 private:
  static constexpr int kGroup = kRunsInGroup * Run;
  static constexpr int kTeams = kBlockThreads / Team;
  static constexpr int kHeld = Lanes / Team;
  static constexpr int kBatch = Team > kWarpThreads ? kReductionBatch : kHeld;

  unsigned pass() const { return static_cast<unsigned>(this->table_[kPassWord]); }
  Index runs() const { return (this->row_length() + (Run - 1)) / Run; }
  bool leads() const { return member_ == 0 && !this->start.repeats; }

  template <class Compute, class Use>
  __forceinline__ void sweep(Index begin, Index end, Compute compute, Use use) const {
#pragma unroll 1
    for (Index first = begin; first < end; first += kBatch * Team)
      this->template run_batch<kBatch, Team>(first + member_, end, compute, use);
  }

  // Into the first.
  template <int N, class Totals, class Combine>
  static __forceinline__ void fold(Totals* lanes, Combine combine) {
    if constexpr (N > 1) {
#pragma unroll
      for (int i = 0; i < N / 2; ++i) combine(lanes[i], lanes[i + N / 2]);
      fold<N / 2>(lanes, combine);
    }
  }

  // `totals` comes with the identities.
  template <class Totals, class Term, class Combine>
  __forceinline__ void reduce_run(Totals& totals, Index begin, Term term, Combine combine) const {
    Totals lanes[kHeld];
#pragma unroll
    for (Totals& lane : lanes) lane = totals;
    sweep(begin, least(begin + Run, end_), term,
          [&](auto&, const Totals& terms, int i) { combine(lanes[i % kHeld], terms); });
    fold<kHeld>(lanes, combine);
    if constexpr (!Across && Team <= kWarpThreads) {
      totals = lanes[0];
      fold_in_warp<Team>(totals, combine);
    } else {
      // Each thread folds the members that are in other warps.
      constexpr int kApart = Across ? kTeams : kWarpThreads;
      constexpr int kFetched = Across ? Team : Team / kWarpThreads;
      __shared__ Totals shared[kBlockThreads];
      shared[threadIdx.x] = lanes[0];
      __syncthreads();
      const unsigned first = Across ? threadIdx.x % kTeams : threadIdx.x - member_ + place_in_warp();
      Totals members[kFetched];
#pragma unroll
      for (int i = 0; i < kFetched; ++i) members[i] = shared[first + i * kApart];
      __syncthreads();
      fold<kFetched>(members, combine);
      totals = members[0];
      fold_in_warp<Team / kFetched>(totals, combine);
    }
  }

  Index begin_ = 0;
  Index end_;
  Index row_;
  unsigned member_;
  unsigned stages_ = 0;
};

}  // namespace foothill::cuda

// What the walks of code with positions, indices or rows share. The kernel's own text has the instructions, and gives
// them to the walk as functions of a Place. The formula adds kRowRank, the dimensions along which a row runs.
#pragma once

#include "backend/cuda/kernel/job.cuh"

namespace foothill::cuda {

inline constexpr Int64 kNoOffset = -1;
inline constexpr Word kNoFault = ~Word{0};

// Keeps the fault with the lowest key, of the first wave that has any. So a report is the same on every run.
__noinline__ inline void report_fault(const Word* table, Word name, Word key, Int64 index, Int64 extent) {
  FaultRecord* record = in_global_memory<FaultRecord>(table[kFaultWord]);
  volatile FaultRecord* shared = record;
  const Word wave = shared->wave != 0 ? shared->wave : atomicCAS(&record->wave, Word{0}, table[kWaveWord]);
  if ((wave != 0 && wave != table[kWaveWord]) || shared->inverted_key >= ~key) return;
  atomicMax(&record->inverted_key, ~key);
  while (shared->inverted_key == ~key) {
    if (atomicCAS(&record->lock, Word{0}, Word{1}) != 0) continue;
    __threadfence();
    if (shared->inverted_key == ~key) shared->name = name, shared->index = index, shared->extent = extent;
    __threadfence();
    shared->lock = 0;
    return;
  }
}

template <class Formula>
class Code {
 public:
  using Index = typename Formula::Index;
  // Threads beyond the task repeat one of its elements, so that no load needs a branch.
  struct Place : Job<Formula>::Position {
    Index column;
    bool repeats;
  };

  const Job<Formula> job;
  Place start{};  // of this thread's row

  __forceinline__ explicit Code(const Word* table) : job(Job<Formula>::of_this_block(table)), table_(table) {}
  __forceinline__ ~Code() {
    if (fault_ != kNoFault) report_fault(table_, job.record[layout().name()], fault_, bad_index_, bad_extent_);
  }

  template <class T>
  __forceinline__ T& memory(int operand, const Place& at, Int64 further = 0) const {
    return (job.template address<T>(operand) + job.offset(operand, at))[further];
  }

  template <class T>
  __forceinline__ T gather(int operand, const Place& at, Int64 further) const {
    T value = memory<T>(operand, at, further == kNoOffset ? 0 : further);
    if (further == kNoOffset) value = T{};
    return value;
  }

  __forceinline__ Int64 move(int operand, int indexed_dim, Int64 offset, Int64 index, int instruction,
                             const Place& at) {
    const int dim = Formula::kRank + indexed_dim;
    const Word extent = job.record[layout().extent(dim)];
    if (static_cast<Word>(index) < extent)
      return offset == kNoOffset ? offset : offset + index * job.record[layout().stride(operand, dim)];
    Word key = job.record[layout().first_key()] + instruction * job.record[layout().instruction_key()];
#pragma unroll
    for (int d = 0; d < Formula::kRank; ++d) key += at.along[d] * job.record[layout().key_stride(d)];
    if (!at.repeats && key < fault_) fault_ = key, bad_index_ = index, bad_extent_ = extent;
    return kNoOffset;
  }

 protected:
  static constexpr Record layout() { return Formula::layout(); }

  __forceinline__ Index row_length() const { return job.template extent_of<0, Formula::kRowRank>(); }
  __forceinline__ Index row_count() const { return job.template extent_of<Formula::kRowRank, Formula::kRank>(); }
  __forceinline__ void go_to_row(Index row) {
    start.repeats = row >= row_count();
    job.template locate<Formula::kRowRank, Formula::kRank>(least(row, row_count() - 1), start);
  }

  __forceinline__ Place place(Index column, Index end) const {
    Place at = start;
    at.column = column;
    at.repeats = start.repeats || column >= end;
    job.template locate<0, Formula::kRowRank>(least(column, end - 1), at);
    return at;
  }

  // N columns that are `Apart`. All their loads come before any store, so that they are in flight together.
  template <int N, int Apart, class Compute, class Store>
  __forceinline__ void run_batch(Index first, Index end, Compute compute, Store store) const {
    decltype(compute(start)) results[N];
#pragma unroll
    for (int i = 0; i < N; ++i) results[i] = compute(place(first + i * Apart, end));
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const Place at = place(first + i * Apart, end);
      if (!at.repeats) store(at, results[i], i);
    }
  }

  const Word* table_;

 private:
  Word fault_ = kNoFault;
  Int64 bad_index_ = 0;
  Int64 bad_extent_ = 0;
};

// The walk of a Map, whose elements are all one row.
template <class Formula>
struct Elements : Code<Formula> {
  using Code<Formula>::Code;

  template <class Compute, class Store>
  __forceinline__ void each(Compute compute, Store store) const {
    const typename Formula::Index block = this->job.block();
    this->template run_batch<kStridedUnroll, kBlockThreads>(block * (kStridedUnroll * kBlockThreads) + threadIdx.x,
                                                            this->job.count(), compute,
                                                            [&](auto& at, auto& results, int) { store(at, results); });
  }
};

}  // namespace foothill::cuda

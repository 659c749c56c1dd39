// Reductions, in the order that ir/program.h sets: a block is a run, and a thread is a lane. The formula adds the
// type `Total`, its `identity()`, `combine(a, b)` and the operand `kResult`.
#pragma once

#include "backend/cuda/kernel/strided.cuh"
#include "backend/cuda/kernel/warp.cuh"

namespace foothill::cuda {

template <class Formula, int Run, int Lanes>
__forceinline__ void walk_runs(const Word* table) {
  using Total = typename Formula::Total;
  using Index = typename Formula::Index;
  const auto job = Job<Formula>::of_this_block(table);
  const auto uniform = job.uniform();
  const Index start = static_cast<Index>(job.block()) * Run;

  Total lane = Formula::identity();
#pragma unroll 1
  for (Index first = start; first < start + Run && first < job.count(); first += kReductionBatch * Lanes) {
    const Batch<Formula, kReductionBatch, Lanes> batch{job, first + threadIdx.x};
    auto registers = batch.load();
#pragma unroll
    for (int i = 0; i < kReductionBatch; ++i) {
      const Total term = Formula::compute(uniform, registers, i);
      if (batch.has(i)) lane = Formula::combine(lane, term);
    }
    batch.store(registers);
  }

  __shared__ Total lanes[Lanes];
  lanes[threadIdx.x] = lane;
  for (unsigned half = Lanes / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) lanes[threadIdx.x] = Formula::combine(lanes[threadIdx.x], lanes[threadIdx.x + half]);
  }
  if (threadIdx.x != 0) return;
  if (job.count() <= Run) {
    *job.template address<Total>(Formula::kResult) = lanes[0];
  } else {
    in_global_memory<Total>(table[kScratchWord])[blockIdx.x] = lanes[0];
  }
}

// The second pass, with a block for each task.
template <class Formula>
__forceinline__ void combine_runs(const Word* table) {
  using Total = typename Formula::Total;
  const auto job = Job<Formula>::numbered(table, blockIdx.x);
  const unsigned runs = job.end_block() - job.first_block;
  if (runs == 1 || warp_in_block() != 0) return;
  const Total* partials = in_global_memory<Total>(table[kScratchWord]) + job.first_block;
  Total total;
  combine_in_groups(total, partials, runs, [](Total& a, const Total& b) { a = Formula::combine(a, b); });
  if (threadIdx.x == 0) *job.template address<Total>(Formula::kResult) = total;
}

template <class Formula, int Run, int Lanes>
__forceinline__ void walk_total(const Word* table) {
  table[kPassWord] == 0 ? walk_runs<Formula, Run, Lanes>(table) : combine_runs<Formula>(table);
}

}  // namespace foothill::cuda

// The walk over any layout. Neighbouring threads take neighbouring elements of the innermost dimension.
#pragma once

#include "backend/cuda/kernel/job.cuh"

namespace foothill::cuda {

// The N elements of one thread, `Apart` from each other in the task's order.
template <class Formula, int N, int Apart>
struct Batch {
  using Index = typename Formula::Index;
  using Registers = typename Formula::template Registers<N>;

  const Job<Formula>& job;
  Index first;

  bool has(int i) const { return first + i * Apart < job.count(); }

  __forceinline__ Registers load() const {
    Registers registers{};
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if (!has(i)) continue;
      const auto at = job.position(first + i * Apart);
      Formula::inputs(registers, [&](int operand, auto* pack) { pack[i] = job.element_at(pack, operand, at); });
    }
    return registers;
  }

  __forceinline__ void store(Registers& registers) const {
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if (!has(i)) continue;
      const auto at = job.position(first + i * Apart);
      Formula::outputs(registers, [&](int operand, auto* pack) { job.element_at(pack, operand, at) = pack[i]; });
    }
  }
};

template <class Formula>
__forceinline__ void walk_strided(const Word* table) {
  using Index = typename Formula::Index;
  const auto job = Job<Formula>::of_this_block(table);
  const Index first = static_cast<Index>(job.block()) * (kStridedUnroll * kBlockThreads) + threadIdx.x;
  const Batch<Formula, kStridedUnroll, kBlockThreads> batch{job, first};
  auto registers = batch.load();
  compute_all<Formula, kStridedUnroll>(job.uniform(), registers);
  batch.store(registers);
}

}  // namespace foothill::cuda

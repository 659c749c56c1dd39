// The walk over slices and broadcasts whose innermost dimension is whole vectors. Along it an operand is dense, or
// repeats one element. A step of the walk is `Width` elements, and a thread takes `Groups` steps.
#pragma once

#include "backend/cuda/kernel/dense.cuh"

namespace foothill::cuda {

template <class Formula, int Width, int Groups>
__forceinline__ void walk_lines(const Word* table) {
  using Index = typename Formula::Index;
  const auto job = Job<Formula>::of_this_block(table);
  const Index steps = job.count() / Width;
  const Index first = static_cast<Index>(job.block()) * (Groups * kBlockThreads) + threadIdx.x;
  const auto each_group = [&](auto move) {
#pragma unroll
    for (int group = 0; group < Groups; ++group) {
      if (first + group * kBlockThreads >= steps) continue;
      auto at = job.position(first + group * kBlockThreads);
      at.along[0] *= Width;
      move(group * Width, at);
    }
  };

  typename Formula::template Registers<Width * Groups> registers{};
  each_group([&](int i, const auto& at) {
    Formula::inputs(registers, [&](int operand, auto* pack) {
      const auto& memory = job.element_at(pack, operand, at);
      if (job.stride(operand, 0) != 0) return load_vectors<Width>(pack + i, &memory);
#pragma unroll
      for (int k = 0; k < Width; ++k) pack[i + k] = memory;
    });
  });
  compute_all<Formula, Width * Groups>(job.uniform(), registers);
  each_group([&](int i, const auto& at) {
    Formula::outputs(registers, [&](int operand, auto* pack) {
      store_vectors<Width>(&job.element_at(pack, operand, at), pack + i);
    });
  });
}

}  // namespace foothill::cuda

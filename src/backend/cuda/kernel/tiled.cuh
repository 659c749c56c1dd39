// The walk over operands that disagree on which dimension is contiguous. A block takes a square of dimensions 0 and 1.
// The record's detail has a bit for each turned operand: threads meet those along dimension 1, so that their accesses
// coalesce too, and swap the elements through shared memory.
#pragma once

#include "backend/cuda/kernel/job.cuh"

namespace foothill::cuda {

// One more than the side, so that a column touches every bank.
inline constexpr int kTilePitch = kTileSide + 1;

inline unsigned tile_column() { return threadIdx.x % kTileSide; }
inline unsigned tile_row(int i) { return threadIdx.x / kTileSide + i * (kTileSide / kStridedUnroll); }

template <class T>
__forceinline__ void transpose(T* pack, void* shared) {
  T* tile = static_cast<T*>(shared);
#pragma unroll
  for (int i = 0; i < kStridedUnroll; ++i) tile[tile_row(i) * kTilePitch + tile_column()] = pack[i];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kStridedUnroll; ++i) pack[i] = tile[tile_column() * kTilePitch + tile_row(i)];
  __syncthreads();
}

template <class Formula, int WidestBytes>
__forceinline__ void walk_tiled(const Word* table) {
  __shared__ Word shared[kTileSide * kTilePitch * WidestBytes / sizeof(Word)];
  const auto job = Job<Formula>::of_this_block(table);
  const auto tile = job.position(job.block());
  const auto turned = [&](int operand) { return (job.detail() >> operand & 1) != 0; };
  const auto each_element = [&](int operand, auto* pack, auto move) {
#pragma unroll
    for (int i = 0; i < kStridedUnroll; ++i) {
      auto at = tile;
      at.along[0] = tile.along[0] * kTileSide + (turned(operand) ? tile_row(i) : tile_column());
      at.along[1] = tile.along[1] * kTileSide + (turned(operand) ? tile_column() : tile_row(i));
      if (at.along[0] < job.extent(0) && at.along[1] < job.extent(1)) move(pack[i], job.element_at(pack, operand, at));
    }
  };
  const auto turn = [&](int operand, auto* pack) {
    if (turned(operand)) transpose(pack, shared);
  };

  typename Formula::template Registers<kStridedUnroll> registers{};
  Formula::inputs(registers, [&](int operand, auto* pack) {
    each_element(operand, pack, [](auto& value, auto& memory) { value = memory; });
  });
  Formula::inputs(registers, turn);
  compute_all<Formula, kStridedUnroll>(job.uniform(), registers);
  Formula::outputs(registers, turn);
  Formula::outputs(registers, [&](int operand, auto* pack) {
    each_element(operand, pack, [](auto& value, auto& memory) { memory = value; });
  });
}

}  // namespace foothill::cuda

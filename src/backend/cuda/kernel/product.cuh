// Matrix products that cuBLASLt does not take. A step of the walk is a block's share of the columns and rows.
#pragma once

#include "backend/cuda/kernel/reals.cuh"
#include "backend/cuda/kernel/warp.cuh"
#include "ir/kinds.h"

namespace foothill::cuda::products {

using namespace contract;

// One matrix product of the batch.
template <class Formula, class Left, class Right, class Result, class Scale, class ZeroPoint>
class Product {
 public:
  using Index = typename Formula::Index;

  __forceinline__ explicit Product(const Word* table)
      : job_(Job<Formula>::of_this_block(table)), batch_(job_.position(job_.block())) {
    column_step_ = batch_.along[kColumn];
    row_step_ = batch_.along[kRow];
    batch_.along[kColumn] = batch_.along[kRow] = 0;
  }

  // For a few rows, where reading the weights is all that counts. A warp goes along one column's depth.
  template <int Width>
  __forceinline__ void multiply_columns() const {
    const Index column = column_step_ * kBlockWarps + warp_in_block();
    const Index first_row = row_step_ * kFewRows;
    if (column >= job_.extent(kColumn)) return;
    const Index rows = job_.extent(kRow) - first_row;
    float sums[kFewRows] = {};
#pragma unroll 2
    for (Index depth = place_in_warp() * Width; depth < job_.extent(kDepth); depth += kWarpThreads * Width) {
      float weights[Width];
      load_weights<Width>(weights, depth, group_of(depth), column);
#pragma unroll
      for (unsigned r = 0; r < kFewRows; ++r) {
        if (r >= rows) break;
        float left[Width];
        load_reals<Width>(left, job_.template address<Left>(kLeft), offset(kLeft, kDepth, depth, kRow, first_row + r));
#pragma unroll
        for (int i = 0; i < Width; ++i) sums[r] = fmaf(left[i], weights[i], sums[r]);
      }
    }
#pragma unroll
    for (unsigned r = 0; r < kFewRows; ++r) {
      if (r >= rows) break;
      fold_in_warp<kWarpThreads>(sums[r], add_reals);
      if (place_in_warp() == 0) put(first_row + r, column, sums[r]);
    }
  }

  // A block takes a square of the result, and a thread 4 x 4 of that. Slabs of the depth go through shared memory.
  __forceinline__ void multiply_tiles() const {
    __shared__ Slab left;
    __shared__ Slab right;
    const Index first_row = row_step_ * kProductTile;
    const Index first_column = column_step_ * kProductTile;
    const unsigned own_row = threadIdx.x / kThreadsAcross * kShare;
    const unsigned own_column = threadIdx.x % kThreadsAcross * kShare;
    float sums[kShare][kShare] = {};
#pragma unroll 1
    for (Index first_depth = 0; first_depth < job_.extent(kDepth); first_depth += kSlabDepth) {
      fill(left, kLeft, kRow, first_depth, first_row, [&](Index depth, Index row) {
        return real_at(job_.template address<Left>(kLeft), offset(kLeft, kDepth, depth, kRow, row));
      });
      const Index group = group_of(first_depth);
      fill(right, kRight, kColumn, first_depth, first_column, [&](Index depth, Index column) {
        float weight;
        load_weights<1>(&weight, depth, group, column);
        return weight;
      });
      __syncthreads();
#pragma unroll
      for (int depth = 0; depth < kSlabDepth; ++depth) {
#pragma unroll
        for (int i = 0; i < kShare * kShare; ++i) {
          float& sum = sums[i / kShare][i % kShare];
          sum = fmaf(left.at[depth][own_row + i / kShare], right.at[depth][own_column + i % kShare], sum);
        }
      }
      __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < kShare * kShare; ++i) {
      const Index row = first_row + own_row + i / kShare;
      const Index column = first_column + own_column + i % kShare;
      if (row < job_.extent(kRow) && column < job_.extent(kColumn)) put(row, column, sums[i / kShare][i % kShare]);
    }
  }

 private:
  static constexpr int kShare = 4;
  static constexpr int kThreadsAcross = kProductTile / kShare;
  static constexpr int kSlabDepth = 16;
  static_assert(kThreadsAcross * kThreadsAcross == kBlockThreads && kGroupUnit % kSlabDepth == 0);

  // The padding spreads a column over the banks, and keeps each thread's share a vector.
  struct alignas(kVectorBytes) Slab {
    float at[kSlabDepth][kProductTile + kShare];
  };

  __forceinline__ Index offset(int slot, int inner, Index along_inner, int outer, Index along_outer) const {
    return job_.offset(slot, batch_) + along_inner * job_.stride(slot, inner) + along_outer * job_.stride(slot, outer);
  }

  __forceinline__ Index group_of(Index depth) const {
    if constexpr (kSame<Scale, Absent>) return 0;
    return job_.extent(kGroup) == 1 ? 0 : depth / job_.template argument<Index>(kGroupSize);
  }

  template <int Width>
  __forceinline__ void load_weights(float* weights, Index depth, Index group, Index column) const {
    load_reals<Width>(weights, job_.template address<Right>(kRight), offset(kRight, kDepth, depth, kColumn, column));
    if constexpr (!kSame<Scale, Absent>) {
      const float scale = real_at(job_.template address<Scale>(kScale), offset(kScale, kGroup, group, kColumn, column));
      const float zero =
          real_at(job_.template address<ZeroPoint>(kZeroPoint), offset(kZeroPoint, kGroup, group, kColumn, column));
#pragma unroll
      for (int i = 0; i < Width; ++i) weights[i] = (kSame<ZeroPoint, Absent> ? weights[i] : weights[i] + zero) * scale;
    }
  }

  // Neighbouring threads follow whichever dimension is the closer in memory.
  template <class Read>
  __forceinline__ void fill(Slab& slab, int slot, int side, Index first_depth, Index first, Read read) const {
    const bool along_depth = job_.stride(slot, kDepth) < job_.stride(slot, side);
#pragma unroll
    for (unsigned round = 0; round < kSlabDepth * kProductTile / kBlockThreads; ++round) {
      const unsigned n = round * kBlockThreads + threadIdx.x;
      const unsigned depth = along_depth ? n % kSlabDepth : n / kProductTile;
      const unsigned line = along_depth ? n / kSlabDepth : n % kProductTile;
      const bool inside = first_depth + depth < job_.extent(kDepth) && first + line < job_.extent(side);
      slab.at[depth][line] = inside ? read(first_depth + depth, first + line) : 0;
    }
  }

  __forceinline__ void put(Index row, Index column, float sum) const {
    job_.template address<Result>(kResult)[offset(kResult, kColumn, column, kRow, row)] = convert<Result>(sum);
  }

  Job<Formula> job_;
  typename Job<Formula>::Position batch_;
  Index column_step_;
  Index row_step_;
};

}  // namespace foothill::cuda::products

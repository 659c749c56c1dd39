// Matrix products that cuBLASLt does not take. A step of the walk is a block's share of the columns and rows.
#pragma once

#include "backend/cuda/kernel/code.cuh"
#include "backend/cuda/kernel/reals.cuh"
#include "backend/cuda/kernel/warp.cuh"
#include "ir/kinds.h"

namespace foothill::cuda::products {

using namespace contract;

// A sum in FLOAT. That of integers is exact for a few terms, so it is carried into a word every so often.
template <class Result>
struct Sum {
  float real = 0;

  __forceinline__ void carry() {}
  __forceinline__ void add(const Sum& other) { real += other.real; }
  __forceinline__ Result result() const { return convert<Result>(real); }
};

template <>
struct Sum<int> {
  float real = 0;
  unsigned whole = 0;

  __forceinline__ void carry() {
    whole += static_cast<unsigned>(static_cast<int>(real));
    real = 0;
  }
  __forceinline__ void add(const Sum& other) { whole += other.whole; }
  __forceinline__ int result() const { return static_cast<int>(whole); }
};

// One matrix product of the batch. Its columns count on through the first `Folded` dimensions of the batch, and its
// depth counts through the taps first.
template <class Formula, int Folded, bool Mirrored, class Left, class Right, class Result, class Scale, class ZeroPoint,
          class Bias, class RowEnds, class DepthEnds, class FirstRow>
class Product {
 public:
  using Index = typename Formula::Index;

  __forceinline__ explicit Product(const Word* table)
      : table_(table), job_(Job<Formula>::of_this_block(table)), batch_(job_.position(job_.block())) {
    column_step_ = batch_.along[kColumn];
    row_step_ = batch_.along[kRow];
    batch_.along[kColumn] = batch_.along[kRow] = 0;
  }

  // For a few rows, where reading the weights is all that counts. A warp goes along one column's depth.
  template <int Width>
  __forceinline__ void multiply_columns() {
    const Index column = column_step_ * kBlockWarps + warp_in_block();
    if (!find_share(kFewRows) || column >= job_.extent(kColumn)) return;
    const Index rows = end_row_ - first_row_;
    Sum<Result> sums[kFewRows];
#pragma unroll 2
    for (Index depth = first_depth_ + place_in_warp() * Width; depth < end_depth_; depth += kWarpThreads * Width) {
      float weights[Width];
      load_weights<Width>(weights, depth, group_of(depth), column);
#pragma unroll
      for (unsigned r = 0; r < kFewRows; ++r) {
        if (r >= rows) break;
        float left[Width];
        load_reals<Width>(left, job_.template address<Left>(kLeft), offset(kLeft, kDepth, depth, kRow, first_row_ + r));
#pragma unroll
        for (int i = 0; i < Width; ++i) sums[r].real = fmaf(left[i], weights[i], sums[r].real);
        sums[r].carry();
      }
    }
#pragma unroll
    for (unsigned r = 0; r < kFewRows; ++r) {
      if (r >= rows) break;
      fold_in_warp<kWarpThreads>(sums[r], [](Sum<Result>& a, const Sum<Result>& b) { a.add(b); });
      if (place_in_warp() == 0) put(first_row_ + r, column, sums[r]);
    }
  }

  // A block takes a square of the result, and a thread 4 x 4 of that. Slabs of the depth go through shared memory.
  __forceinline__ void multiply_tiles() {
    __shared__ Slab left;
    __shared__ Slab right;
    if (!find_share(kProductTile)) return;
    const Index first_column = column_step_ * kProductTile;
    const unsigned own_row = threadIdx.x / kThreadsAcross * kShare;
    const unsigned own_column = threadIdx.x % kThreadsAcross * kShare;
    Sum<Result> sums[kShare * kShare];
#pragma unroll 1
    for (Index first_depth = first_depth_; first_depth < end_depth_; first_depth += kSlabDepth) {
      fill(left, kLeft, kRow, first_depth, first_row_, end_row_, [&](Index depth, Index row) {
        return real_at(job_.template address<Left>(kLeft), offset(kLeft, kDepth, depth, kRow, row));
      });
      const Index group = group_of(first_depth);
      fill(right, kRight, kColumn, first_depth, first_column, columns(), [&](Index depth, Index column) {
        float weight;
        load_weights<1>(&weight, depth, group, column);
        return weight;
      });
      __syncthreads();
#pragma unroll
      for (int depth = 0; depth < kSlabDepth; ++depth) {
#pragma unroll
        for (int i = 0; i < kShare * kShare; ++i) {
          float& sum = sums[i].real;
          sum = fmaf(left.at[depth][own_row + i / kShare], right.at[depth][own_column + i % kShare], sum);
        }
      }
#pragma unroll
      for (Sum<Result>& sum : sums) sum.carry();
      __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < kShare * kShare; ++i) {
      const Index row = first_row_ + own_row + i / kShare;
      const Index column = first_column + own_column + i % kShare;
      if (row < end_row_ && column < columns()) put(row, column, sums[i]);
    }
  }

 private:
  static constexpr int kDims = Formula::layout().dims;
  static constexpr int kShare = 4;
  static constexpr int kThreadsAcross = kProductTile / kShare;
  static constexpr int kSlabDepth = 16;
  static_assert(kThreadsAcross * kThreadsAcross == kBlockThreads && kGroupUnit % kSlabDepth == 0);

  // The padding spreads a column over the banks, and keeps each thread's share a vector.
  struct alignas(kVectorBytes) Slab {
    float at[kSlabDepth][kProductTile + kShare];
  };

  // Sets the rows and the depths of this block, and returns whether it has any rows.
  __forceinline__ bool find_share(Index most_rows) {
    first_row_ = row_step_ * most_rows;
    end_row_ = job_.extent(kRow);
    end_depth_ = job_.extent(kDepth) * job_.template extent_of<Formula::kRank, kDims>();
    if constexpr (!kSame<RowEnds, Absent>) {
      const bool good = has_good_bounds(kRowEnds, kRow);
      Index begin = good ? static_cast<Index>(bound(kRowEnds, 0)) : 0;
      Index step = row_step_;
#pragma unroll 1
      for (Index segment = 0; good && segment < job_.extent(kSegment); ++segment) {
        const auto end = static_cast<Index>(bound(kRowEnds, segment + 1));
        const Index steps = (end - begin + most_rows - 1) / most_rows;
        if (step < steps) {
          batch_.along[kSegment] = segment;
          first_row_ = begin + step * most_rows;
          end_row_ = end;
          return true;
        }
        step -= steps;
        begin = end;
      }
      // The rows after the last segment are sums of nothing.
      first_row_ = begin + step * most_rows;
      end_depth_ = 0;
      return kSame<FirstRow, Absent> && first_row_ < end_row_;
    } else {
      if constexpr (!kSame<DepthEnds, Absent>) {
        const bool good = has_good_bounds(kDepthEnds, kDepth);
        first_depth_ = good ? static_cast<Index>(bound(kDepthEnds, batch_.along[kSegment])) : 0;
        end_depth_ = good ? static_cast<Index>(bound(kDepthEnds, batch_.along[kSegment] + 1)) : 0;
      }
      return true;
    }
  }

  // Where that segment begins.
  __forceinline__ Int64 bound(int ends, Index segment) const {
    if (segment > 0) return job_.template address<Int64>(ends)[(segment - 1) * job_.stride(ends, kSegment)];
    return kSame<FirstRow, Absent> ? 0 : *job_.template address<Int64>(kFirstRow);
  }

  // Every thread looks, and the task's first one reports.
  __forceinline__ bool has_good_bounds(int ends, int dim) const {
    const auto extent = static_cast<Int64>(job_.extent(dim));
    Int64 before = 0;
#pragma unroll 1
    for (Index segment = 0; segment <= job_.extent(kSegment); ++segment) {
      const Int64 here = bound(ends, segment);
      if (here < before || here > extent) {
        if (job_.block() == 0 && threadIdx.x == 0) {
          report_fault(table_, job_.record[Formula::layout().name()], job_.record[Formula::layout().first_key()],
                       here < 0 || here > extent ? here : here - before, extent);
        }
        return false;
      }
      before = here;
    }
    return true;
  }

  __forceinline__ Index offset(int slot, int inner, Index along_inner, int outer, Index along_outer) const {
    return job_.offset(slot, batch_) + offset_along(slot, inner, along_inner) + offset_along(slot, outer, along_outer);
  }

  __forceinline__ Index offset_along(int slot, int side, Index n) const {
    Index sum = 0;
    if (side == kDepth) {
#pragma unroll
      for (int dim = Formula::kRank; dim < kDims; ++dim) {
        const Index extent = job_.extent(dim);
        const Index rest =
            sizeof(Index) == 4 ? quotient(n, job_.record[Formula::layout().reciprocal(dim)]) : n / extent;
        const Index tap = n - rest * extent;
        sum += (Mirrored && slot == kRight ? extent - 1 - tap : tap) * job_.stride(slot, dim);
        n = rest;
      }
    } else if (side == kColumn) {
#pragma unroll
      for (int next = kFirstBatch; next < kFirstBatch + Folded; side = next++) {
        sum += n % job_.extent(side) * job_.stride(slot, side);
        n /= job_.extent(side);
      }
    }
    return sum + n * job_.stride(slot, side);
  }

  __forceinline__ Index columns() const {
    return job_.extent(kColumn) * job_.template extent_of<kFirstBatch, kFirstBatch + Folded>();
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
  __forceinline__ void fill(Slab& slab, int slot, int side, Index first_depth, Index first, Index end,
                            Read read) const {
    const bool along_depth =
        job_.stride(slot, kDims > Formula::kRank ? Formula::kRank : kDepth) < job_.stride(slot, side);
#pragma unroll
    for (unsigned round = 0; round < kSlabDepth * kProductTile / kBlockThreads; ++round) {
      const unsigned n = round * kBlockThreads + threadIdx.x;
      const unsigned depth = along_depth ? n % kSlabDepth : n / kProductTile;
      const unsigned line = along_depth ? n / kSlabDepth : n % kProductTile;
      const bool inside = first_depth + depth < end_depth_ && first + line < end;
      slab.at[depth][line] = inside ? read(first_depth + depth, first + line) : 0;
    }
  }

  __forceinline__ void put(Index row, Index column, Sum<Result> sum) const {
    if constexpr (!kSame<Bias, Absent>)
      sum.real += real_at(job_.template address<Bias>(kBias), offset(kBias, kColumn, column, kRow, row));
    job_.template address<Result>(kResult)[offset(kResult, kColumn, column, kRow, row)] = sum.result();
  }

  const Word* table_;
  Job<Formula> job_;
  typename Job<Formula>::Position batch_;
  Index column_step_;
  Index row_step_;
  Index first_row_ = 0;
  Index end_row_ = 0;
  Index first_depth_ = 0;
  Index end_depth_ = 0;
};

}  // namespace foothill::cuda::products

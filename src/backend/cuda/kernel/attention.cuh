// Attention with an online softmax. A warp goes through the keys 32 at a time: each thread scores one key against the
// warp's `Queries`, and then adds up its own few elements of all 32 values. A lone query is too little for a block, so
// there the warps share out the keys and merge what they found.
#pragma once

#include "backend/cuda/kernel/reals.cuh"
#include "backend/cuda/kernel/warp.cuh"
#include "ir/kinds.h"

namespace foothill::cuda::heads {

using namespace attention;

inline float minus_infinity() { return from_bits<float>(0xFF800000U); }

// What turns a sum relative to one largest score into one relative to a larger.
inline float rescaling(float from, float to) { return from == to ? 1 : exp(from - to); }

template <class Formula, int Queries, int Width, class Query, class Key, class Value, class Result, class Bias,
          class Mask, class Largest, class Total>
class Attention {
 public:
  using Index = typename Formula::Index;

  __forceinline__ explicit Attention(const Word* table)
      : job_(Job<Formula>::of_this_block(table)), head_(job_.position(job_.block())) {
    first_value_ = head_.along[kValueDepth] * kValueTile + place_in_warp();
    first_query_ = head_.along[kQueryRow];
    if (!kSharesKeys) first_query_ = (first_query_ * kBlockWarps + warp_in_block()) * Queries;
    head_.along[kValueDepth] = head_.along[kQueryRow] = 0;
#pragma unroll
    for (float& largest : largest_.of) largest = minus_infinity();
  }

  __forceinline__ void run() {
    if (first_query_ >= job_.extent(kQueryRow)) return;
    const Int64 begin = most<Int64>(query(0) + limit(kLow), 0);
    const Int64 end = least<Int64>(query(Queries - 1) + limit(kHigh) + 1, job_.extent(kKeyRow));
    const unsigned skipped = kSharesKeys ? warp_in_block() * kWarpThreads : 0;
#pragma unroll 1
    for (Int64 first = begin + skipped; first < end; first += kSharesKeys ? kBlockThreads : kWarpThreads)
      attend(static_cast<Index>(first), static_cast<unsigned>(least<Int64>(end - first, kWarpThreads)));
    fold(total_, add_reals);
    if constexpr (kSharesKeys) merge_warps();
    if (skipped == 0) store();
  }

 private:
  static constexpr bool kSharesKeys = Queries == 1;
  static constexpr int kOwnValues = kValueTile / kWarpThreads;
  // A hidden key needs a weight apart from 0, which would let an infinite value through as NaN.
  static constexpr float kHidden = -1;

  struct alignas(Queries == 1 ? sizeof(float) : kVectorBytes) ByQuery {
    float of[Queries];
  };

  // Those beyond the last repeat it.
  Index query(int q) const { return least<Index>(first_query_ + q, job_.extent(kQueryRow) - 1); }

  Int64 limit(Argument which) const {
    return most<Int64>(least<Int64>(job_.template argument<Int64>(which), job_.extent(kKeyRow)),
                       -static_cast<Int64>(job_.extent(kQueryRow)));
  }

  __forceinline__ Index offset(int slot, Index query, Index key, int dim = kDepth, Index along = 0) const {
    return job_.offset(slot, head_) + query * job_.stride(slot, kQueryRow) + key * job_.stride(slot, kKeyRow) +
           along * job_.stride(slot, dim);
  }

  template <class T>
  __forceinline__ float read(int slot, Index offset) const {
    return real_at(job_.template address<T>(slot), offset);
  }

  template <class Combine>
  static __forceinline__ void fold(ByQuery& own, Combine combine) {
#pragma unroll
    for (float& value : own.of) fold_in_warp<kWarpThreads>(value, combine);
  }

  __forceinline__ ByQuery dot_products(Index key) const {
    ByQuery sums{};
#pragma unroll 2
    for (Index depth = 0; depth < job_.extent(kDepth); depth += Width) {
      float keys[Width];
      load_reals<Width>(keys, job_.template address<Key>(kKey), offset(kKey, 0, key, kDepth, depth));
#pragma unroll
      for (int q = 0; q < Queries; ++q) {
        float queries[Width];
        load_reals<Width>(queries, job_.template address<Query>(kQuery), offset(kQuery, query(q), 0, kDepth, depth));
#pragma unroll
        for (int i = 0; i < Width; ++i) sums.of[q] = fmaf(queries[i], keys[i], sums.of[q]);
      }
    }
    return sums;
  }

  __forceinline__ void attend(Index first_key, unsigned keys) {
    const Index key = first_key + least(place_in_warp(), keys - 1);
    ByQuery scores;
    unsigned seen = 0;  // a bit for each query
#pragma unroll
    for (int q = 0; q < Queries; ++q) {
      const Int64 ahead = static_cast<Int64>(key) - query(q);
      scores.of[q] = read<Bias>(kBias, offset(kBias, query(q), key));
      const bool hidden = scores.of[q] == minus_infinity() || read<Mask>(kMask, offset(kMask, query(q), key)) != 0;
      if (place_in_warp() < keys && !hidden && ahead >= limit(kLow) && ahead <= limit(kHigh)) seen |= 1U << q;
    }
    if (!any_in_warp(seen != 0)) return;

    const ByQuery products = dot_products(key);
#pragma unroll
    for (int q = 0; q < Queries; ++q) {
      const float score = fmaf(products.of[q], job_.template argument<float>(kScale), scores.of[q]);
      scores.of[q] = (seen >> q & 1) != 0 ? score : minus_infinity();
    }
    ByQuery tops = scores;
    fold(tops, [](float& a, float b) { a = fmax(a, b); });
    ByQuery weights;
#pragma unroll
    for (int q = 0; q < Queries; ++q) {
      raise_largest(q, tops.of[q]);
      const float weight = exp(scores.of[q] - (largest_.of[q] == minus_infinity() ? 0 : largest_.of[q]));
      total_.of[q] += weight;
      weights.of[q] = (seen >> q & 1) != 0 ? weight : kHidden;
    }
    add_values(first_key, keys, share_in_warp(weights));
  }

  __forceinline__ void raise_largest(int q, float score) {
    const float largest = fmax(largest_.of[q], score);
    const float factor = rescaling(largest_.of[q], largest);
    largest_.of[q] = largest;
    total_.of[q] *= factor;
#pragma unroll
    for (float& sum : sums_[q]) sum *= factor;
  }

  __forceinline__ void add_values(Index first_key, unsigned keys, const ByQuery* weights) {
#pragma unroll 4
    for (unsigned k = 0; k < keys; ++k) {
#pragma unroll
      for (int i = 0; i < kOwnValues; ++i) {
        const Index along = first_value_ + i * kWarpThreads;
        if (along >= job_.extent(kValueDepth)) break;
        const float value = read<Value>(kValue, offset(kValue, 0, first_key + k, kValueDepth, along));
#pragma unroll
        for (int q = 0; q < Queries; ++q) {
          if (weights[k].of[q] != kHidden) sums_[q][i] = fmaf(weights[k].of[q], value, sums_[q][i]);
        }
      }
    }
  }

  // Into the first warp.
  __forceinline__ void merge_warps() {
    __shared__ float found[2 + kOwnValues][kBlockThreads];
    found[0][threadIdx.x] = largest_.of[0];
    found[1][threadIdx.x] = total_.of[0];
#pragma unroll
    for (int i = 0; i < kOwnValues; ++i) found[2 + i][threadIdx.x] = sums_[0][i];
    __syncthreads();
    if (warp_in_block() != 0) return;
    for (unsigned other = threadIdx.x + kWarpThreads; other < kBlockThreads; other += kWarpThreads) {
      raise_largest(0, found[0][other]);
      const float factor = rescaling(found[0][other], largest_.of[0]);
      total_.of[0] = fmaf(found[1][other], factor, total_.of[0]);
#pragma unroll
      for (int i = 0; i < kOwnValues; ++i) sums_[0][i] = fmaf(found[2 + i][other], factor, sums_[0][i]);
    }
  }

  template <class T>
  __forceinline__ void put(int slot, Index offset, float value) const {
    if constexpr (!kSame<T, Absent>) job_.template address<T>(slot)[offset] = convert<T>(value);
  }

  __forceinline__ void store() const {
#pragma unroll
    for (int q = 0; q < Queries; ++q) {
      if (first_query_ + q >= job_.extent(kQueryRow)) break;
      const float total = total_.of[q];
#pragma unroll
      for (int i = 0; i < kOwnValues; ++i) {
        const Index along = first_value_ + i * kWarpThreads;
        if (along >= job_.extent(kValueDepth)) break;
        put<Result>(kResult, offset(kResult, query(q), 0, kValueDepth, along), total == 0 ? 0 : sums_[q][i] / total);
      }
      if (first_value_ != 0) continue;
      put<Largest>(kLargest, offset(kLargest, query(q), 0), total != total ? total : largest_.of[q]);
      put<Total>(kTotal, offset(kTotal, query(q), 0), total);
    }
  }

  Job<Formula> job_;
  typename Job<Formula>::Position head_;
  Index first_value_;
  Index first_query_;
  ByQuery largest_;
  ByQuery total_{};  // of this thread's keys, until the end
  float sums_[Queries][kOwnValues] = {};
};

}  // namespace foothill::cuda::heads

// Attention with an online softmax. A warp goes through the keys 32 at a time: each thread scores one key against the
// warp's `Queries`, and then adds up its own few elements of all 32 values. A lone query is too little for a block, so
// there the warps share out the keys and merge what they found. The 32 keys never span two pages.
#pragma once

#include "backend/cuda/kernel/attention_sequence.cuh"
#include "backend/cuda/kernel/reals.cuh"
#include "backend/cuda/kernel/warp.cuh"

namespace foothill::cuda::heads {

inline float minus_infinity() { return from_bits<float>(0xFF800000U); }

// What turns a sum relative to one largest score into one relative to a larger.
inline float rescaling(float from, float to) { return from == to ? 1 : exp(from - to); }

template <class Formula, int Queries, int Width, class Query, class Key, class Value, class Result, class Bias,
          class Mask, class Largest, class Total, class QueryPart, class KeyPart, class KeyScale, class KeyZeroPoint,
          class ValueScale, class ValueZeroPoint, class Sequences, class PageTable>
class Attention {
 public:
  using Index = typename Formula::Index;

  __forceinline__ explicit Attention(const Word* table)
      : job_(Job<Formula>::of_this_block(table)),
        head_(job_.position(job_.block())),
        sequence_(job_, head_.along[kBatch], head_.along[kQueryRow], kSharesKeys ? 1 : kBlockWarps * Queries) {
    if (head_.along[kValueDepth] == 0 && head_.along[kMember] == 0 && head_.along[kGroup] == 0)
      sequence_.check_pages(table);
    first_value_ = head_.along[kValueDepth] * kValueTile + place_in_warp();
    first_query_ = sequence_.first_of_tile() + (kSharesKeys ? 0 : warp_in_block() * Queries);
    head_.along[kValueDepth] = head_.along[kQueryRow] = 0;
#pragma unroll
    for (float& largest : largest_.of) largest = minus_infinity();
  }

  __forceinline__ void run() {
    if (first_query_ >= sequence_.queries()) return;
    const unsigned skipped = kSharesKeys ? warp_in_block() : 0;
    sequence_.for_each_run(sequence_.first_seen_by(query(0)), sequence_.end_seen_by(query(Queries - 1)), skipped,
                           kSharesKeys ? kBlockWarps : 1, [&](Index first, unsigned keys) { attend(first, keys); });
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
  Index query(int q) const { return least<Index>(first_query_ + q, sequence_.queries() - 1); }

  __forceinline__ Index offset(int slot, Index query, Index key, int dim = kDepth, Index along = 0) const {
    return job_.offset(slot, head_) + sequence_.offset(slot, query, key) + along * job_.stride(slot, dim);
  }

  template <class T>
  __forceinline__ float read(int slot, Index offset) const {
    return real_at(job_.template address<T>(slot), offset);
  }

  // What an element of a key or a value stands for.
  template <class Scale, class ZeroPoint>
  __forceinline__ float restored(float number, int scale, int zero_point, Index key, int dim, Index along) const {
    if constexpr (!kSame<ZeroPoint, Absent>)
      number += read<ZeroPoint>(zero_point, offset(zero_point, 0, key, dim, along));
    if constexpr (!kSame<Scale, Absent>) number *= read<Scale>(scale, offset(scale, 0, key, dim, along));
    return number;
  }

  template <class Combine>
  static __forceinline__ void fold(ByQuery& own, Combine combine) {
#pragma unroll
    for (float& value : own.of) fold_in_warp<kWarpThreads>(value, combine);
  }

  template <class Left, class Right, class Scale, class ZeroPoint>
  __forceinline__ void add_products(ByQuery& sums, int left, int right, int dim, Index key) const {
#pragma unroll 2
    for (Index depth = 0; depth < job_.extent(dim); depth += Width) {
      float keys[Width];
      load_reals<Width>(keys, job_.template address<Right>(right), offset(right, 0, key, dim, depth));
#pragma unroll
      for (int i = 0; i < Width; ++i)
        keys[i] = restored<Scale, ZeroPoint>(keys[i], kKeyScale, kKeyZeroPoint, key, dim, depth + i);
#pragma unroll
      for (int q = 0; q < Queries; ++q) {
        float queries[Width];
        load_reals<Width>(queries, job_.template address<Left>(left), offset(left, query(q), 0, dim, depth));
#pragma unroll
        for (int i = 0; i < Width; ++i) sums.of[q] = fmaf(queries[i], keys[i], sums.of[q]);
      }
    }
  }

  __forceinline__ ByQuery dot_products(Index key) const {
    ByQuery sums{};
    add_products<Query, Key, KeyScale, KeyZeroPoint>(sums, kQuery, kKey, kDepth, key);
    if constexpr (!kSame<KeyPart, Absent>)
      add_products<QueryPart, KeyPart, Absent, Absent>(sums, kQueryPart, kKeyPart, kPartDepth, key);
    return sums;
  }

  __forceinline__ void attend(Index first_key, unsigned keys) {
    const Index key = first_key + least(place_in_warp(), keys - 1);
    ByQuery scores;
    unsigned seen = 0;  // a bit for each query
#pragma unroll
    for (int q = 0; q < Queries; ++q) {
      const bool near = key >= sequence_.first_seen_by(query(q)) && key < sequence_.end_seen_by(query(q));
      scores.of[q] = read<Bias>(kBias, offset(kBias, query(q), key));
      const bool hidden = scores.of[q] == minus_infinity() || read<Mask>(kMask, offset(kMask, query(q), key)) != 0;
      if (place_in_warp() < keys && !hidden && near) seen |= 1U << q;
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
        const Index key = first_key + k;
        const float value =
            restored<ValueScale, ValueZeroPoint>(read<Value>(kValue, offset(kValue, 0, key, kValueDepth, along)),
                                                 kValueScale, kValueZeroPoint, key, kValueDepth, along);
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
      if (first_query_ + q >= sequence_.queries()) break;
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
  Sequence<Formula, !kSame<Sequences, Absent>, !kSame<PageTable, Absent>> sequence_;
  Index first_value_;
  Index first_query_;
  ByQuery largest_;
  ByQuery total_{};  // of this thread's keys, until the end
  float sums_[Queries][kOwnValues] = {};
};

}  // namespace foothill::cuda::heads

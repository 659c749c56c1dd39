// Everything that the 32 threads of a warp do together. All of them must make each call.
//
// Here and in the walks, `combine(a, b)` leaves its result in `a`. NVRTC 13.0 may never finish a loop that carries a
// struct which a function has returned.
#pragma once

#include "backend/cuda/kernel/table.h"

namespace foothill::cuda {

inline constexpr unsigned kWholeWarp = ~0U;

inline unsigned place_in_warp() { return threadIdx.x % kWarpThreads; }
inline unsigned warp_in_block() { return threadIdx.x / kWarpThreads; }

__forceinline__ bool any_in_warp(bool holds) { return __any_sync(kWholeWarp, holds) != 0; }

// Folds the values of each `Threads` neighbours in halves. All of them get the result, if `combine` commutes.
template <int Threads, class T, class Combine>
__forceinline__ void fold_in_warp(T& value, Combine combine) {
#pragma unroll
  for (int half = Threads / 2; half > 0; half /= 2) {
    unsigned words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &value, sizeof value);
#pragma unroll
    for (unsigned& word : words) word = __shfl_xor_sync(kWholeWarp, word, half);
    T other;
    memcpy(&other, words, sizeof other);
    combine(value, other);
  }
}

// The value of each thread of the warp, until its next call for this type.
template <class T>
__forceinline__ const T* share_in_warp(const T& value) {
  __shared__ T values[kBlockThreads];
  __syncwarp();
  values[threadIdx.x] = value;
  __syncwarp();
  return values + warp_in_block() * kWarpThreads;
}

// The results of a reduction's runs, in the order that ir/program.h sets. Each thread takes a group of them.
template <class T, class Combine>
__forceinline__ void combine_in_groups(T& total, const T* runs, unsigned count, Combine combine) {
  const unsigned groups = (count + kRunsInGroup - 1) / kRunsInGroup;
#pragma unroll 1
  for (unsigned start = 0; start < groups; start += kWarpThreads) {
    const unsigned first = least(start + place_in_warp(), groups - 1) * kRunsInGroup;
    T group = runs[first];
#pragma unroll 4
    for (unsigned i = first + 1; i < least(first + kRunsInGroup, count); ++i) combine(group, runs[i]);
    const T* shared = share_in_warp(group);
    if (start == 0) total = shared[0];
#pragma unroll 1
    for (unsigned i = start == 0 ? 1 : 0; i < least<unsigned>(groups - start, kWarpThreads); ++i)
      combine(total, shared[i]);
  }
}

}  // namespace foothill::cuda

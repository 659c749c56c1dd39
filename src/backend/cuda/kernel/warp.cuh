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

// Values that must combine in turn. The warp fetches far ahead, so that only the combining itself is serial.
template <class T, class Combine>
__forceinline__ void combine_in_turn(T& total, const T* values, unsigned count, Combine combine) {
  constexpr unsigned kAhead = sizeof(T) <= 8 ? 8 : 2;
  const auto own = [&](unsigned first) { return values + least(first + place_in_warp(), count - 1); };
  total = values[0];
  T fetched[kAhead];
#pragma unroll
  for (unsigned k = 0; k < kAhead; ++k) fetched[k] = *own(1 + k * kWarpThreads);
#pragma unroll 1
  for (unsigned start = 1; start < count; start += kAhead * kWarpThreads) {
#pragma unroll
    for (unsigned k = 0; k < kAhead; ++k) {
      const unsigned first = start + k * kWarpThreads;
      if (first >= count) break;
      const T* terms = share_in_warp(fetched[k]);
      fetched[k] = *own(first + kAhead * kWarpThreads);
#pragma unroll 8
      for (unsigned i = 0; i < least<unsigned>(count - first, kWarpThreads); ++i) combine(total, terms[i]);
    }
  }
}

}  // namespace foothill::cuda

#include "peaks.h"

#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

namespace foothill::bench {
namespace {

constexpr int64_t kChains = 12;
constexpr int64_t kRounds = 1 << 22;

using Floats4 [[gnu::vector_size(16)]] = float;
using Floats8 [[gnu::vector_size(32)]] = float;
using Floats16 [[gnu::vector_size(64)]] = float;

template <class Vector>
[[gnu::always_inline]] inline float multiply(float factor) {
  Vector sums[kChains];
  for (int64_t chain = 0; chain < kChains; ++chain) sums[chain] = Vector{} + static_cast<float>(chain);
  for (int64_t round = 0; round < kRounds; ++round) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = sum * factor + factor;
  }
  for (int64_t chain = 1; chain < kChains; ++chain) sums[0] += sums[chain];
  return sums[0][0];
}

// One FLOAT of each cache line, in four streams.
float read(const float* floats, int64_t count) {
  constexpr int64_t kLine = 16;
  float sum = 0;
  for (int64_t i = 0, part = count / 4; i < part; i += kLine)
    sum += (floats[i] + floats[part + i]) + (floats[2 * part + i] + floats[3 * part + i]);
  return sum;
}

#ifdef __x86_64__
[[gnu::target("avx512f")]] float multiply_by_16(float factor) { return multiply<Floats16>(factor); }
[[gnu::target("avx2,fma")]] float multiply_by_8(float factor) { return multiply<Floats8>(factor); }
#endif

std::pair<int64_t, float (*)(float)> widest_multiplication() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return {16, multiply_by_16};
  if (__builtin_cpu_supports("fma")) return {8, multiply_by_8};
#endif
  return {4, multiply<Floats4>};
}

// Of the quickest of several runs.
double seconds_on(size_t threads, const std::function<float(size_t thread)>& work) {
  double least = HUGE_VAL;
  for (int run = 0; run < 10; ++run) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::jthread> others(threads - 1);
    for (size_t thread = 1; thread < threads; ++thread) others[thread - 1] = std::jthread(work, thread);
    work(0);
    others.clear();
    least = std::min(least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return least;
}

}  // namespace

double multiply_adds_per_second(size_t threads) {
  const auto [lanes, loop] = widest_multiplication();
  return static_cast<double>(threads * lanes * kChains * kRounds) /
         seconds_on(threads, [loop](size_t thread) { return loop(1 / static_cast<float>(thread + 2)); });
}

double bytes_read_per_second(size_t threads, int64_t bytes) {
  constexpr size_t kHugePage = 2 << 20;
  const std::unique_ptr<float, decltype(&std::free)> floats(static_cast<float*>(std::aligned_alloc(kHugePage, bytes)),
                                                            std::free);
  madvise(floats.get(), bytes, MADV_HUGEPAGE);
  std::memset(floats.get(), 0, bytes);
  const auto share = static_cast<int64_t>(bytes / sizeof(float) / threads);
  return static_cast<double>(bytes) /
         seconds_on(threads, [&](size_t thread) { return read(floats.get() + thread * share, share); });
}

}  // namespace foothill::bench

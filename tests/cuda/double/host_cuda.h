// What NVRTC gives a kernel without any #include, for a host compiler. It uses no system header, for a quick compile.
#pragma once

#include "thread_state.h"

extern "C" {
__attribute__((visibility("default"))) foothill::cuda::testing::ThreadState* emulated_thread;
}

#define threadIdx (emulated_thread->thread)
#define blockIdx (emulated_thread->block)
#define __syncthreads() emulated_thread->block_barrier()
#define __syncwarp() emulated_thread->warp_barrier(0)
#define __shfl_xor_sync(threads, word, mask) emulated_thread->warp_barrier(word)[threadIdx.x % 32 ^ mask]
#define __any_sync(threads, holds) any_word(emulated_thread->warp_barrier(holds))
#define __threadfence()
#define __fdividef(a, b) ((a) * (1 / (b)))
#define __global__ __attribute__((visibility("default")))
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(threads)
// Blocks run one at a time.
#define __shared__ static
// The table is passed by address, and no thread copies it.
#define __grid_constant__ &
#define __cvta_global_to_generic(address) reinterpret_cast<void*>(address)
#define memcpy __builtin_memcpy

inline bool any_word(const unsigned* words) {
  unsigned all = 0;
  for (int i = 0; i < 32; ++i) all |= words[i];
  return all != 0;
}

// A thread is never interrupted between barriers.
template <class T>
T atomicCAS(T* address, T expected, T value) {
  const T old = *address;
  if (old == expected) *address = value;
  return old;
}
template <class T>
void atomicMax(T* address, T value) {
  if (*address < value) *address = value;
}

#define UNARY(name)               \
  extern "C" double name(double); \
  inline float name(float x) { return __builtin_##name##f(x); }
#define BINARY(name)                      \
  extern "C" double name(double, double); \
  inline float name(float x, float y) { return __builtin_##name##f(x, y); }
// clang-format off
UNARY(fabs) UNARY(sqrt) UNARY(floor) UNARY(ceil) UNARY(rint) UNARY(trunc) UNARY(exp) UNARY(expm1) UNARY(log) UNARY(log2)
UNARY(log10) UNARY(log1p) UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan) UNARY(sinh) UNARY(cosh)
UNARY(tanh) UNARY(erf) UNARY(erfc) BINARY(pow) BINARY(copysign) BINARY(fmin) BINARY(fmax) BINARY(hypot) BINARY(atan2)
BINARY(fmod)
extern "C" double asinh(double);
extern "C" double scalbn(double, int);
extern "C" int ilogb(double);
extern "C" double fma(double, double, double);
extern "C" float fmaf(float, float, float);
// clang-format on

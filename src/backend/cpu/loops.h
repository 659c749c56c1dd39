// Loops over the element functions. They are always inlined, so they take on the SIMD target of their caller.
#pragma once

#include "ir/dispatch.h"

// An output is apart from the inputs or exactly on one, so iterations never depend on each other.
#ifdef __clang__
#define FOOTHILL_INDEPENDENT
#else
#define FOOTHILL_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace foothill::cpu {

template <class To, class From>
[[gnu::always_inline]] inline void convert_each(void* out, const void* in, size_t count) {
  FOOTHILL_INDEPENDENT
  for (size_t i = 0; i < count; ++i) static_cast<To*>(out)[i] = element::convert<To>(static_cast<const From*>(in)[i]);
}

[[gnu::always_inline]] inline void count_each(int64_t* out, int64_t first, int64_t step, int64_t count) {
  for (int64_t i = 0; i < count; ++i, first += step) out[i] = first;
}

// `Repeated` has a bit for each input that is one element.
template <Primitive P, class T, unsigned Repeated = 0>
[[gnu::always_inline]] inline void apply_each(void* out, const void* a, const void* b, const void* c, size_t count) {
  const auto* x = static_cast<const T*>(a);
  const auto* y = static_cast<const T*>(arity(P) > 1 ? b : a);
  const auto* z = static_cast<const T*>(arity(P) > 2 ? c : a);
  const T x0 = (Repeated & 1) != 0 ? *x : T{};
  const T y0 = (Repeated & 2) != 0 ? *y : T{};
  const T z0 = (Repeated & 4) != 0 ? *z : T{};
  FOOTHILL_INDEPENDENT
  for (size_t i = 0; i < count; ++i) {
    static_cast<T*>(out)[i] = element::apply<P>((Repeated & 1) != 0 ? x0 : x[i], (Repeated & 2) != 0 ? y0 : y[i],
                                                (Repeated & 4) != 0 ? z0 : z[i]);
  }
}

}  // namespace foothill::cpu

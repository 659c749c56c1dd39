// The magnitudes of BFLOAT16 numbers that are packed as they are, with AVX-512.
#pragma once

#include <hwy/base.h>

#include "backend/cpu/bricks/bricks.h"
#include "backend/cpu/bricks/intrinsics.h"

HWY_PUSH_ATTRIBUTES("avx512f,avx512bw")
namespace foothill::cpu {

// Of 32 lanes. Doubling the bits drops the sign, and one less than 0 is the greatest of all.
struct HalfMagnitudes {
  __m512i least;
  __m512i most;

  HWY_INLINE static HalfMagnitudes none() { return {_mm512_set1_epi16(-1), _mm512_setzero_si512()}; }
  HWY_INLINE void note(__m512i halves) {
    const __m512i doubled = _mm512_add_epi16(halves, halves);
    least = _mm512_min_epu16(least, _mm512_add_epi16(doubled, _mm512_set1_epi16(-1)));
    most = _mm512_max_epu16(most, doubled);
  }
  HWY_INLINE void add_to(Magnitudes& seen) const {
    const uint32_t below = _mm512_reduce_min_epu32(_mm512_min_epu32(least, _mm512_rol_epi32(least, 16))) >> 16;
    const uint32_t top = _mm512_reduce_max_epu32(_mm512_max_epu32(most, _mm512_rol_epi32(most, 16))) >> 16;
    seen.least = std::min(seen.least, (below + 1) << 15);
    seen.most = std::max(seen.most, top << 15);
  }
};

}  // namespace foothill::cpu
HWY_POP_ATTRIBUTES

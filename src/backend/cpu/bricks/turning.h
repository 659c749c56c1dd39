// Transposing a brick, with AVX-512.
#pragma once

#include "backend/cpu/bricks/bricks.h"
#include "backend/cpu/bricks/intrinsics.h"

namespace foothill::cpu {

[[gnu::target("avx512f")]] inline void turn(Brick& brick) {
  __m512i v[kBrickLines];
#pragma GCC unroll 16
  for (int64_t i = 0; i < kBrickLines; ++i) v[i] = _mm512_load_si512(&brick.vectors[i]);
#pragma GCC unroll 4
  for (int64_t i = 0; i < kBrickLines; i += 4) {
    const __m512i low01 = _mm512_unpacklo_epi32(v[i], v[i + 1]);
    const __m512i high01 = _mm512_unpackhi_epi32(v[i], v[i + 1]);
    const __m512i low23 = _mm512_unpacklo_epi32(v[i + 2], v[i + 3]);
    const __m512i high23 = _mm512_unpackhi_epi32(v[i + 2], v[i + 3]);
    v[i] = _mm512_unpacklo_epi64(low01, low23);
    v[i + 1] = _mm512_unpackhi_epi64(low01, low23);
    v[i + 2] = _mm512_unpacklo_epi64(high01, high23);
    v[i + 3] = _mm512_unpackhi_epi64(high01, high23);
  }
#pragma GCC unroll 4
  for (int64_t i = 0; i < 4; ++i) {
    const __m512i even01 = _mm512_shuffle_i32x4(v[i], v[i + 4], 0x88);
    const __m512i odd01 = _mm512_shuffle_i32x4(v[i], v[i + 4], 0xDD);
    const __m512i even23 = _mm512_shuffle_i32x4(v[i + 8], v[i + 12], 0x88);
    const __m512i odd23 = _mm512_shuffle_i32x4(v[i + 8], v[i + 12], 0xDD);
    _mm512_store_si512(&brick.vectors[i], _mm512_shuffle_i32x4(even01, even23, 0x88));
    _mm512_store_si512(&brick.vectors[i + 4], _mm512_shuffle_i32x4(odd01, odd23, 0x88));
    _mm512_store_si512(&brick.vectors[i + 8], _mm512_shuffle_i32x4(even01, even23, 0xDD));
    _mm512_store_si512(&brick.vectors[i + 12], _mm512_shuffle_i32x4(odd01, odd23, 0xDD));
  }
}

}  // namespace foothill::cpu

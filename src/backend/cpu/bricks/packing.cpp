// Cutting numbers into limbs and laying those in bricks, with AVX-512.
#ifdef __x86_64__

#include <hwy/base.h>
#include <hwy/detect_compiler_arch.h>

#include <algorithm>

#include "backend/cpu/bricks/bricks.h"
#include "backend/cpu/bricks/turning.h"

HWY_PUSH_ATTRIBUTES("avx512f,avx512bw,avx512vl")
namespace foothill::cpu {
namespace {

// The lanes of `a` go to the lower halves of words, and those of `b` to the upper.
struct Pair {
  __m512 a;
  __m512 b;
};

HWY_INLINE __mmask16 first_lanes(int64_t count) {
  return static_cast<__mmask16>((1U << std::clamp<int64_t>(count, 0, kBrickLines)) - 1);
}

template <DType Type>
HWY_INLINE __m512 load_floats(const std::byte* at, __mmask16 lanes) {
  if constexpr (Type == DType::kFloat) return _mm512_maskz_loadu_ps(lanes, at);
  const __m256i halves = _mm256_maskz_loadu_epi16(lanes, at);
  if constexpr (Type == DType::kFloat16) return _mm512_cvtph_ps(halves);
  return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_cvtepu16_epi32(halves), 16));
}

// Sixteen integers, from the first or second half of a step.
template <DType Type>
HWY_INLINE __m512 load_integers(const std::byte* step, int64_t half) {
  if constexpr (Type == DType::kInt8)
    return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_epi8(step + half * kBrickLines)));
  const __m512i words = _mm512_mask_broadcastd_epi32(_mm512_broadcastd_epi32(_mm_loadu_si32(step + 8 * half)), 0xFF00,
                                                     _mm_loadu_si32(step + 8 * half + 4));
  const __m512i to_top = _mm512_set_epi32(0, 4, 8, 12, 16, 20, 24, 28, 0, 4, 8, 12, 16, 20, 24, 28);
  return _mm512_cvtepi32_ps(_mm512_srai_epi32(_mm512_sllv_epi32(words, to_top), 28));
}

// Vector i of a brick that starts at this line and step, in the layout that takes no turning.
template <DType Type, bool DenseInDepth>
HWY_INLINE Pair load_pair(const Lines& lines, int64_t line, int64_t step, int64_t i, int64_t group) {
  constexpr int64_t kHalfBytes = Type == DType::kInt4 ? kBrickLines / 2 : kBrickLines * size_of(Type);
  const int64_t depth = lines.depth - step * kBrickDepth;
  if constexpr (!DenseInDepth) {
    const __mmask16 lanes = first_lanes(lines.count - line);
    const std::byte* at = lines.start + (step * kBrickDepth + i) * lines.pitch + line * size_of(Type);
    return {load_floats<Type>(at, i < depth ? lanes : 0),
            load_floats<Type>(at + kBrickLines * lines.pitch, i + kBrickLines < depth ? lanes : 0)};
  } else {
    if (line + i >= lines.count) return {_mm512_setzero_ps(), _mm512_setzero_ps()};
    const std::byte* at = lines.start + (line + i) * lines.pitch + step * 2 * kHalfBytes;
    if constexpr (Type == DType::kInt8 || Type == DType::kInt4) {
      const __m512 scale = _mm512_set1_ps(lines.scales.row(line + i)[group]);
      return {load_integers<Type>(at, 0) * scale, load_integers<Type>(at, 1) * scale};
    } else {
      return {load_floats<Type>(at, first_lanes(depth)),
              load_floats<Type>(at + kHalfBytes, first_lanes(depth - kBrickLines))};
    }
  }
}

HWY_INLINE __m512i upper_halves() { return _mm512_set1_epi32(-0x10000); }

// Returns the nearest BFLOAT16, and leaves the rest.
HWY_INLINE __m512 take_limb(__m512& x) {
  const __m512i rounded = _mm512_add_epi32(_mm512_castps_si512(x), _mm512_set1_epi32(0x8000));
  const __m512 limb = _mm512_castsi512_ps(_mm512_and_si512(rounded, upper_halves()));
  x -= limb;
  return limb;
}

HWY_INLINE void store_words(Brick& brick, int64_t i, __m512 a, __m512 b) {
  _mm512_store_si512(&brick.vectors[i],
                     _mm512_or_si512(_mm512_srli_epi32(_mm512_castps_si512(a), 16), _mm512_castps_si512(b)));
}

// Doubling the bits drops the sign, and one less than 0 is the greatest of all.
HWY_INLINE void note(__m512 x, __m512i& least, __m512i& most) {
  const __m512i doubled = _mm512_slli_epi32(_mm512_castps_si512(x), 1);
  least = _mm512_min_epu32(least, _mm512_add_epi32(doubled, _mm512_set1_epi32(-1)));
  most = _mm512_max_epu32(most, doubled);
}

template <DType Type, bool DenseInDepth, int64_t Limbs>
void pack_as(Brick* course, const Lines& given, bool is_right, Magnitudes& seen) {
  const Lines lines = given;  // so that no store to a brick can change it
  __m512i least = _mm512_set1_epi32(-1);
  __m512i most = _mm512_setzero_si512();
  for (int64_t side = 0; side < 2; ++side) {
    for (int64_t step = 0; step * kBrickDepth < lines.depth; ++step) {
      Brick* bricks = course + step * Limbs * 2 + side;
      const int64_t group =
          lines.steps_per_scale == 1 ? lines.first_step + step : (lines.first_step + step) / lines.steps_per_scale;
#pragma GCC unroll 4
      for (int64_t i = 0; i < kBrickLines; ++i) {
        Pair pair = load_pair<Type, DenseInDepth>(lines, side * kBrickLines, step, i, group);
        note(pair.a, least, most);
        note(pair.b, least, most);
#pragma GCC unroll 2
        for (int64_t limb = 0; limb < Limbs - 1; ++limb)
          store_words(bricks[2 * limb], i, take_limb(pair.a), take_limb(pair.b));
        store_words(bricks[2 * (Limbs - 1)], i, pair.a, pair.b);
      }
      for (int64_t limb = 0; limb < Limbs && is_right == DenseInDepth; ++limb) turn(bricks[2 * limb]);
    }
  }
  seen.least = std::min(seen.least, _mm512_reduce_min_epu32(least) / 2 + 1);
  seen.most = std::max(seen.most, _mm512_reduce_max_epu32(most) / 2);
}

template <DType Type, int64_t Limbs>
void pack_floats(Brick* course, const Lines& lines, bool is_right, Magnitudes& seen) {
  (lines.dense_in_depth ? pack_as<Type, true, Limbs> : pack_as<Type, false, Limbs>)(course, lines, is_right, seen);
}

}  // namespace
}  // namespace foothill::cpu
HWY_POP_ATTRIBUTES

namespace foothill::cpu {

void pack_course(Brick* course, const Lines& lines, int64_t limbs, bool is_right, Magnitudes& seen) {
  using enum DType;
  switch (lines.type) {
    case kBFloat16: return pack_floats<kBFloat16, 1>(course, lines, is_right, seen);
    case kFloat16: return pack_floats<kFloat16, 2>(course, lines, is_right, seen);
    case kFloat:
      if (limbs == kMostLimbs) return pack_floats<kFloat, 3>(course, lines, is_right, seen);
      return (limbs == 1 ? pack_as<kFloat, true, 1> : pack_as<kFloat, true, 2>)(course, lines, is_right, seen);
    case kInt8: return (limbs == 2 ? pack_as<kInt8, true, 2> : pack_as<kInt8, true, 3>)(course, lines, is_right, seen);
    default: return (limbs == 2 ? pack_as<kInt4, true, 2> : pack_as<kInt4, true, 3>)(course, lines, is_right, seen);
  }
}

}  // namespace foothill::cpu

#endif

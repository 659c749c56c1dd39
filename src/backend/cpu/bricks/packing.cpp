// Cutting numbers into limbs and laying those in bricks, with AVX-512.
#ifdef __x86_64__

#include <hwy/base.h>
#include <hwy/detect_compiler_arch.h>

#include <algorithm>

#include "backend/cpu/bricks/bricks.h"
#include "backend/cpu/bricks/half_magnitudes.h"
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
  return _mm512_cvtph_ps(_mm256_maskz_loadu_epi16(lanes, at));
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

// A BFLOAT16 is its own limb, so it only changes places.
template <bool DenseInDepth>
void pack_limbs(Brick* course, const Lines& given, bool is_right, Magnitudes& seen) {
  const Lines lines = given;  // so that no store to a brick can change it
  const __m512i lower = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
  const __m512i halves_in_turn =
      _mm512_or_si512(lower, _mm512_slli_epi32(_mm512_add_epi32(lower, _mm512_set1_epi32(16)), 16));
  auto magnitudes = HalfMagnitudes::none();
  for (int64_t line = 0; line < kCourseLines; line += kBrickLines) {
    for (int64_t first = 0; first < lines.depth; first += kBrickDepth) {
      Brick& brick = course[first / kBrickDepth * 2 + line / kBrickLines];
      const int64_t depth = lines.depth - first;
      const __mmask32 lanes = DenseInDepth ? _mm512_kunpackw(first_lanes(depth - kBrickLines), first_lanes(depth))
                                           : first_lanes(lines.count - line);
      const std::byte* at =
          lines.start + (DenseInDepth ? line * lines.pitch + 2 * first : first * lines.pitch + 2 * line);
#pragma GCC unroll 4
      for (int64_t i = 0; i < kBrickLines; ++i, at += lines.pitch) {
        __m512i limbs = _mm512_maskz_loadu_epi16((DenseInDepth ? line + i < lines.count : i < depth) ? lanes : 0, at);
        if constexpr (!DenseInDepth) {
          const __mmask16 later = i + kBrickLines < depth ? static_cast<__mmask16>(lanes) : 0;
          limbs = _mm512_inserti64x4(limbs, _mm256_maskz_loadu_epi16(later, at + kBrickLines * lines.pitch), 1);
        }
        magnitudes.note(limbs);
        _mm512_store_si512(&brick.vectors[i], _mm512_permutexvar_epi16(halves_in_turn, limbs));
      }
      if (is_right == DenseInDepth) turn(brick);
    }
  }
  magnitudes.add_to(seen);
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
    case kBFloat16: return (lines.dense_in_depth ? pack_limbs<true> : pack_limbs<false>)(course, lines, is_right, seen);
    case kFloat16: return pack_floats<kFloat16, 2>(course, lines, is_right, seen);
    case kFloat:
      if (limbs == kMostLimbs) return pack_floats<kFloat, 3>(course, lines, is_right, seen);
      return (limbs == 1 ? pack_floats<kFloat, 1> : pack_floats<kFloat, 2>)(course, lines, is_right, seen);
    case kInt8: return (limbs == 2 ? pack_as<kInt8, true, 2> : pack_as<kInt8, true, 3>)(course, lines, is_right, seen);
    default: return (limbs == 2 ? pack_as<kInt4, true, 2> : pack_as<kInt4, true, 3>)(course, lines, is_right, seen);
  }
}

}  // namespace foothill::cpu

#endif

// Multiplying courses of bricks: by AMX, or for BFLOAT16 alone by the dot products of AVX-512.
#include "backend/cpu/bricks/bricks.h"

#ifdef __x86_64__

#include <cpuid.h>
#include <hwy/base.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend/cpu/bricks/intrinsics.h"

namespace foothill::cpu {
namespace {

// AMX's eight registers hold four sums, two bricks of the left and two of the right. GCC's intrinsics for them don't
// tell the compiler that they touch memory.
constexpr int kFirstLeft = 4;
constexpr int kFirstRight = 6;

template <int Register>
HWY_INLINE void load_register(const void* start, int64_t pitch) {
  asm volatile("tileloadd (%1,%2), %%tmm%c0" : : "n"(Register), "r"(start), "r"(pitch) : "memory");
}

// The left passes through once, and should not push the right out of the nearest cache.
template <int Register>
HWY_INLINE void load_passing(const Brick* brick) {
  asm volatile("tileloaddt1 (%1,%2), %%tmm%c0" : : "n"(Register), "r"(brick), "r"(int64_t{kCacheLine}) : "memory");
}

template <int Row, int Column>
HWY_INLINE void add_product() {
  asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0"
               :
               : "n"(2 * Row + Column), "n"(kFirstLeft + Row), "n"(kFirstRight + Column));
}

template <int Sum>
HWY_INLINE float* start_of(FloatRows sums) {
  return sums.row(Sum / 2 * kBrickLines) + Sum % 2 * kBrickLines;
}

template <int... Sums>
HWY_INLINE void load_sums(FloatRows sums, bool adds) {
  if (adds) return (load_register<Sums>(start_of<Sums>(sums), sums.pitch * int64_t{sizeof(float)}), ...);
  asm volatile("tilezero %%tmm0; tilezero %%tmm1; tilezero %%tmm2; tilezero %%tmm3" : :);
}

template <int Sum>
HWY_INLINE void store_sum(FloatRows sums) {
  asm volatile("tilestored %%tmm%c0, (%1,%2)"
               :
               : "n"(Sum), "r"(start_of<Sum>(sums)), "r"(sums.pitch * int64_t{sizeof(float)})
               : "memory");
}

// A null side is in its registers already. Each register is loaded as late as can be, since that waits for its last
// use.
HWY_INLINE void add_term(const Brick* left, const Brick* right) {
  if (left != nullptr) load_passing<kFirstLeft>(left);
  if (right != nullptr) load_register<kFirstRight>(right, kCacheLine);
  add_product<0, 0>();
  if (right != nullptr) load_register<kFirstRight + 1>(right + 1, kCacheLine);
  add_product<0, 1>();
  if (left != nullptr) load_passing<kFirstLeft + 1>(left + 1);
  add_product<1, 0>();
  add_product<1, 1>();
}

// Neighbours in this order share a limb, and the left is loaded once.
constexpr std::array<std::array<int64_t, 2>, 6> kTerms{{{0, 2}, {0, 0}, {0, 1}, {1, 1}, {1, 0}, {2, 0}}};

template <int64_t LeftLimbs, int64_t RightLimbs>
void multiply_by_amx(FloatRows sums, const Brick* left, const Brick* right, int64_t steps, bool adds,
                     Lookahead& ahead) {
  Lookahead own = ahead;
  load_sums<0, 1, 2, 3>(sums, adds);
  for (; steps > 0; --steps, left += 2 * LeftLimbs, right += 2 * RightLimbs) {
    std::array<int64_t, 2> loaded{-1, -1};
#pragma GCC unroll 6
    for (const auto [i, j] : kTerms) {
      if (i >= LeftLimbs || j >= RightLimbs) continue;
      add_term(i == loaded[0] ? nullptr : left + 2 * i, j == loaded[1] ? nullptr : right + 2 * j);
      loaded = {i, j};
    }
    own.step();
  }
  store_sum<0>(sums);
  store_sum<1>(sums);
  store_sum<2>(sums);
  store_sum<3>(sums);
  ahead = own;
}

struct alignas(kCacheLine) Palette {
  std::array<uint8_t, 16> head{1};  // 0 where the registers are not in use
  std::array<uint16_t, 16> row_bytes{64, 64, 64, 64, 64, 64, 64, 64};
  std::array<uint8_t, 16> rows{16, 16, 16, 16, 16, 16, 16, 16};
};

// This may be the program's own thread, and ggml sets a thread's registers up only once.
constinit thread_local Palette earlier_palette;

void configure_registers() {
  static constexpr Palette kPalette;
  asm volatile("sttilecfg %0; ldtilecfg %1" : "=m"(earlier_palette) : "m"(kPalette));
}

void release_registers() { asm volatile("ldtilecfg %0" : : "m"(earlier_palette)); }

[[gnu::target("avx512f,avx512bf16")]] void multiply_by_dot_products(FloatRows sums, const Brick* left,
                                                                    const Brick* right, int64_t steps, bool adds,
                                                                    Lookahead& ahead) {
  constexpr int64_t kRows = kBrickLines / 2;
  for (int64_t first = 0; first < kCourseLines; first += kRows) {
    __m512 held[2 * kRows];
#pragma GCC unroll 16
    for (int64_t n = 0; n < 2 * kRows; ++n)
      held[n] = adds ? _mm512_loadu_ps(sums.row(first + n / 2) + n % 2 * kBrickLines) : _mm512_setzero_ps();
    for (int64_t step = 0; step < steps; ++step) {
      const auto* rows = &left[2 * step + first / kBrickLines].vectors[first % kBrickLines];
      // The next course of the left lies right after this one.
#pragma GCC unroll 8
      for (int64_t r = 0; r < kRows; ++r)
        __builtin_prefetch(
            reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(rows + r) + 2 * steps * sizeof(Brick)), 0, 2);
      for (int64_t i = 0; i < kBrickLines; ++i) {
#pragma GCC unroll 16
        for (int64_t n = 0; n < 2 * kRows; ++n) {
          const __m512i factor = _mm512_set1_epi32(static_cast<int>(rows[n / 2][i]));
          const __m512i columns = _mm512_load_si512(&right[2 * step + n % 2].vectors[i]);
          held[n] = _mm512_dpbf16_ps(held[n], reinterpret_cast<__m512bh>(factor), reinterpret_cast<__m512bh>(columns));
        }
      }
      if (first == 0) ahead.step();
    }
#pragma GCC unroll 16
    for (int64_t n = 0; n < 2 * kRows; ++n) _mm512_storeu_ps(sums.row(first + n / 2) + n % 2 * kBrickLines, held[n]);
  }
}

// eax, ebx, ecx and edx of the extended features.
std::array<unsigned, 4> features(unsigned subleaf) {
  std::array<unsigned, 4> words{};
  __get_cpuid_count(7, subleaf, words.data(), &words[1], &words[2], &words[3]);
  return words;
}

}  // namespace

bool may_use_amx() {
  constexpr unsigned kTilesAndBFloat16 = 1U << 24 | 1U << 22;
  constexpr long kRequestPermission = 0x1023;
  constexpr long kTileData = 18;
  return (features(0)[3] & kTilesAndBFloat16) == kTilesAndBFloat16 &&
         syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}

BrickRoutines brick_routines(Simd simd) {
  constexpr unsigned kDotProducts = 1U << 5;
  if (simd == Simd::kAmx) {
    return {.pack = pack_course,
            .multiply = {{{multiply_by_amx<1, 1>, multiply_by_amx<1, 2>, multiply_by_amx<1, 3>},
                          {multiply_by_amx<2, 1>, multiply_by_amx<2, 2>, multiply_by_amx<2, 3>},
                          {multiply_by_amx<3, 1>, multiply_by_amx<3, 2>, multiply_by_amx<3, 3>}}},
            .begin = configure_registers,
            .end = release_registers};
  }
  if (simd != Simd::kAvx512 || (features(1)[0] & kDotProducts) == 0) return {};
  return {.pack = pack_course, .multiply = {{{multiply_by_dot_products}}}, .thin = thin_routines()};
}

}  // namespace foothill::cpu

#else

foothill::cpu::BrickRoutines foothill::cpu::brick_routines(Simd /*simd*/) { return {}; }

#endif

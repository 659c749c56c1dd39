// A BFLOAT16 product of up to 32 rows, by the dot products of AVX-512. The rows lie in the lanes, and each pair of
// weights is broadcast from where it lies. So the weight is not packed, which would take longer than multiplying it.
#ifdef __x86_64__

#include <hwy/base.h>
#include <hwy/detect_compiler_arch.h>

#include <cstring>

#include "backend/cpu/bricks/half_magnitudes.h"
#include "backend/cpu/bricks/turning.h"

HWY_PUSH_ATTRIBUTES("avx512f,avx512bw,avx512vl,avx512bf16")
namespace foothill::cpu {
namespace {

constexpr int64_t kStepBytes = kBrickDepth * sizeof(uint16_t);
// With more, those whose pitch is a power of two would push each other out of the nearest cache.
constexpr int64_t kColumnsAtOnce = 8;
// Sums of this many steps are then added up, so that the error does not grow in step with the depth.
constexpr int64_t kBlockSteps = 32;

void pack_thin_left(Brick* bricks, const Lines& left, Magnitudes& seen) {
  auto magnitudes = HalfMagnitudes::none();
  for (int64_t step = 0; step < left.depth / kBrickDepth; ++step) {
    for (int64_t first = 0; first < left.count; first += kBrickLines, ++bricks) {
      for (int64_t i = 0; i < kBrickLines; ++i) {
        const __m512i row = first + i < left.count
                                ? _mm512_loadu_si512(left.start + (first + i) * left.pitch + step * kStepBytes)
                                : _mm512_setzero_si512();
        magnitudes.note(row);
        _mm512_store_si512(&bricks->vectors[i], row);
      }
      turn(*bricks);
    }
  }
  magnitudes.add_to(seen);
}

using Columns = std::array<const std::byte*, kColumnsAtOnce>;

// Adds to a vector of `sums` for each column, from `first` on. A column has two running sums, which hide the latency:
// for the two bricks of a step, or with one brick for its even and odd pairs.
template <int64_t Bricks>
HWY_INLINE void add_block(Brick* sums, int64_t first, const Brick* left, const Columns& columns, int64_t ahead,
                          int64_t begin, int64_t end, HalfMagnitudes& magnitudes) {
  __m512 held[2 * kColumnsAtOnce] = {};
  for (int64_t step = begin; step < end; ++step) {
#pragma GCC unroll 8
    for (const std::byte* column : columns) {
      __builtin_prefetch(column + step * kStepBytes + ahead, 0, 2);
      magnitudes.note(_mm512_loadu_si512(column + step * kStepBytes));
    }
#pragma GCC unroll 2
    for (int64_t i = 0; i < kBrickLines; i += 2 / Bricks) {
#pragma GCC unroll 16
      for (int64_t n = 0; n < 2 * kColumnsAtOnce; ++n) {
        const int64_t pair = i + (Bricks == 1 ? n % 2 : 0);
        int weights = 0;
        std::memcpy(&weights, columns[n / 2] + step * kStepBytes + pair * 4, sizeof weights);
        const __m512i rows = _mm512_load_si512(&left[step * Bricks + n % Bricks].vectors[pair]);
        held[n] = _mm512_dpbf16_ps(held[n], reinterpret_cast<__m512bh>(rows),
                                   reinterpret_cast<__m512bh>(_mm512_set1_epi32(weights)));
      }
    }
  }
#pragma GCC unroll 16
  for (int64_t n = 0; n < 2 * kColumnsAtOnce; ++n) {
    void* sum = &sums[n % Bricks].vectors[first + n / 2];
    _mm512_store_ps(sum, _mm512_load_ps(sum) + held[n]);
  }
}

template <int64_t Bricks>
void multiply_thin_as(FloatRows sums, const Brick* left, const Lines& right, Magnitudes& seen) {
  auto magnitudes = HalfMagnitudes::none();
  const int64_t steps = right.depth / kBrickDepth;
  for (int64_t column = 0; column < right.count; column += kBrickLines) {
    std::array<Brick, Bricks> by_column{};
    for (int64_t first = 0; first < kBrickLines; first += kColumnsAtOnce) {
      Columns columns;
      for (int64_t c = 0; c < kColumnsAtOnce; ++c)
        columns[c] = right.start + std::min(column + first + c, right.count - 1) * right.pitch;
      for (int64_t step = 0; step < steps; step += kBlockSteps) {
        add_block<Bricks>(by_column.data(), first, left, columns, kColumnsAtOnce * right.pitch, step,
                          std::min(steps, step + kBlockSteps), magnitudes);
      }
    }
    for (Brick& brick : by_column) turn(brick);
    for (int64_t row = 0; row < Bricks * kBrickLines; ++row)
      _mm512_storeu_ps(sums.row(row) + column,
                       _mm512_load_ps(&by_column[row / kBrickLines].vectors[row % kBrickLines]));
  }
  magnitudes.add_to(seen);
}

}  // namespace
}  // namespace foothill::cpu
HWY_POP_ATTRIBUTES

foothill::cpu::ThinRoutines foothill::cpu::thin_routines() {
  return {pack_thin_left, {multiply_thin_as<1>, multiply_thin_as<2>}};
}

#endif

#include "backend/cpu/matrix_routines.h"

#include <algorithm>
#include <cmath>

namespace foothill::cpu {
namespace {

constexpr int64_t kScalarPanelWidth = 16;

void multiply_plainly(FloatRows sums, FloatRows left, FloatRows panel, int64_t rows, int64_t depth, bool adds) {
  for (int64_t r = 0; r < rows; ++r) {
    std::array<float, kScalarPanelWidth> row{};
    if (adds) std::copy_n(sums.row(r), kScalarPanelWidth, row.begin());
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t c = 0; c < kScalarPanelWidth; ++c) row[c] += left.row(r)[k] * panel.row(k)[c];
    }
    std::ranges::copy(row, sums.row(r));
  }
}

void transpose_plainly(FloatRows to, FloatRows from, int64_t rows, int64_t columns) {
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = 0; c < columns; ++c) to.row(r)[c] = from.row(c)[r];
  }
}

void widen_nibbles_plainly(float* to, const std::byte* from, int64_t bytes) {
  for (int64_t n = 0; n < 2 * bytes; ++n) to[n] = nibble_at(from, n);
}

void scale_panel_plainly(FloatRows panel, int64_t rows, const float* zero_points, const float* scales) {
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = 0; c < kScalarPanelWidth; ++c) panel.row(r)[c] = (panel.row(r)[c] + zero_points[c]) * scales[c];
  }
}

float weigh_plainly(float* products, const float* bias, int64_t count, float scale, RunningSoftmax& softmax) {
  float largest = softmax.largest;
  for (int64_t i = 0; i < count; ++i) {
    products[i] = bias[i] == kUnseen ? kUnseen : products[i] * scale + bias[i];
    largest = std::max(largest, products[i]);
  }
  const float shift = largest == kUnseen ? 0 : largest;
  const float shrink = std::exp(softmax.largest - shift);
  float total = 0;
  for (int64_t i = 0; i < count; ++i) total += products[i] = std::exp(products[i] - shift);
  softmax = {largest, softmax.total * shrink + total};
  return shrink;
}

template <Simd Target>
void use_vectors(MatrixRoutines& routines, Simd simd) {
  if (simd < Target) return;
  add_panel_routines<Target>(routines);
  add_dot_routines<Target>(routines);
  add_softmax_routine<Target>(routines);
  routines.patches = vector_patch_routines<Target>();
}

}  // namespace

MatrixRoutines matrix_routines(Simd simd) {
  MatrixRoutines routines{.panel_width = kScalarPanelWidth,
                          .multiply = multiply_plainly,
                          .transpose = transpose_plainly,
                          .widen_nibbles = widen_nibbles_plainly,
                          .scale_panel = scale_panel_plainly,
                          .weigh = weigh_plainly,
                          .bytes = byte_routines(simd),
                          .patches = plain_patch_routines()};
#ifdef __x86_64__
  use_vectors<Simd::kAvx2>(routines, simd);
  use_vectors<Simd::kAvx512>(routines, simd);
#else
  use_vectors<Simd::kNeon>(routines, simd);
#endif
  return routines;
}

}  // namespace foothill::cpu

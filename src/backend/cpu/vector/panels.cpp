// Packing panels and multiplying by them, for the target that FOOTHILL_TARGET names.
#include "backend/cpu/matrix_routines.h"
#include "backend/cpu/vector/floats.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu {
namespace {

using namespace HWY_NAMESPACE;

constexpr int64_t kWidth = kLanes;
static_assert(kWidth <= kMostLanes);
// The sums take three quarters of the registers. AVX2 has 16, and the other targets have 32.
constexpr int64_t kPanelVectors = HWY_TARGET == HWY_AVX2 ? 2 : 4;

template <int64_t Rows>
HWY_NOINLINE void multiply_rows(FloatRows sums, FloatRows left, FloatRows panel, int64_t depth, bool adds) {
  V held[Rows][kPanelVectors];
#pragma GCC unroll 8
  for (int64_t r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
    for (int64_t v = 0; v < kPanelVectors; ++v)
      held[r][v] = adds ? hn::LoadU(kFloats, sums.row(r) + v * kWidth) : hn::Zero(kFloats);
  }
  const auto add_depth = [&](int64_t k) HWY_ATTR {
    V right[kPanelVectors];
#pragma GCC unroll 4
    for (int64_t v = 0; v < kPanelVectors; ++v) right[v] = hn::LoadU(kFloats, panel.row(k) + v * kWidth);
#pragma GCC unroll 8
    for (int64_t r = 0; r < Rows; ++r) {
      const V factor = hn::Set(kFloats, left.row(r)[k]);
#pragma GCC unroll 4
      for (int64_t v = 0; v < kPanelVectors; ++v) held[r][v] = hn::MulAdd(factor, right[v], held[r][v]);
    }
  };
  // The rows of `left` are too short for the processor's own prefetcher, so the next call's are fetched here.
  constexpr int64_t kLine = kCacheLine / sizeof(float);
  for (int64_t first = 0; first < depth; first += kLine) {
#pragma GCC unroll 8
    for (int64_t r = 0; r < Rows; ++r)
      __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(left.row(r) + first) +
                                                       kPanelRows * left.pitch * sizeof(float)));
    const int64_t end = std::min(first + kLine, depth);
#pragma GCC unroll 2
    for (int64_t k = first; k < end; ++k) add_depth(k);
  }
#pragma GCC unroll 8
  for (int64_t r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
    for (int64_t v = 0; v < kPanelVectors; ++v) hn::StoreU(held[r][v], kFloats, sums.row(r) + v * kWidth);
  }
}

void multiply(FloatRows sums, FloatRows left, FloatRows panel, int64_t rows, int64_t depth, bool adds) {
  static constexpr std::array<decltype(&multiply_rows<1>), kPanelRows> kByRows{
      multiply_rows<1>, multiply_rows<2>, multiply_rows<3>, multiply_rows<4>, multiply_rows<5>, multiply_rows<6>};
  for (int64_t r = 0; r < rows; r += kPanelRows)
    kByRows[std::min(kPanelRows, rows - r) - 1](sums.from(r, 0), left.from(r, 0), panel, depth, adds);
}

// Four FLOATs from each of the rows 0, 4, 8, ...
template <class Tag>
HWY_INLINE hn::Vec<Tag> every_fourth_row(Tag tag, FloatRows from) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::LoadU(tag, from.start);
  } else {
    constexpr hn::Half<Tag> kHalf;
    return hn::Combine(tag, every_fourth_row(kHalf, from.from(hn::MaxLanes(kHalf), 0)), every_fourth_row(kHalf, from));
  }
}

// Squares of 4 by 4 turn side by side, since shuffles within 16 bytes are the cheap ones on every target.
void transpose(FloatRows to, FloatRows from, int64_t rows, int64_t columns) {
  const int64_t whole_rows = rows / 4 * 4;
  const int64_t whole_columns = columns / kWidth * kWidth;
  for (int64_t c = 0; c < whole_columns; c += kWidth) {
    for (int64_t r = 0; r < whole_rows; r += 4) {
      V in[4];
#pragma GCC unroll 4
      for (int64_t k = 0; k < 4; ++k) in[k] = every_fourth_row(kFloats, from.from(c + k, r));
      const V low02 = hn::InterleaveLower(kFloats, in[0], in[2]);
      const V low13 = hn::InterleaveLower(kFloats, in[1], in[3]);
      const V high02 = hn::InterleaveUpper(kFloats, in[0], in[2]);
      const V high13 = hn::InterleaveUpper(kFloats, in[1], in[3]);
      hn::StoreU(hn::InterleaveLower(kFloats, low02, low13), kFloats, to.row(r) + c);
      hn::StoreU(hn::InterleaveUpper(kFloats, low02, low13), kFloats, to.row(r + 1) + c);
      hn::StoreU(hn::InterleaveLower(kFloats, high02, high13), kFloats, to.row(r + 2) + c);
      hn::StoreU(hn::InterleaveUpper(kFloats, high02, high13), kFloats, to.row(r + 3) + c);
    }
  }
  for (int64_t r = whole_columns == columns ? whole_rows : 0; r < rows; ++r) {
    for (int64_t c = r < whole_rows ? whole_columns : 0; c < columns; ++c) to.row(r)[c] = from.row(c)[r];
  }
}

void widen_nibbles(float* to, const std::byte* from, int64_t bytes) {
  constexpr hn::RebindToSigned<Floats> kIntegers;
  constexpr hn::Rebind<uint8_t, Floats> kBytes;
  int64_t done = 0;
  for (; done + kWidth <= bytes; done += kWidth) {
    const auto both = hn::PromoteTo(kIntegers, hn::LoadU(kBytes, reinterpret_cast<const uint8_t*>(from) + done));
    hn::StoreInterleaved2(hn::ConvertTo(kFloats, hn::ShiftRight<28>(hn::ShiftLeft<28>(both))),
                          hn::ConvertTo(kFloats, hn::ShiftRight<28>(hn::ShiftLeft<24>(both))), kFloats, to + 2 * done);
  }
  for (int64_t n = 2 * done; n < 2 * bytes; ++n) to[n] = nibble_at(from, n);
}

void scale_panel(FloatRows panel, int64_t rows, const float* zero_points, const float* scales) {
  for (int64_t c = 0; c < kPanelVectors * kWidth; c += kWidth) {
    const V zero_point = hn::LoadU(kFloats, zero_points + c);
    const V scale = hn::LoadU(kFloats, scales + c);
#pragma GCC unroll 4
    for (int64_t r = 0; r < rows; ++r)
      hn::StoreU(hn::Mul(hn::Add(hn::LoadU(kFloats, panel.row(r) + c), zero_point), scale), kFloats, panel.row(r) + c);
  }
}

}  // namespace
}  // namespace foothill::cpu
HWY_AFTER_NAMESPACE();

namespace foothill::cpu {

template <>
void add_panel_routines<Simd::FOOTHILL_TARGET>(MatrixRoutines& routines) {
  routines.lanes = kWidth;
  routines.panel_width = kPanelVectors * kWidth;
  routines.multiply = multiply;
  routines.transpose = transpose;
  routines.widen_nibbles = widen_nibbles;
  routines.scale_panel = scale_panel;
}

}  // namespace foothill::cpu

// FLOAT vectors of the target that this file is compiled for: reading, computing and writing them.
#pragma once

#include <hwy/highway.h>

#include "backend/cpu/instruction_set.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using V = hn::Vec<Floats>;

inline constexpr Floats kFloats;
inline constexpr hn::RebindToUnsigned<Floats> kWords;
inline constexpr hn::Rebind<hwy::float16_t, Floats> kHalves;
inline constexpr hn::Rebind<uint16_t, Floats> kHalfBits;
inline constexpr hn::Repartition<uint16_t, Floats> kPairedHalfBits;
inline constexpr size_t kLanes = hn::MaxLanes(kFloats);
// Both calling conventions pass eight vectors in registers.
inline constexpr size_t kRegisters = 8;
inline constexpr size_t kBlock = kRegisters * kLanes;

template <Format F>
HWY_INLINE V widened(hn::Vec<decltype(kHalfBits)> bits) {
  if constexpr (F == Format::kFloat16) return hn::PromoteTo(kFloats, hn::BitCast(kHalves, bits));
  return hn::BitCast(kFloats, hn::ShiftLeft<16>(hn::PromoteTo(kWords, bits)));
}

template <Format F>
HWY_INLINE V read(const std::byte* block, size_t k) {
  if constexpr (F == Format::kUniform) {
    return hn::Set(kFloats, *reinterpret_cast<const float*>(block));
  } else if constexpr (F == Format::kFloat) {
    return hn::LoadU(kFloats, reinterpret_cast<const float*>(block) + k * kLanes);
  } else {
    return widened<F>(hn::LoadU(kHalfBits, reinterpret_cast<const uint16_t*>(block) + k * kLanes));
  }
}

// The nearest BFLOAT16 in the upper half of each lane. A NaN survives only if its lower half is 0.
HWY_INLINE V round_upper_half(V x) {
  const auto bits = hn::BitCast(kWords, x);
  const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(kWords, 1));
  return hn::BitCast(kFloats, hn::Add(hn::Add(bits, hn::Set(kWords, 0x7FFF)), odd));
}

HWY_INLINE V with_plain_nans(V x) {
  return hn::IfThenElse(hn::IsNaN(x), hn::BitCast(kFloats, hn::Set(kWords, 0x7FC00000)), x);
}

// Highway's own conversion truncates in some releases.
HWY_INLINE V bfloat16_above(V x) { return round_upper_half(with_plain_nans(x)); }

template <Format F>
HWY_INLINE V pack(V low, V high) {
  if constexpr (F == Format::kFloat16) {
    return hn::BitCast(kFloats, hn::Combine(kPairedHalfBits, hn::BitCast(kHalfBits, hn::DemoteTo(kHalves, high)),
                                            hn::BitCast(kHalfBits, hn::DemoteTo(kHalves, low))));
  } else {
    return hn::BitCast(kFloats, hn::ConcatOdd(kPairedHalfBits, hn::BitCast(kPairedHalfBits, bfloat16_above(high)),
                                              hn::BitCast(kPairedHalfBits, bfloat16_above(low))));
  }
}

HWY_INLINE bool streams(const Step& step, const Frame& frame) { return (frame.streamed >> step.out.base & 1U) != 0; }

template <bool Streaming>
HWY_INLINE void write(V x, std::byte* block, size_t k) {
  float* to = reinterpret_cast<float*>(block) + k * kLanes;
  if constexpr (Streaming) return hn::Stream(x, kFloats, to);
  hn::StoreU(x, kFloats, to);
}

template <Primitive P>
HWY_INLINE V compute(V a, V b) {
  using enum Primitive;
  const V one = hn::Set(kFloats, 1);
  if constexpr (P == kNeg) return hn::Neg(a);
  if constexpr (P == kAbs) return hn::Abs(a);
  if constexpr (P == kSqrt) return hn::Sqrt(a);
  if constexpr (P == kFloor) return hn::Floor(a);
  if constexpr (P == kCeil) return hn::Ceil(a);
  if constexpr (P == kRound) return hn::Round(a);
  if constexpr (P == kTrunc) return hn::Trunc(a);
  if constexpr (P == kAdd) return hn::Add(a, b);
  if constexpr (P == kSub) return hn::Sub(a, b);
  if constexpr (P == kMul) return hn::Mul(a, b);
  if constexpr (P == kDiv) return hn::Div(a, b);
  if constexpr (P == kEq) return hn::IfThenElseZero(hn::Eq(a, b), one);
  if constexpr (P == kNe) return hn::IfThenZeroElse(hn::Eq(a, b), one);
  if constexpr (P == kLt) return hn::IfThenElseZero(hn::Lt(a, b), one);
  if constexpr (P == kLe) return hn::IfThenElseZero(hn::Le(a, b), one);
  // The processors' own minimum and maximum disagree about NaN and about -0.
  if constexpr (P == kMin || P == kMax) {
    const V apart = hn::IfThenElse(hn::Or(P == kMin ? hn::Lt(a, b) : hn::Lt(b, a), hn::IsNaN(a)), a, b);
    return hn::IfThenElse(hn::Eq(a, b), P == kMin ? hn::Or(a, b) : hn::And(a, b), apart);
  }
}

}  // namespace foothill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

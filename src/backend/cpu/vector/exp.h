// FLOAT's exponential, and the parts that the other functions share with it.
#pragma once

#include <numbers>

#include "backend/cpu/vector/floats.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::HWY_NAMESPACE {

using std::numbers::ln2, std::numbers::log2e;

// The coefficients go from the constant one upwards.
template <class Vector, class... Higher>
HWY_INLINE Vector polynomial(Vector x, double lowest, Higher... higher) {
  const Vector first = hn::Set(hn::DFromV<Vector>(), static_cast<hn::TFromV<Vector>>(lowest));
  if constexpr (sizeof...(higher) > 0) return hn::MulAdd(polynomial(x, higher...), x, first);
  return first;
}

// Unlike the processors' own, these keep a NaN.
template <class Vector>
HWY_INLINE Vector at_most(Vector x, hn::TFromV<Vector> limit) {
  const Vector limits = hn::Set(hn::DFromV<Vector>(), limit);
  return hn::IfThenElse(hn::Gt(x, limits), limits, x);
}
template <class Vector>
HWY_INLINE Vector at_least(Vector x, hn::TFromV<Vector> limit) {
  const Vector limits = hn::Set(hn::DFromV<Vector>(), limit);
  return hn::IfThenElse(hn::Lt(x, limits), limits, x);
}

// A sum this large has no fraction, and its low bits are the whole part plus twice the exponent's bias.
inline constexpr float kShifter = 0x1.8p23F + 2 * 127;

inline constexpr float kLn2High = 0x1.62e4p-1F;  // short enough that its product with n is exact
inline constexpr float kLn2Low = static_cast<float>(ln2 - kLn2High);

// e^x is 2^n e^r, for the whole n that leaves r within ln(2) / 2 of 0. This is n + kShifter.
HWY_INLINE V shifted_multiple(V x) {
  return hn::MulAdd(x, hn::Set(kFloats, static_cast<float>(log2e)), hn::Set(kFloats, kShifter));
}

HWY_INLINE V exp_near_zero(V r) { return polynomial(r, 1, 1, 1 / 2., 1 / 6., 1 / 24., 1 / 120., 1 / 720., 1 / 5040.); }

// Returns e^r, and gives n + kShifter.
HWY_INLINE V exp_of_rest(V x, V& shifted) {
  shifted = shifted_multiple(x);
  const V n = hn::Sub(shifted, hn::Set(kFloats, kShifter));
  return exp_near_zero(hn::NegMulAdd(n, hn::Set(kFloats, kLn2Low), hn::NegMulAdd(n, hn::Set(kFloats, kLn2High), x)));
}

// 2^n times the power.
HWY_INLINE V scaled(V power, V shifted) {
#if HWY_TARGET == HWY_AVX3
  return V{_mm512_scalef_ps(power.raw, hn::Sub(shifted, hn::Set(kFloats, kShifter)).raw)};
#else
  // 2^n is two factors, since it may be beyond a FLOAT when the result is not.
  const auto both = hn::BitCast(kWords, shifted);
  const auto half = hn::ShiftRight<1>(both);
  return hn::Mul(hn::Mul(power, hn::BitCast(kFloats, hn::ShiftLeft<23>(half))),
                 hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::Sub(both, half))));
#endif
}

// For a result that is a normal number, or NaN.
HWY_INLINE V normal_exp_of(V x) {
  V shifted = x;
  const V power = exp_of_rest(x, shifted);
  return hn::Mul(power,
                 hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::Sub(hn::BitCast(kWords, shifted), hn::Set(kWords, 127)))));
}

HWY_INLINE V exp_of(V x) {
  V shifted = x;
  const V power = exp_of_rest(at_least(at_most(x, 89), -104), shifted);
  return scaled(power, shifted);
}

}  // namespace foothill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

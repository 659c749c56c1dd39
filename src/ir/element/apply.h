// Each primitive on one element of each compute type.
#pragma once

#include "ir/element/complex.h"
#include "ir/element/convert.h"
#include "ir/element/primitive.h"

namespace foothill::element {

template <class T>
inline constexpr bool kIsComputed =
    kIsFloating<T> || kIsComplex<T> || kSame<T, int> || kSame<T, Int64> || kSame<T, UInt64>;

template <class T>
inline constexpr bool kIsNarrowInteger = kSame<T, signed char> || kSame<T, unsigned char> || kSame<T, short> ||
                                         kSame<T, unsigned short> || kSame<T, unsigned>;

// Whether apply<P> exists for T.
template <class T>
constexpr bool has(Primitive p) {
  using P = Primitive;
  if (p == P::kPhilox) return kSame<T, Int64>;
  if (is_complex_only(p)) return kIsComplex<T>;
  if (kIsFloating<T>) return p <= P::kFmod || p == P::kSelect;
  if (kIsNarrowInteger<T>) return is_modular(p);
  if (!kIsComplex<T>) return kIsComputed<T> && (p <= P::kAbs || p >= P::kPow);
  const bool function = p == P::kExp || (p >= P::kLog && p <= P::kLog10) || (p >= P::kSin && p <= P::kTan) ||
                        p == P::kSinh || p == P::kCosh;
  return p <= P::kSqrt || function || (p >= P::kPow && p <= P::kDiv) || p == P::kEq || p == P::kNe || p == P::kSelect;
}

// CUDA's log10, tan, sinh, erfc, atan2 and pow of a float can be more than 2 units off, so those go through double.
template <Primitive P, class T>
inline T transcendental(T a, T b) {
  if constexpr (P == Primitive::kExp) return exp(a);
  if constexpr (P == Primitive::kExpm1) return expm1(a);
  if constexpr (P == Primitive::kLog) return log(a);
  if constexpr (P == Primitive::kLog2) return log2(a);
  if constexpr (P == Primitive::kLog1p) return log1p(a);
  if constexpr (P == Primitive::kSin) return sin(a);
  if constexpr (P == Primitive::kCos) return cos(a);
  if constexpr (P == Primitive::kAsin) return asin(a);
  if constexpr (P == Primitive::kAcos) return acos(a);
  if constexpr (P == Primitive::kAtan) return atan(a);
  if constexpr (P == Primitive::kCosh) return cosh(a);
  if constexpr (P == Primitive::kTanh) return tanh(a);
  if constexpr (P == Primitive::kErf) return erf(a);
  if constexpr (P == Primitive::kLog10) return static_cast<T>(log10(static_cast<double>(a)));
  if constexpr (P == Primitive::kTan) return static_cast<T>(tan(static_cast<double>(a)));
  if constexpr (P == Primitive::kSinh) return static_cast<T>(sinh(static_cast<double>(a)));
  if constexpr (P == Primitive::kErfc) return static_cast<T>(erfc(static_cast<double>(a)));
  if constexpr (P == Primitive::kAtan2) return static_cast<T>(atan2(static_cast<double>(a), static_cast<double>(b)));
  if constexpr (P == Primitive::kPow) return static_cast<T>(pow(static_cast<double>(a), static_cast<double>(b)));
}

// NaN wins, and -0 is below +0.
template <class T>
inline T lesser(T a, T b) {
  const T tie = copysign(static_cast<T>(1), a) < 0 ? a : b;
  const T apart = a < b || a != a ? a : b;  // NOLINT(misc-redundant-expression)
  return a == b ? tie : apart;
}

template <Primitive P, class T>
inline T on_floating(T a, T b) {
  if constexpr (P == Primitive::kNeg) return -a;
  if constexpr (P == Primitive::kAbs) return fabs(a);
  if constexpr (P == Primitive::kSqrt) return sqrt(a);
  if constexpr (P == Primitive::kFloor) return floor(a);
  if constexpr (P == Primitive::kCeil) return ceil(a);
  if constexpr (P == Primitive::kRound) return rint(a);
  if constexpr (P == Primitive::kTrunc) return trunc(a);
  if constexpr (P == Primitive::kAdd) return a + b;
  if constexpr (P == Primitive::kSub) return a - b;
  if constexpr (P == Primitive::kMul) return a * b;
  if constexpr (P == Primitive::kDiv) return a / b;
  if constexpr (P == Primitive::kMin) return lesser(a, b);
  if constexpr (P == Primitive::kMax) return -lesser(-a, -b);
  if constexpr (P == Primitive::kFmod) return fmod(a, b);
  if constexpr (is_transcendental(P)) return transcendental<P>(a, b);
}

// A negative exponent truncates toward zero, as a division does.
template <class T>
inline T integer_power(T base, T exponent) {
  if constexpr (!kSame<T, UInt64>) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
  }
  UInt64 result = 1;
  auto factor = static_cast<UInt64>(base);
  for (auto rest = static_cast<UInt64>(exponent); rest != 0; rest >>= 1, factor *= factor) {
    if ((rest & 1) != 0) result *= factor;
  }
  return static_cast<T>(result);
}

unsigned unsigned_like(int);
unsigned unsigned_like(unsigned);
UInt64 unsigned_like(Int64);
UInt64 unsigned_like(UInt64);

// Everything wraps and nothing traps.
template <Primitive P, class T>
inline T on_integer(T a, T b) {
  constexpr bool kSigned = !kSame<T, UInt64>;
  using Unsigned = decltype(unsigned_like(a));
  const auto x = static_cast<Unsigned>(+a);
  const auto y = static_cast<Unsigned>(+b);
  const auto negated = static_cast<T>(0 - x);
  if constexpr (P == Primitive::kNeg) return negated;
  if constexpr (P == Primitive::kAbs) return kSigned && a < 1 ? negated : a;
  if constexpr (P == Primitive::kAdd) return static_cast<T>(x + y);
  if constexpr (P == Primitive::kSub) return static_cast<T>(x - y);
  if constexpr (P == Primitive::kMul) return static_cast<T>(x * y);
  if constexpr (P == Primitive::kMin) return a < b ? a : b;
  if constexpr (P == Primitive::kMax) return a < b ? b : a;
  if constexpr (P == Primitive::kPow) return integer_power(a, b);
  if constexpr (P == Primitive::kDiv) {
    if (b == 0) return 0;
    return kSigned && b == static_cast<T>(-1) ? negated : a / b;
  }
  if constexpr (P == Primitive::kFmod) return b == 0 || (kSigned && b == static_cast<T>(-1)) ? 0 : a % b;
  if constexpr (P == Primitive::kAnd) return static_cast<T>(x & y);
  if constexpr (P == Primitive::kOr) return static_cast<T>(x | y);
  if constexpr (P == Primitive::kXor) return static_cast<T>(x ^ y);
  constexpr Unsigned kLastBit = 8 * sizeof(T) - 1;
  if constexpr (P == Primitive::kShiftLeft) return y > kLastBit ? 0 : static_cast<T>(x << y);
  if constexpr (P == Primitive::kShiftRight) return y > kLastBit ? a >> kLastBit >> 1 : a >> y;
}

// The first half of Philox4x32-10 (Salmon et al., 2011). The position and the offset are the two halves of its counter,
// so no two offsets give sequences that overlap.
inline Int64 philox(UInt64 position, UInt64 offset, UInt64 seed) {
  constexpr UInt64 kLow = 0xFFFFFFFFU;
  UInt64 c0 = position & kLow, c1 = position >> 32, c2 = offset & kLow, c3 = offset >> 32;
  UInt64 k0 = seed & kLow, k1 = seed >> 32;
  for (int round = 0; round < 10; ++round, k0 += 0x9E3779B9U, k1 += 0xBB67AE85U) {
    const UInt64 first = c0 * 0xD2511F53U;
    const UInt64 second = c2 * 0xCD9E8D57U;
    c0 = (second >> 32 ^ c1 ^ k0) & kLow;
    c1 = second & kLow;
    c2 = (first >> 32 ^ c3 ^ k1) & kLow;
    c3 = first & kLow;
  }
  return static_cast<Int64>(c1 << 32 | c0);
}

template <Primitive P, class T>
inline T on_complex(T a, T b) {
  const Wide x = convert<Wide>(a);
  const Wide y = convert<Wide>(b);
  if constexpr (P == Primitive::kNeg) return {-a.re, -a.im};
  if constexpr (P == Primitive::kAdd) return {a.re + b.re, a.im + b.im};
  if constexpr (P == Primitive::kSub) return {a.re - b.re, a.im - b.im};
  if constexpr (P == Primitive::kMul) return multiply(a, b);
  if constexpr (P == Primitive::kDiv) return convert<T>(kSame<T, Wide> ? divide(x, y) : divide_unscaled(x, y));
  if constexpr (P == Primitive::kAbs) return convert<T>(hypot(x.re, x.im));
  if constexpr (P == Primitive::kSqrt) return convert<T>(complex_sqrt(x));
  if constexpr (P == Primitive::kExp) return convert<T>(complex_exp(x));
  if constexpr (P == Primitive::kLog) return convert<T>(complex_log(x));
  if constexpr (P == Primitive::kLog2) return convert<T>(complex_log2(x));
  if constexpr (P == Primitive::kLog10) return convert<T>(complex_log10(x));
  if constexpr (P == Primitive::kSin) return convert<T>(complex_sin(x));
  if constexpr (P == Primitive::kCos) return convert<T>(complex_cos(x));
  if constexpr (P == Primitive::kTan) return convert<T>(complex_tan(x));
  if constexpr (P == Primitive::kSinh) return convert<T>(complex_sinh(x));
  if constexpr (P == Primitive::kCosh) return convert<T>(complex_cosh(x));
  if constexpr (P == Primitive::kAsinh) return convert<T>(complex_asinh(x));
  if constexpr (P == Primitive::kAcosh) return convert<T>(complex_acosh(x));
  if constexpr (P == Primitive::kAtanh) return convert<T>(complex_atanh(x));
  if constexpr (P == Primitive::kPow) return convert<T>(complex_pow(x, y));
}

template <class T>
inline bool equal(T a, T b) {
  if constexpr (kIsComplex<T>) {
    return a.re == b.re && a.im == b.im;
  } else {
    return a == b;
  }
}

template <Primitive P, class T>
inline T apply(T a, T b = {}, T c = {}) {
  if constexpr (P == Primitive::kSelect) {
    return equal(a, T{}) ? c : b;
  } else if constexpr (P == Primitive::kPhilox) {
    return philox(a, b, c);
  } else if constexpr (P == Primitive::kEq || P == Primitive::kNe) {
    return equal(a, b) == (P == Primitive::kEq) ? convert<T>(1) : T{};
  } else if constexpr (P == Primitive::kLt) {
    return a < b ? convert<T>(1) : T{};
  } else if constexpr (P == Primitive::kLe) {
    return a <= b ? convert<T>(1) : T{};
  } else if constexpr (kIsComplex<T>) {
    return on_complex<P>(a, b);
  } else if constexpr (kIsFloating<T>) {
    return on_floating<P>(a, b);
  } else {
    return on_integer<P>(a, b);
  }
}

}  // namespace foothill::element

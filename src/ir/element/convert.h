// Element types, and conversions between them.
#pragma once

#ifndef __CUDACC_RTC__
#include <math.h>
#include <string.h>
#endif

namespace foothill::element {

using Int64 = long long;
using UInt64 = unsigned long long;

// Any non-zero byte is true.
enum class Bool : unsigned char {};
enum class Float16 : unsigned short {};
enum class BFloat16 : unsigned short {};

template <class T>
struct Complex {
  T re, im;
};

template <class A, class B>
inline constexpr bool kSame = false;
template <class A>
inline constexpr bool kSame<A, A> = true;
template <class T>
inline constexpr bool kIsFloating = kSame<T, float> || kSame<T, double>;
template <class T>
inline constexpr bool kIsComplex = kSame<T, Complex<float>> || kSame<T, Complex<double>>;

template <class To, class From>
inline To from_bits(From value) {
  To result;
  memcpy(&result, &value, sizeof result);
  return result;
}

inline float widen(BFloat16 value) { return from_bits<float>(static_cast<unsigned>(value) << 16); }

inline BFloat16 to_bfloat16(float value) {
  const auto bits = from_bits<unsigned>(value);
  const unsigned rounded = value != value ? bits | 0x400000U : bits + 0x7FFFU + (bits >> 16 & 1U);
  return static_cast<BFloat16>(rounded >> 16);
}

#ifdef __CUDA_ARCH__
inline float widen(Float16 value) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(static_cast<unsigned short>(value)));
  return result;
}

inline Float16 to_float16(float value) {
  unsigned short result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result) : "f"(value));
  return static_cast<Float16>(result);
}
#else
// Both directions use integer steps or exact products alone, so the rounding mode does not matter.
inline float widen(Float16 value) {
  const unsigned sign = (static_cast<unsigned>(value) & 0x8000U) << 16;
  const unsigned magnitude = static_cast<unsigned>(value) & 0x7FFFU;
  if (magnitude >= 0x7C00U) return from_bits<float>(sign | 0x7F800000U | magnitude << 13);
  if (magnitude >= 0x400U) return from_bits<float>(sign | (magnitude + (112U << 10)) << 13);
  return from_bits<float>(sign | from_bits<unsigned>(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F));
}

inline Float16 to_float16(float value) {
  const unsigned sign = from_bits<unsigned>(value) >> 16 & 0x8000U;
  const unsigned magnitude = from_bits<unsigned>(value) & 0x7FFFFFFFU;
  const unsigned exponent = magnitude >> 23;
  if (magnitude > 0x7F800000U) return static_cast<Float16>(sign | 0x7E00U | (magnitude >> 13 & 0x3FFU));
  if (exponent > 142) return static_cast<Float16>(sign | 0x7C00U);
  if (exponent < 102) return static_cast<Float16>(sign);
  const bool subnormal = exponent < 113;
  const unsigned wide = subnormal ? (magnitude & 0x7FFFFFU) | 0x800000U : magnitude - (112U << 23);
  const unsigned dropped = subnormal ? 126 - exponent : 13;
  return static_cast<Float16>(sign | (wide + (1U << (dropped - 1)) - 1 + (wide >> dropped & 1U)) >> dropped);
}
#endif

// Truncates toward zero and saturates. NaN gives 0.
template <class To, class From>
inline To saturate(From value) {
  constexpr bool kSigned = static_cast<To>(-1) < static_cast<To>(1);
  constexpr auto kHighest = static_cast<To>(~0ULL >> (64 - 8 * sizeof(To) + kSigned));
  constexpr auto kLowest = static_cast<To>(~kHighest);
  // As a From, kHighest is exact or rounds up to the first value out of range.
  const bool high = value >= static_cast<From>(kHighest);
  const bool low = value <= static_cast<From>(kLowest);
  const bool is_nan = value != value;  // NOLINT(misc-redundant-expression)
  const auto inside = static_cast<To>(high || low || is_nan ? static_cast<From>(0) : value);
  const To not_high = low ? kLowest : inside;
  return high ? kHighest : not_high;
}

template <class To, class From>
inline To convert(From value) {
  if constexpr (kSame<To, From>) {
    return value;
  } else if constexpr (kSame<From, Bool>) {
    return convert<To>(static_cast<int>(value != Bool{}));
  } else if constexpr (kSame<From, Float16> || kSame<From, BFloat16>) {
    return convert<To>(widen(value));
  } else if constexpr (kIsComplex<From> && kIsComplex<To>) {
    return {static_cast<decltype(To::re)>(value.re), static_cast<decltype(To::re)>(value.im)};
  } else if constexpr (kIsComplex<From> && kSame<To, Bool>) {
    return static_cast<Bool>(value.re != 0 || value.im != 0);
  } else if constexpr (kIsComplex<From>) {
    return convert<To>(value.re);
  } else if constexpr (kIsComplex<To>) {
    return {static_cast<decltype(To::re)>(value), 0};
  } else if constexpr (kSame<To, Bool>) {
    return static_cast<Bool>(value != 0);
  } else if constexpr (kSame<To, Float16>) {
    return to_float16(static_cast<float>(value));
  } else if constexpr (kSame<To, BFloat16>) {
    return to_bfloat16(static_cast<float>(value));
  } else if constexpr (kIsFloating<From> && !kIsFloating<To>) {
    return saturate<To>(value);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): INT8 is a number
  }
}

}  // namespace foothill::element

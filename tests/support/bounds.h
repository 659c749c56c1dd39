// The error that each inexact result may have, in units in the last place (ULP) of the compute type.
#pragma once

#include <cmath>
#include <numbers>

namespace foothill::test {

inline constexpr double kTranscendentalUlps = 2;
// Of the result's modulus.
inline constexpr double kComplexUlps = 4;
// Of each part by itself, for the functions that promise that. COMPLEX64 is computed in DOUBLE and rounded once.
inline constexpr double kComplex128PartUlps = 10;
inline constexpr double kComplex64PartUlps = 1;

inline constexpr double kSigmoidUlps = 4;
inline constexpr double kSiluUlps = 5;
// These two take `x * inputScale` and `beta * x` as rounded steps of their formulas.
inline constexpr double kEluUlps = 5;
inline constexpr double kSoftplusUlps = 6;

// Gelu's tanh form is x * sigmoid(gelu_logit(x)).
inline double gelu_logit(double x) {
  return std::numbers::sqrt2 * 2 * std::numbers::inv_sqrtpi * (x + 0.044715 * x * x * x);
}

// In Gelu's left tail an exponential magnifies the rounding of its argument, as it does that of x itself.
inline double gelu_tanh_ulps(double x) { return x < 0 ? 5 - 4 * gelu_logit(x) : 5; }
inline double gelu_erf_ulps(double x) { return x < 0 ? 5 + 2 * x * x : 5; }

}  // namespace foothill::test

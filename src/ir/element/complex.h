// Complex division and functions. COMPLEX64 goes through these too, and is rounded once at the end.
#pragma once

#include "ir/element/convert.h"

namespace foothill::element {

using Wide = Complex<double>;

inline double infinity() { return from_bits<double>(0x7FF0000000000000ULL); }
inline double not_a_number() { return from_bits<double>(0x7FF8000000000000ULL); }
inline bool is_finite(double x) { return fabs(x) < infinity(); }
inline bool is_infinite(double x) { return fabs(x) == infinity(); }
inline bool is_number(double x) { return fabs(x) <= infinity(); }

template <class T>
inline Complex<T> multiply(Complex<T> a, Complex<T> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// A zero divisor gives NaN + NaN i. Safe for operands widened from COMPLEX64, or scaled as in divide().
inline Wide divide_unscaled(Wide a, Wide b) {
  const double square = b.re * b.re + b.im * b.im;
  return {(a.re * b.re + a.im * b.im) / square, (a.im * b.re - a.re * b.im) / square};
}

inline int exponent_of(Wide z) {
  const double larger = fmax(fabs(z.re), fabs(z.im));
  return larger > 0 && is_finite(larger) ? ilogb(larger) : 0;
}

inline Wide scaled(Wide z, int exponent) { return {scalbn(z.re, exponent), scalbn(z.im, exponent)}; }

constexpr double kModerate = 0x1p200;
constexpr double kLogOfTwo = 0.6931471805599453;
constexpr double kLogOfTen = 2.302585092994046;
constexpr double kRightAngle = 1.5707963267948966;

inline bool is_moderate(Wide z) {
  const double size = fabs(z.re) + fabs(z.im);
  return size > 1 / kModerate && size < kModerate;
}

inline Wide divide(Wide a, Wide b) {
  if (is_moderate(a) && is_moderate(b)) return divide_unscaled(a, b);
  const int above = exponent_of(a);
  const int below = exponent_of(b);
  return scaled(divide_unscaled(scaled(a, -above), scaled(b, -below)), above - below);
}

inline Wide complex_sqrt(Wide z) {
  if (is_infinite(z.im)) return {infinity(), z.im};
  if (is_infinite(z.re)) return z.re > 0 ? Wide{z.re, 0 * z.im} : Wide{fabs(0 * z.im), copysign(z.re, z.im)};
  if (z.re == 0 && z.im == 0) return {0, z.im};
  const int half = exponent_of(z) / 2;
  const Wide near_one = scaled(z, -2 * half);
  const double larger = scalbn(sqrt((fabs(near_one.re) + hypot(near_one.re, near_one.im)) / 2), half);
  const double smaller = z.im / (2 * larger);
  return z.re >= 0 ? Wide{larger, smaller} : Wide{fabs(smaller), copysign(larger, z.im)};
}

// factor * e^x * scale, finite wherever the product is. Even a subnormal factor must not round to 0 on the way.
inline double times_exp(double factor, double x, double scale = 1) {
  if (x > 1418) return factor * exp(709.0) * scale * exp(709.0) * exp(x - 1418);
  return x > 709 ? factor * exp(709.0) * scale * exp(x - 709) : factor * exp(x) * scale;
}

inline Wide complex_exp(Wide z) {
  if (z.im == 0) return {exp(z.re), z.im};
  if (is_infinite(z.re) && !is_finite(z.im)) return z.re < 0 ? Wide{0, 0} : Wide{z.re, not_a_number()};
  return {times_exp(cos(z.im), z.re), times_exp(sin(z.im), z.re)};
}

// larger^2 + smaller^2 - 1. Where that cancels, every step but the last is exact.
inline double squares_less_one(double larger, double smaller) {
  const double first = larger * larger;
  const double second = smaller * smaller;
  const double rounded = first < 0.5 ? (first - 0.5) + (second - 0.5) : (first - 1) + second;
  return rounded + fma(larger, larger, -first) + fma(smaller, smaller, -second);
}

inline Wide complex_log(Wide z) {
  const double angle = atan2(z.im, z.re);
  const double larger = fmax(fabs(z.re), fabs(z.im));
  const double smaller = fmin(fabs(z.re), fabs(z.im));
  // Near the unit circle, the modulus has lost the digits that its logarithm is made of.
  if (larger > 0.5 && larger < 2 && angle == angle) return {log1p(squares_less_one(larger, smaller)) / 2, angle};
  const int exponent = larger > 1e300 || larger < 1e-300 ? exponent_of(z) : 0;
  const Wide in_range = scaled(z, -exponent);
  return {log(hypot(in_range.re, in_range.im)) + exponent * kLogOfTwo, angle};
}

// On an axis these two take the real function, which is exact at the powers of its base.
inline Wide complex_log2(Wide z) {
  const Wide natural = complex_log(z);
  return {z.re == 0 || z.im == 0 ? log2(fabs(z.re + z.im)) : natural.re / kLogOfTwo, natural.im / kLogOfTwo};
}

inline Wide complex_log10(Wide z) {
  const Wide natural = complex_log(z);
  return {z.re == 0 || z.im == 0 ? log10(fabs(z.re + z.im)) : natural.re / kLogOfTen, natural.im / kLogOfTen};
}

// cosh(x) * c + sinh(x) * s i, where a zero stays a zero beside an infinity or a NaN.
inline Wide hyperbolic(double x, double c, double s) {
  if (is_infinite(x) && c != c && s != s) return {infinity(), s};
  const bool large = fabs(x) > 709;
  const double even = large ? times_exp(c, fabs(x), 0.5) : c * cosh(x);
  const double odd = large ? times_exp(s, fabs(x), 0.5) * copysign(1.0, x) : s * sinh(x);
  if (x == 0 && s != s) return {even, x};
  return {c == 0 ? c : even, s == 0 ? s * copysign(1.0, x) : odd};
}

// i times the conjugate. Unlike a product with i, it keeps infinities and the signs of zeros.
inline Wide swapped(Wide z) { return {z.im, z.re}; }

inline Wide complex_sin(Wide z) {
  const Wide result = hyperbolic(z.im, sin(z.re), cos(z.re));
  return is_infinite(z.im) && !is_finite(z.re) ? swapped(result) : result;
}

inline Wide complex_cos(Wide z) { return hyperbolic(z.im, cos(z.re), -sin(z.re)); }

inline Wide complex_sinh(Wide z) { return swapped(complex_sin(swapped(z))); }

inline Wide complex_cosh(Wide z) { return hyperbolic(z.re, cos(z.im), sin(z.im)); }

inline Wide complex_tan(Wide z) {
  if (z.re == 0) return {z.re, tanh(z.im)};
  if (z.im == 0) return {tan(z.re), z.im};
  if (is_infinite(z.im) && !is_finite(z.re)) return {0, copysign(1.0, z.im)};
  const double c = cos(z.re);
  const double s = sin(z.re);
  // From here on the cosine no longer counts beside the sinh, whose square would soon overflow.
  if (fabs(z.im) > 20 && is_finite(z.re)) {
    const double decay = exp(-fabs(z.im));
    return {4 * s * c * decay * decay, copysign(1.0, z.im)};
  }
  // A sum of squares does not cancel near the poles, as cos(2 re) + cosh(2 im) would.
  const double growth = sinh(z.im);
  const double divisor = c * c + growth * growth;
  return {s * c / divisor, growth * cosh(z.im) / divisor};
}

// Past this, z * z + 1 rounds to z * z, and below its reciprocal to 1.
constexpr double kDwarfsOne = 0x1p28;

inline bool has_part_above(Wide z, double limit) { return fabs(z.re) > limit || fabs(z.im) > limit; }

// This and complex_asinh are from Kahan, "Branch Cuts for Complex Elementary Functions" (1987). A root for each branch
// point puts a signed zero on its side of the cut, and the products that are summed have one sign.
inline Wide complex_acosh(Wide z) {
  if (has_part_above(z, kDwarfsOne)) {
    const Wide logarithm = complex_log(z);
    return {logarithm.re + kLogOfTwo, logarithm.im};
  }
  if (z.re == 0 && !is_number(z.im)) return {z.im, kRightAngle};
  const Wide below = complex_sqrt({z.re - 1, z.im});
  const Wide above = complex_sqrt({z.re + 1, z.im});
  return {asinh(below.re * above.re + below.im * above.im), 2 * atan2(below.im, above.re)};
}

inline Wide complex_asinh(Wide z) {
  if (z.im == 0) return {asinh(z.re), z.im};
  if (fabs(z.re) + fabs(z.im) < 1 / kDwarfsOne) return z;
  if (has_part_above(z, kDwarfsOne)) {
    const Wide logarithm = complex_log({fabs(z.re), z.im});
    return {copysign(logarithm.re + kLogOfTwo, z.re), logarithm.im};
  }
  const Wide below = complex_sqrt({1 - z.im, z.re});
  const Wide above = complex_sqrt({1 + z.im, z.re});
  return {asinh(below.re * above.im + below.im * above.re), atan2(z.im, below.re * above.re + below.im * above.im)};
}

inline Wide complex_atanh(Wide z) {
  if (z.re == 0) return {z.re, atan(z.im)};
  const double far_angle = is_number(z.im) ? copysign(kRightAngle, z.im) : z.im;
  if (is_infinite(z.re) || is_infinite(z.im)) return {copysign(0.0, z.re), far_angle};
  if (hypot(z.re, z.im) > kModerate) return {copysign(divide({1, 0}, z).re, z.re), far_angle};
  const double x = fabs(z.re);
  const double square = z.im * z.im;
  // Beside a pole the square is all of the divisor, and may have underflowed.
  const bool is_beside_pole = x == 1 && fabs(z.im) < 1 / kDwarfsOne;
  const double size =
      is_beside_pole ? (kLogOfTwo - log(fabs(z.im))) / 2 : log1p(4 * x / ((1 - x) * (1 - x) + square)) / 4;
  return {copysign(size, z.re), atan2(2 * z.im, (1 - x) * (1 + x) - square) / 2};
}

inline Wide complex_pow(Wide base, Wide exponent) {
  if (exponent.re == 0 && exponent.im == 0) return {1, 0};
  if (base.re == 0 && base.im == 0 && exponent.re > 0) return {0, 0};
  return complex_exp(multiply(exponent, complex_log(base)));
}

}  // namespace foothill::element

// Complex division and functions. COMPLEX64 goes through these too, and is rounded once at the end.
#pragma once

#include "ir/element/convert.h"

namespace foothill::element {

using Wide = Complex<double>;

inline double infinity() { return from_bits<double>(0x7FF0000000000000ULL); }
inline double not_a_number() { return from_bits<double>(0x7FF8000000000000ULL); }
inline bool is_finite(double x) { return fabs(x) < infinity(); }
inline bool is_infinite(double x) { return fabs(x) == infinity(); }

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

inline Wide complex_log(Wide z) {
  const double angle = atan2(z.im, z.re);
  const double larger = fmax(fabs(z.re), fabs(z.im));
  const double smaller = fmin(fabs(z.re), fabs(z.im));
  // Near the unit circle, the modulus has lost the digits that its logarithm is made of.
  if (larger > 0.5 && larger < 2 && angle == angle) {
    return {log1p((larger - 1) * (larger + 1) + smaller * smaller) / 2, angle};
  }
  const int exponent = larger > 1e300 || larger < 1e-300 ? exponent_of(z) : 0;
  const Wide in_range = scaled(z, -exponent);
  return {log(hypot(in_range.re, in_range.im)) + exponent * 0.6931471805599453, angle};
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

inline Wide complex_sin(Wide z) {
  const Wide result = hyperbolic(z.im, sin(z.re), cos(z.re));
  return is_infinite(z.im) && !is_finite(z.re) ? Wide{result.im, result.re} : result;
}

inline Wide complex_cos(Wide z) { return hyperbolic(z.im, cos(z.re), -sin(z.re)); }

inline Wide complex_pow(Wide base, Wide exponent) {
  if (exponent.re == 0 && exponent.im == 0) return {1, 0};
  if (base.re == 0 && base.im == 0 && exponent.re > 0) return {0, 0};
  return complex_exp(multiply(exponent, complex_log(base)));
}

}  // namespace foothill::element

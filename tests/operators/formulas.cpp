#include "operators/formulas.h"

#include <stdexcept>

#include "support/bounds.h"

namespace foothill::test::formula {
namespace {

double as_double(X x) { return static_cast<double>(x.real()); }

bool below(X x, X y) { return x.real() == y.real() ? std::signbit(x.real()) : x.real() < y.real(); }

bool either_nan(X x, X y) { return std::isnan(x.real()) || std::isnan(y.real()); }

Value integer_power(X base, Real exponent) {
  if (exponent < 0) return std::abs(base.real()) == 1 ? integer_power(base, std::fmod(-exponent, 2)) : base.like(0);
  if (exponent == 0) return base.like(1);
  const Value root = integer_power(base, std::floor(exponent / 2));
  return std::fmod(exponent, 2) == 0 ? root * root : root * root * base;
}

// The error grows with the argument of the exponential, so only ordinary results are bounded.
Value complex_power(X x, X y) {
  if (y.number == Number(0)) return x.like(1);
  const Number logarithm = y.number * std::log(x.number);
  const auto size = static_cast<double>(std::abs(logarithm));
  return size < 80 ? x.near(std::exp(logarithm), kComplexUlps * (1 + 2 * size)) : x.anything();
}

// The sum 1 + e^-z cancels near the poles.
Value complex_sigmoid(X x) {
  if (!x.finite()) return x.anything();
  const Number small = std::exp(x.real() < 0 ? x.number : -x.number);
  const Number result = (x.real() < 0 ? small : 1) / (Real{1} + small);
  return x.near(result, 2 * kComplexUlps * static_cast<double>(1 + std::abs(Real{1} - result)));
}

// x * weight, where the weight falls faster than x grows.
Value gated(X x, double weight, double ulps) {
  return weight == 0 ? x.like(-0.0) : x.near(as_double(x) * weight, ulps);
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

}  // namespace

Value minimum(X x, X y) {
  if (either_nan(x, y)) return x.like(NAN);
  return below(x, y) ? x : y;
}

Value maximum(X x, X y) {
  if (either_nan(x, y)) return x.like(NAN);
  return below(x, y) ? y : x;
}

Value absolute(X x) { return std::signbit(x.real()) ? -x : x; }

Value sign(X x) {
  if (!is_complex(x.type)) return x.like((x.real() > 0 ? 1 : 0) - (x.real() < 0 ? 1 : 0));
  if (!x.finite()) return x.anything();
  return x.number == Number(0) ? x.like(0) : x.near(x.number / std::abs(x.number), kComplexUlps);
}

Value power(X x, X y) {
  if (is_integral(x.type)) return integer_power(x, y.real());
  if (is_complex(x.type)) return complex_power(x, y);
  const Real result = x.type == ACL_FLOAT ? std::pow(as_double(x), as_double(y)) : std::pow(x.real(), y.real());
  return x.near(result, kTranscendentalUlps);
}

Value square_root(X x) {
  if (is_complex(x.type)) return function(x, sqrt, sqrtl, std::sqrt);
  return x.like(x.type == ACL_FLOAT ? std::sqrt(static_cast<float>(x.real())) : std::sqrt(as_double(x)));
}

Value reciprocal_root(X x) {
  if (!is_complex(x.type) || x.number == Number(0)) return reciprocal(square_root(x));
  return x.finite() ? x.near(Real{1} / std::sqrt(x.number), 2 * kComplexUlps) : x.anything();
}

Value rounded(X x, int mode) {
  if (is_integral(x.type)) return x;
  const double real = as_double(x);
  switch (mode) {
    case 1: return x.like(std::nearbyint(real));
    case 2: return x.like(std::floor(real));
    case 3: return x.like(std::ceil(real));
    case 4: return x.like(std::round(real));
    case 5: return x.like(std::trunc(real));
    case 6: return x.like(std::fmod(std::floor(real), 2) != 0 ? std::floor(real) : std::ceil(real));
    case 7: return x - x.like(std::trunc(real));
    default: throw std::invalid_argument("no such rounding mode");
  }
}

Value function(X x, double (*narrow)(double), Real (*wide)(Real), Number (*complex)(const Number&)) {
  if (x.type == ACL_FLOAT) return x.near(narrow(as_double(x)), kTranscendentalUlps);
  if (x.type == ACL_DOUBLE) return x.near(wide(x.real()), kTranscendentalUlps);
  // Infinite and NaN arguments have a test of their own, as C leaves some of their signs open.
  return x.finite() ? x.near(complex(x.number), kComplexUlps) : x.anything();
}

Value sigmoid(X x) {
  if (is_complex(x.type)) return complex_sigmoid(x);
  return x.near(x.type == ACL_FLOAT ? logistic(as_double(x)) : 1 / (1 + std::exp(-x.real())), kSigmoidUlps);
}

Value silu(X x) { return gated(x, logistic(as_double(x)), kSiluUlps); }

Value gelu_tanh(X x) { return gated(x, logistic(gelu_logit(as_double(x))), gelu_tanh_ulps(as_double(x))); }

Value gelu_erf(X x) {
  return gated(x, std::erfc(-as_double(x) / std::numbers::sqrt2) / 2, gelu_erf_ulps(as_double(x)));
}

Value hardsigmoid(X x) {
  const Value y = x.to(ACL_FLOAT);
  return clamp(y / y.like(6) + y.like(0.5), y.like(0), y.like(1));
}

Value hardswish(X x) {
  if (x.real() <= -3) return x.like(0);
  return x.real() > 3 ? x : x * (x + x.like(3)) / x.like(6);
}

Value leaky_relu(X x, X slope) { return maximum(x.like(0), x) + slope * minimum(x.like(0), x); }

Value elu(X x, X alpha, X scale, X input_scale) {
  if (x.real() > 0) return scale * x;
  return x.near((alpha * scale).real() * function(x * input_scale, expm1, expm1l).real(), kEluUlps);
}

Value softplus(X x, X beta, X threshold) {
  const double scaled = as_double(beta * x);
  return scaled > threshold.real() ? x : x.near(std::log1p(std::exp(scaled)) / as_double(beta), kSoftplusUlps);
}

}  // namespace foothill::test::formula

// Formulas that several operators share. One serves an operator's tensor, scalar, in-place and foreach forms.
#pragma once

#include "ops/elementwise/bodies.h"

namespace foothill::ops {

inline Formula function(const std::string& name, Primitive primitive) {
  return {name + "({0})", [primitive](Val x) { return x.apply(primitive); }};
}

inline Val is_finite(Val x) { return equal(x * 0, 0); }

// A modulus that overflows, or is subnormal and so has few digits, is scaled into range first.
inline Val complex_sign(Val z) {
  const Val modulus = abs(z);
  const Val scaled = select(is_finite(modulus), select(equal(modulus * 0x1p-60, 0), z * 0x1p60, z), z * 0.5);
  return select(equal(z, 0), 0, scaled / abs(scaled));
}

// Where e^-z overflows, the 1 beside it no longer counts. Near the odd multiples of pi i, 1 + e^-z would cancel, and
// the same sum as a product does not.
inline Val complex_sigmoid(Val given) {
  const Val z = given.to(DType::kComplex128);
  const Val power = exp(-z);
  const Val minus_i = argument(Value::of(std::array{0.0, -1.0}), z.type());
  const Val as_product = exp(z * 0.5) / (2 * cos(z * 0.5 * minus_i));
  const Val is_small = (abs(1 + power).to(DType::kDouble) < 0.5).to(z.type());
  return select(is_finite(power), select(is_small, as_product, 1 / (1 + power)), exp(z)).to(given.type());
}

inline Val sign(Val x) {
  if (is_complex(x.type())) return complex_sign(x);
  return (x > 0) - (x < 0);
}

inline Val sigmoid(Val x) {
  if (is_complex(x.type())) return complex_sigmoid(x);
  // e^-|x| cannot overflow, so the left tail reaches the subnormals.
  const Val small = exp(-abs(x));
  return select(x < 0, small, 1) / (1 + small);
}

// log(1 + e^x), which does not overflow.
inline Val soft_relu(Val x) { return max(x, 0) + log1p(exp(-abs(x))); }

// Whether truncating the quotient rounded it up.
inline Val was_rounded_up(const Val& rest, const Val& y) { return not_equal(rest, 0) * not_equal(rest < 0, y < 0); }

// floor(x / y) would be one too high where the quotient rounds up to a whole number.
inline Val floored_quotient(Val x, Val y) {
  const Val rest = fmod(x, y);
  if (is_integral(x.type())) return x / y - was_rounded_up(rest, y);
  return select(equal(y, 0), x / y, round((x - rest) / y) - was_rounded_up(rest, y));
}

inline Val silu_gradient(Val grad, Val x) { return grad * sigmoid(x) * (1 + x * sigmoid(-x)); }

// These take FLOAT.
Val silu(Val x);
Val gelu_tanh(Val x);
Val gelu_erf(Val x);
Val gelu_tanh_backward(Val grad, Val x);
Val gelu_erf_backward(Val grad, Val x);

struct Formulas {
  Formula sum{"{0} + {1}", [](Val x, Val y) { return x + y; }};
  Formula difference{"{0} - {1}", [](Val x, Val y) { return x - y; }};
  Formula add{"{0} + {2} * {1}", [](Val x, Val y, Val alpha) { return x + alpha * y; }};
  Formula sub{"{0} - {2} * {1}", [](Val x, Val y, Val alpha) { return x - alpha * y; }};
  Formula rsub{"{1} - {2} * {0}", [](Val x, Val y, Val alpha) { return y - alpha * x; }};
  Formula mul{"{0} * {1}", [](Val x, Val y) { return x * y; }};
  Formula div{"{0} / {1}", [](Val x, Val y) { return x / y; }};
  Formula addcmul{"{0} + ({3} * {1}) * {2}", [](Val x, Val a, Val b, Val value) { return x + value * a * b; }};
  Formula addcdiv{"{0} + {3} * ({1} / {2})", [](Val x, Val a, Val b, Val value) { return x + value * (a / b); }};
  Formula lerp{"{0} + {2} * ({1} - {0})", [](Val x, Val end, Val weight) { return x + weight * (end - x); }};
  Formula power{"pow({0}, {1})", [](Val x, Val y) { return pow(x, y); }};
  Formula minimum{"min({0}, {1})", [](Val x, Val y) { return min(x, y); }};
  Formula maximum{"max({0}, {1})", [](Val x, Val y) { return max(x, y); }};
  Formula neg{"-{0}", [](Val x) { return -x; }};
  Formula reciprocal{"1 / {0}", [](Val x) { return 1 / x; }};
  Formula sign{"sign({0})", ops::sign};
  Formula sigmoid{"1 / (1 + exp(-{0}))", ops::sigmoid};
  Formula identity{"{0}", [](Val x) { return x; }};
  Formula zero{"0", [](Val x) { return x.number(0); }};
  Formula first_power{"{0}", [](Val x, Val /*exponent*/) { return x; }};
  Formula square{"{0} * {0}", [](Val x, Val /*exponent*/) { return x * x; }};
};

const Formulas& formulas();

// A square is by far the commonest power, and one product gives it correctly rounded. Its gradient has a first power.
inline const Formula* cheaper_power(const Call& call) {
  const auto is_two = [](const Scalar& exponent) { return !is_complex(exponent.type()) && exponent.real() == 2; };
  const auto is_one = [](const Scalar& exponent) { return !is_complex(exponent.type()) && exponent.real() == 1; };
  if (call.ask(is_one, 1)) return &formulas().first_power;
  return call.ask(is_two, 1) ? &formulas().square : nullptr;
}

}  // namespace foothill::ops

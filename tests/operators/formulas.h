// What each operator gives for one element. The inexact ones come from the C library, at a higher precision.
#pragma once

#include "operators/value.h"

namespace foothill::test::formula {

using X = const Value&;

inline Value add(X x, X y, X alpha) { return x + alpha * y; }
inline Value sub(X x, X y, X alpha) { return x - alpha * y; }
inline Value rsub(X x, X y, X alpha) { return y - alpha * x; }
inline Value sum(X x, X y) { return x + y; }
inline Value difference(X x, X y) { return x - y; }
inline Value product(X x, X y) { return x * y; }
inline Value quotient(X x, X y) { return x / y; }
inline Value addcmul(X x, X a, X b, X value) { return x + value * a * b; }
inline Value addcdiv(X x, X a, X b, X value) { return x + value * (a / b); }
inline Value lerp(X x, X end, X weight) { return x + weight * (end - x); }
inline Value negative(X x) { return -x; }
inline Value reciprocal(X x) { return x.like(1) / x; }
inline Value same(X x) { return x; }
inline Value second(X /*target*/, X source) { return source; }
inline Value zero(X x) { return x.like(0); }

Value minimum(X x, X y);
Value maximum(X x, X y);
inline Value clamp(X x, X low, X high) { return minimum(maximum(x, low), high); }
Value absolute(X x);
Value sign(X x);
Value power(X x, X y);
Value square_root(X x);
Value reciprocal_root(X x);
// `mode` is ForeachRoundOffNumber's.
Value rounded(X x, int mode);

// A transcendental function by its double and long double forms, and its complex one if there is one.
Value function(X x, double (*narrow)(double), Real (*wide)(Real), Number (*complex)(const Number&) = nullptr);

Value sigmoid(X x);
Value silu(X x);
Value gelu_tanh(X x);
Value gelu_erf(X x);
Value hardsigmoid(X x);
Value hardswish(X x);
Value leaky_relu(X x, X slope);
Value elu(X x, X alpha, X scale, X input_scale);
Value softplus(X x, X beta, X threshold);

}  // namespace foothill::test::formula

// The arithmetic that the reference formulas are written in: one element at a time, and each step rounded or wrapped
// to the compute type.
#pragma once

#include <cmath>

#include "support/numbers.h"

namespace foothill::test {

struct Value {
  Number number;
  aclDataType type = ACL_FLOAT;
  // 0: `number` is the one right result. Otherwise it is the unrounded one, and this is the error allowed.
  double ulps = 0;

  Real real() const { return number.real(); }
  Value to(aclDataType other) const;
  // A constant of the same type.
  Value like(Number constant) const { return {convert(constant, type), type}; }
  Value near(Number unrounded, double allowed) const { return {unrounded, type, allowed}; }
  // For the inputs on which Foothill promises nothing.
  Value anything() const { return near(0, INFINITY); }
  bool finite() const { return std::isfinite(number.real()) && std::isfinite(number.imag()); }
};

inline Value truth(bool holds) { return {holds ? 1 : 0, ACL_BOOL}; }

Value operator-(const Value& x);
Value operator+(const Value& x, const Value& y);
Value operator-(const Value& x, const Value& y);
Value operator*(const Value& x, const Value& y);
Value operator/(const Value& x, const Value& y);

// Whether `actual`, an element of type `stored`, is `expected` converted to that type, within its error.
bool matches(Number actual, const Value& expected, aclDataType stored);

}  // namespace foothill::test

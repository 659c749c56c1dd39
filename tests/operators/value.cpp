#include "operators/value.h"

#include <functional>

#include "support/bounds.h"

namespace foothill::test {
namespace {

uint64_t bits_of(const Value& x) { return static_cast<uint64_t>(wrap(x.real(), ACL_UINT64)); }

Value part(const Value& z, Real which) { return {which, z.type == ACL_COMPLEX64 ? ACL_FLOAT : ACL_DOUBLE}; }
Value re(const Value& z) { return part(z, z.number.real()); }
Value im(const Value& z) { return part(z, z.number.imag()); }

template <class Operation>
Value step(const Value& x, const Value& y, Operation operation) {
  if (x.type == ACL_FLOAT) return {operation(static_cast<float>(x.real()), static_cast<float>(y.real())), x.type};
  if (x.type == ACL_DOUBLE) return {operation(static_cast<double>(x.real()), static_cast<double>(y.real())), x.type};
  if (is_complex(x.type)) return {{step(re(x), re(y), operation).real(), step(im(x), im(y), operation).real()}, x.type};
  return Value{static_cast<Real>(operation(bits_of(x), bits_of(y))), ACL_UINT64}.to(x.type);
}

Value complex_quotient(const Value& x, const Value& y) {
  if (y.number == Number(0)) return {{NAN, NAN}, x.type};
  if (!x.finite() || !y.finite()) return x.anything();
  // Real has the range to square any DOUBLE.
  return x.near(x.number * std::conj(y.number) / std::norm(y.number), kComplexUlps);
}

Value integer_quotient(const Value& x, const Value& y) {
  if (y.real() == 0) return x.like(0);
  if (y.real() == -1) return -x;
  const int64_t quotient = static_cast<int64_t>(x.real()) / static_cast<int64_t>(y.real());
  return x.like(static_cast<Real>(quotient));
}

}  // namespace

Value Value::to(aclDataType other) const {
  const bool wraps = is_integral(type) && kind_of(other) == Kind::kInteger;
  return {wraps ? Number(wrap(real(), other)) : convert(number, other), other};
}

Value operator-(const Value& x) {
  if (is_integral(x.type)) return x.like(0) - x;
  return x.like(-x.number);
}

Value operator+(const Value& x, const Value& y) { return step(x, y, std::plus()); }

Value operator-(const Value& x, const Value& y) { return step(x, y, std::minus()); }

Value operator*(const Value& x, const Value& y) {
  if (!is_complex(x.type)) return step(x, y, std::multiplies());
  return {{(re(x) * re(y) - im(x) * im(y)).real(), (re(x) * im(y) + im(x) * re(y)).real()}, x.type};
}

Value operator/(const Value& x, const Value& y) {
  if (is_complex(x.type)) return complex_quotient(x, y);
  return is_integral(x.type) ? integer_quotient(x, y) : step(x, y, std::divides());
}

bool matches(Number actual, const Value& expected, aclDataType stored) {
  if (std::isinf(expected.ulps)) return true;
  const auto stored_form = [&](Number number) { return expected.like(number).to(stored).number; };
  if (identical(actual, stored_form(expected.number))) return true;
  // Zeros, infinities and NaN have no error, and a real zero has its sign.
  const bool real_zero = !is_complex(expected.type) && expected.real() == 0;
  if (expected.ulps == 0 || !expected.finite() || real_zero) return false;
  const Real error = expected.ulps * unit_in_last_place(std::abs(expected.number), expected.type);
  const Number low = stored_form(expected.number - Number(error, error));
  const Number high = stored_form(expected.number + Number(error, error));
  return low.real() <= actual.real() && actual.real() <= high.real() && low.imag() <= actual.imag() &&
         actual.imag() <= high.imag();
}

}  // namespace foothill::test

// Element-wise operators that no formula can state: they see the parts of a number, or compute in a type of their own.
#include <cmath>
#include <limits>
#include <numbers>

#include "ops/composite/composite.h"
#include "ops/elementwise/formulas.h"

namespace foothill::ops {
namespace {

DType part_type(DType complex) { return complex == kComplex64 ? kFloat : kDouble; }

void store_complex(const Out& out, const Shape& shape, const Val& real, const Val& imaginary) {
  const Val parts = out.expect(shape, out.type()).parts(part_type(out.type()));
  store(parts.at(-1, 0), real);
  store(parts.at(-1, 1), imaginary);
}

void make_complex(In real, In imaginary, Out out) {
  store_complex(out, require_broadcast({real, imaginary}), real, imaginary);
}

void polar(In modulus, In angle, Out out) {
  const DType type = part_type(out.type());
  store_complex(out, require_broadcast({modulus, angle}), modulus.to(type) * cos(angle.to(type)),
                modulus.to(type) * sin(angle.to(type)));
}

void angle(In self, Out out) {
  if (is_complex(self.type())) {
    const Val parts = self.parts(part_type(self.type()));
    return out.assign(parts.at(-1, 1).apply(Primitive::kAtan2, {parts.at(-1, 0)}));
  }
  const Val x = inexact(self);
  out.assign(select(is_nan(x), x, (x < 0) * std::numbers::pi));
}

void signbit(In self, Out out) {
  const DType bits = is_half(self.type()) ? kInt16 : (self.type() == kFloat ? kInt32 : kInt64);
  const Val integer = is_integral(self.type()) ? Val(self) : self.parts(bits).squeeze({-1});
  out = (integer.widened() < 0).to(kBool);
}

void isclose(In self, In other, Double rtol, Double atol, bool equal_nan, Out out) {
  require_same_type(other, self);
  require_broadcast({self, other});
  const DType type = is_integral(self.type()) ? kDouble : compute_type(self.type());
  const Val x = self.to(type);
  const Val y = other.to(type);
  const Val distance = abs(x - y);
  const Val close = max(equal(x, y), is_finite(distance) * (distance <= atol.to(type) + rtol.to(type) * abs(y)));
  out = (equal_nan ? max(close, is_nan(x) * is_nan(y)) : close).to(kBool);
}

// To the nearest multiple of a power of ten, with ties to the even one. It is exact, which a quotient in DOUBLE is not.
Val rounded_integers(const Val& x, int64_t zeros) {
  if (zeros > std::numeric_limits<int64_t>::digits10) return x.number(0).broadcast(x.shape());
  int64_t unit = 1;
  for (int64_t i = 0; i < zeros; ++i) unit *= 10;
  const Val units = x / unit;
  const Val goes_further = 2 * abs(x - units * unit) + (units & 1) > unit;
  return (units + select(x < 0, -goes_further, goes_further)) * unit;
}

void round_decimals(In self, Int64 decimals, Out out) {
  require_between(decimals, -308, 308);
  if (is_integral(self.type())) return out = rounded_integers(self.to(kInt64), -decimals).to(self.type());
  const Val x = self.widened();
  const Val unit = argument(std::pow(10.0, std::abs(decimals)), x.type());
  out = (decimals < 0 ? round(x / unit) * unit : round(x * unit) / unit).to(self.type());
}

}  // namespace

std::vector<Operator> representations() {
  // clang-format off
  return known_from(Source::kPlugIn, {
      {.name = "Complex", .parameters = {"real", "imag", "out"}, .body = composite("out = real + imag * i", make_complex),
       .computes = {kFloat, kDouble}, .out_types = kComplexTypes, .accepts = {tested({kFloat})}},
      {.name = "Polar", .parameters = {"abs", "angle", "out"}, .body = composite("out = abs * exp(angle * i)", polar),
       .computes = {kFloat, kDouble}, .out_types = kComplexTypes, .accepts = {tested({kFloat}), documented({kFloat})}},
      {.name = "AngleV2", .parameters = {"self", "out"}, .body = composite("out = arg(self)", angle), .computes = kUsualTypes,
       .out_types = kFloatsAndDouble, .accepts = {documented(kFloat16And32 | kIntegersAndBool | kComplex64)}},
      {.name = "Signbit", .parameters = {"self", "out"}, .body = composite("out = signbit(self)", signbit),
       .computes = kRealTypes, .out_types = {kBool}},
      {.name = "IsClose", .parameters = {"self", "other", "rtol", "atol", "equalNan", "out"},
       .body = composite("out = abs(self - other) <= atol + rtol * abs(other)", isclose), .computes = kRealTypes,
       .out_types = {kBool}, .accepts = {tested(kFloats | kInt32), documented(kFloat16And32 | kIntegersAndBool)},
       .note = "An infinity is close to itself alone."},
      {.name = "RoundDecimals", .parameters = {"self", "decimals", "out"},
       .body = composite("out = round(self * pow(10, decimals)) / pow(10, decimals)", round_decimals),
       .computes = kFloatsAndDouble | kIndexTypes, .accepts = {documented(kFloatsAndDouble | kIndexTypes)},
       .has_inplace_form = true},
  });
  // clang-format on
}

}  // namespace foothill::ops

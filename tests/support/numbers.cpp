#include "support/numbers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <stdexcept>

namespace foothill::test {
namespace {

static_assert(std::numeric_limits<Real>::digits >= 64);
static_assert(std::endian::native == std::endian::little);

template <class T>
T read(const std::byte* source) {
  T value;
  std::memcpy(&value, source, sizeof value);
  return value;
}

template <class T>
void write(T value, std::byte* target) {
  std::memcpy(target, &value, sizeof value);
}

// The value of each bit pattern of a 16-bit type, from the definition of the format.
std::vector<float> tabulate(const TypeFacts& type) {
  const int one = 1 << (type.digits - 1);
  std::vector<float> values(0x10000);
  for (int bits = 0; bits < 0x8000; ++bits) {
    const int exponent = bits / one;
    const int significand = bits % one + (exponent > 0 ? one : 0);
    values[bits] =
        std::ldexp(static_cast<float>(significand), std::max(exponent, 1) + 2 - type.max_exponent - type.digits);
    if (exponent == 2 * type.max_exponent - 1) values[bits] = bits % one == 0 ? INFINITY : NAN;
    values[bits + 0x8000] = -values[bits];
  }
  return values;
}

const std::vector<float>& half_values(aclDataType type) {
  static const std::array kTables{tabulate(facts(ACL_FLOAT16)), tabulate(facts(ACL_BF16))};
  return kTables[type == ACL_BF16 ? 1 : 0];
}

// Counts the units of the value's binade. A carry into the next binade, or into infinity, needs no special case.
uint16_t half_bits(float value, aclDataType code) {
  if (std::isnan(value)) return 0x7FFF;
  const TypeFacts& type = facts(code);
  const double magnitude = std::min<double>(std::abs(value), std::ldexp(1.0, type.max_exponent));
  const int least = 2 - type.max_exponent;
  const int binade = magnitude == 0 ? least : std::max(std::ilogb(magnitude), least);
  const auto units = static_cast<int>(std::nearbyint(std::ldexp(magnitude, type.digits - 1 - binade)));
  return static_cast<uint16_t>((std::signbit(value) ? 0x8000 : 0) + ((binade - least) << (type.digits - 1)) + units);
}

uint64_t integer_bits(Real integer) {
  return integer < 0 ? static_cast<uint64_t>(static_cast<int64_t>(integer)) : static_cast<uint64_t>(integer);
}

bool is_signed(const TypeFacts& type) { return type.kind == Kind::kInteger && type.digits % 8 != 0; }

Real integer_from(uint64_t bits, const TypeFacts& type) {
  const size_t unused = 64 - 8 * type.size;
  if (is_signed(type)) return static_cast<Real>(static_cast<int64_t>(bits << unused) >> unused);
  return static_cast<Real>(bits << unused >> unused);
}

bool identical_parts(Real a, Real b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

}  // namespace

const TypeFacts& facts(aclDataType type) {
  for (const TypeFacts& known : kTypeFacts) {
    if (known.type == type) return known;
  }
  throw std::invalid_argument("no host form of data type " + std::to_string(type));
}

Real highest(aclDataType type) { return static_cast<Real>(UINT64_MAX >> (64 - facts(type).digits)); }

Real lowest(aclDataType type) { return is_signed(facts(type)) ? -highest(type) - 1 : 0; }

Number convert(Number value, aclDataType type) {
  const Real real = value.real();
  switch (type) {
    case ACL_BOOL: return real != 0 || value.imag() != 0 ? 1 : 0;
    case ACL_FLOAT16:
    case ACL_BF16: return half_values(type)[half_bits(static_cast<float>(real), type)];
    case ACL_FLOAT: return static_cast<float>(real);
    case ACL_DOUBLE: return static_cast<double>(real);
    case ACL_COMPLEX64: return {convert(real, ACL_FLOAT).real(), convert(value.imag(), ACL_FLOAT).real()};
    case ACL_COMPLEX128: return {convert(real, ACL_DOUBLE).real(), convert(value.imag(), ACL_DOUBLE).real()};
    default: return std::isnan(real) ? 0 : wrap(std::clamp(real, lowest(type), highest(type)), type);
  }
}

Real wrap(Real integer, aclDataType type) { return integer_from(integer_bits(integer), facts(type)); }

Number load(aclDataType type, const std::byte* source) {
  switch (type) {
    case ACL_FLOAT16:
    case ACL_BF16: return half_values(type)[read<uint16_t>(source)];
    case ACL_FLOAT: return read<float>(source);
    case ACL_DOUBLE: return read<double>(source);
    case ACL_COMPLEX64: return {read<float>(source), read<float>(source + 4)};
    case ACL_COMPLEX128: return {read<double>(source), read<double>(source + 8)};
    default: break;
  }
  uint64_t bits = 0;
  std::memcpy(&bits, source, size_of(type));
  return integer_from(bits, facts(type));
}

void store(aclDataType type, Number value, std::byte* target) {
  if (is_integral(type)) {
    const uint64_t bits = integer_bits(convert(value, type).real());
    std::memcpy(target, &bits, size_of(type));
  } else if (is_complex(type)) {
    const aclDataType part = type == ACL_COMPLEX64 ? ACL_FLOAT : ACL_DOUBLE;
    store(part, value.real(), target);
    store(part, value.imag(), target + size_of(part));
  } else if (type == ACL_DOUBLE) {
    write(static_cast<double>(value.real()), target);
  } else if (type == ACL_FLOAT) {
    write(static_cast<float>(value.real()), target);
  } else {
    write(half_bits(static_cast<float>(value.real()), type), target);
  }
}

bool identical(Number a, Number b) {
  return identical_parts(a.real(), b.real()) && identical_parts(a.imag(), b.imag());
}

Real unit_in_last_place(Real magnitude, aclDataType type) {
  const TypeFacts& known = facts(type);
  const int least = 2 - known.max_exponent;
  const int binade = magnitude == 0 ? least : std::clamp(std::ilogb(magnitude), least, known.max_exponent - 1);
  return std::ldexp(1.0, binade + 1 - known.digits);
}

std::string to_text(Number value) {
  std::array<char, 80> text{};
  if (identical_parts(value.imag(), 0)) {
    std::snprintf(text.data(), text.size(), "%.20Lg", value.real());
  } else {
    std::snprintf(text.data(), text.size(), "%.20Lg%+.20Lgi", value.real(), value.imag());
  }
  return text.data();
}

}  // namespace foothill::test

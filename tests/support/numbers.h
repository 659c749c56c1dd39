// The data types on the host. Nothing here is shared with the library, so the two cannot be wrong together.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <string>
#include <vector>

#include "acl/acl.h"

namespace foothill::test {

// Wide enough for every value of every data type, 64-bit integers included.
using Real = long double;
using Number = std::complex<Real>;
using Numbers = std::vector<Number>;

// In the order that casts may climb.
enum class Kind : uint8_t { kBool, kInteger, kFloating, kComplex };

struct TypeFacts {
  aclDataType type;
  const char* name;
  size_t size;
  Kind kind;
  int digits;            // of the significand, or of an integer without its sign
  int max_exponent = 0;  // 2^max_exponent is the first power of two that overflows
};

inline constexpr auto kTypeFacts = std::to_array<TypeFacts>({
    {ACL_FLOAT, "FLOAT", 4, Kind::kFloating, 24, 128},
    {ACL_FLOAT16, "FLOAT16", 2, Kind::kFloating, 11, 16},
    {ACL_BF16, "BFLOAT16", 2, Kind::kFloating, 8, 128},
    {ACL_DOUBLE, "DOUBLE", 8, Kind::kFloating, 53, 1024},
    {ACL_BOOL, "BOOL", 1, Kind::kBool, 1},
    {ACL_INT8, "INT8", 1, Kind::kInteger, 7},
    {ACL_UINT8, "UINT8", 1, Kind::kInteger, 8},
    {ACL_INT16, "INT16", 2, Kind::kInteger, 15},
    {ACL_UINT16, "UINT16", 2, Kind::kInteger, 16},
    {ACL_INT32, "INT32", 4, Kind::kInteger, 31},
    {ACL_UINT32, "UINT32", 4, Kind::kInteger, 32},
    {ACL_INT64, "INT64", 8, Kind::kInteger, 63},
    {ACL_UINT64, "UINT64", 8, Kind::kInteger, 64},
    {ACL_COMPLEX64, "COMPLEX64", 8, Kind::kComplex, 24, 128},
    {ACL_COMPLEX128, "COMPLEX128", 16, Kind::kComplex, 53, 1024},
});

const TypeFacts& facts(aclDataType type);
inline size_t size_of(aclDataType type) { return facts(type).size; }
inline std::string name_of(aclDataType type) { return facts(type).name; }
inline Kind kind_of(aclDataType type) { return facts(type).kind; }
inline bool is_integral(aclDataType type) { return kind_of(type) <= Kind::kInteger; }
inline bool is_complex(aclDataType type) { return kind_of(type) == Kind::kComplex; }

// The range of an integer type.
Real lowest(aclDataType type);
Real highest(aclDataType type);

// What `type` holds of `value`. Floating types round to nearest even, the 16-bit ones by way of FLOAT. Integer types
// truncate and saturate, and take NaN as 0.
Number convert(Number value, aclDataType type);

// An integer modulo the range of `type`.
Real wrap(Real integer, aclDataType type);

// One element in memory. A BOOL loads as its byte, so that a stray 2 shows.
Number load(aclDataType type, const std::byte* source);
void store(aclDataType type, Number value, std::byte* target);

// Equal with the same sign of zero, or both NaN.
bool identical(Number a, Number b);

// The gap between neighbouring values of a floating or complex type at `magnitude`.
Real unit_in_last_place(Real magnitude, aclDataType type);

std::string to_text(Number value);

}  // namespace foothill::test

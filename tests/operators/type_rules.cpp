#include "operators/type_rules.h"

namespace foothill::test {
namespace {

constexpr aclDataType kF32 = ACL_FLOAT, kF16 = ACL_FLOAT16, kF64 = ACL_DOUBLE, kB16 = ACL_BF16, kS8 = ACL_INT8,
                      kU8 = ACL_UINT8, kS16 = ACL_INT16, kS32 = ACL_INT32, kS64 = ACL_INT64, kC64 = ACL_COMPLEX64,
                      kC128 = ACL_COMPLEX128;

// Written out cell by cell, since the library derives it from an order of the types.
// clang-format off
constexpr std::array kHeadings
    {kF32,  kF16,  kF64,  kB16,  kS8,   kU8,   kS16,  kS32,  kS64,  kC64,  kC128};
constexpr std::array<std::array<aclDataType, kHeadings.size()>, kHeadings.size()> kDeduced{{
    {kF32,  kF32,  kF64,  kF32,  kF32,  kF32,  kF32,  kF32,  kF32,  kC64,  kC128},
    {kF32,  kF16,  kF64,  kF32,  kF16,  kF16,  kF16,  kF16,  kF16,  kC64,  kC128},
    {kF64,  kF64,  kF64,  kF64,  kF64,  kF64,  kF64,  kF64,  kF64,  kC128, kC128},
    {kF32,  kF32,  kF64,  kB16,  kB16,  kB16,  kB16,  kB16,  kB16,  kC64,  kC128},
    {kF32,  kF16,  kF64,  kB16,  kS8,   kS16,  kS16,  kS32,  kS64,  kC64,  kC128},
    {kF32,  kF16,  kF64,  kB16,  kS16,  kU8,   kS16,  kS32,  kS64,  kC64,  kC128},
    {kF32,  kF16,  kF64,  kB16,  kS16,  kS16,  kS16,  kS32,  kS64,  kC64,  kC128},
    {kF32,  kF16,  kF64,  kB16,  kS32,  kS32,  kS32,  kS32,  kS64,  kC64,  kC128},
    {kF32,  kF16,  kF64,  kB16,  kS64,  kS64,  kS64,  kS64,  kS64,  kC64,  kC128},
    {kC64,  kC64,  kC128, kC64,  kC64,  kC64,  kC64,  kC64,  kC64,  kC64,  kC128},
    {kC128, kC128, kC128, kC128, kC128, kC128, kC128, kC128, kC128, kC128, kC128},
}};
// clang-format on

size_t heading(aclDataType type) { return std::ranges::find(kHeadings, type) - kHeadings.begin(); }

}  // namespace

std::optional<aclDataType> deduce(aclDataType a, aclDataType b) {
  if (contains(kU3, a) || contains(kU3, b)) return a == b ? std::optional(a) : std::nullopt;
  if (a == ACL_BOOL) return b;
  if (b == ACL_BOOL) return a;
  return kDeduced.at(heading(a)).at(heading(b));
}

std::optional<aclDataType> deduce_with_scalar(aclDataType tensor, aclDataType scalar) {
  if (is_integral(tensor)) return deduce(tensor, scalar);
  if (is_complex(tensor) || !is_complex(scalar)) return tensor;
  return tensor == ACL_DOUBLE ? ACL_COMPLEX128 : ACL_COMPLEX64;
}

}  // namespace foothill::test

#include "core/dtype.h"

#include <algorithm>
#include <utility>

namespace foothill {
namespace {

using enum DType;

// The types that have a DType of their own come first, in the order of DType.
constexpr auto kTypes = std::to_array<TypeInfo>({
    {ACL_BOOL, "BOOL", 8, kBool},
    {ACL_UINT8, "UINT8", 8, kUInt8},
    {ACL_INT8, "INT8", 8, kInt8},
    {ACL_INT16, "INT16", 16, kInt16},
    {ACL_INT32, "INT32", 32, kInt32},
    {ACL_INT64, "INT64", 64, kInt64},
    {ACL_UINT16, "UINT16", 16, kUInt16},
    {ACL_UINT32, "UINT32", 32, kUInt32},
    {ACL_UINT64, "UINT64", 64, kUInt64},
    {ACL_FLOAT16, "FLOAT16", 16, kFloat16},
    {ACL_BF16, "BFLOAT16", 16, kBFloat16},
    {ACL_FLOAT, "FLOAT", 32, kFloat},
    {ACL_DOUBLE, "DOUBLE", 64, kDouble},
    {ACL_COMPLEX64, "COMPLEX64", 64, kComplex64},
    {ACL_COMPLEX128, "COMPLEX128", 128, kComplex128},
    {ACL_INT4, "INT4", 4, kInt4},
    {ACL_DT_UNDEFINED, "UNDEFINED", 0, kOther},
    {ACL_STRING, "STRING", 0, kOther},
    {ACL_UINT1, "UINT1", 1, kOther},
    {ACL_COMPLEX32, "COMPLEX32", 32, kOther},
    {ACL_HIFLOAT8, "HIFLOAT8", 8, kOther},
    {ACL_FLOAT8_E5M2, "FLOAT8_E5M2", 8, kOther},
    {ACL_FLOAT8_E4M3FN, "FLOAT8_E4M3FN", 8, kOther},
    {ACL_FLOAT8_E8M0, "FLOAT8_E8M0", 8, kOther},
    {ACL_FLOAT6_E3M2, "FLOAT6_E3M2", 6, kOther},
    {ACL_FLOAT6_E2M3, "FLOAT6_E2M3", 6, kOther},
    {ACL_FLOAT4_E2M1, "FLOAT4_E2M1", 4, kOther},
    {ACL_FLOAT4_E1M2, "FLOAT4_E1M2", 4, kOther},
});

constexpr TypeSet kOnlyWithThemselves{kUInt16, kUInt32, kUInt64};

}  // namespace

std::optional<DType> promote(DType a, DType b) {
  if (a == b) return a;
  if (kOnlyWithThemselves.has(a) || kOnlyWithThemselves.has(b)) return std::nullopt;
  if (a > b) std::swap(a, b);
  if (a == kUInt8 && b == kInt8) return kInt16;
  if (a == kFloat16 && b == kBFloat16) return kFloat;
  if (a == kDouble && b == kComplex64) return kComplex128;
  return b;
}

std::optional<DType> promote_with_scalar(DType tensor, DType scalar) {
  if (is_integral(tensor)) return promote(tensor, scalar);
  if (is_complex(scalar) && !is_complex(tensor)) return tensor == kDouble ? kComplex128 : kComplex64;
  return tensor;
}

const TypeInfo* find_type(int code) {
  const auto* found = std::ranges::find(kTypes, code, [](const TypeInfo& info) { return static_cast<int>(info.code); });
  return found == kTypes.end() ? nullptr : found;
}

const TypeInfo& info_of(DType type) { return kTypes[static_cast<size_t>(type)]; }

std::vector<DType> TypeSet::members() const {
  std::vector<DType> types;
  for (size_t i = 0; i < static_cast<size_t>(DType::kOther); ++i) {
    if (has(static_cast<DType>(i))) types.push_back(static_cast<DType>(i));
  }
  return types;
}

std::string to_text(TypeSet types) {
  std::string text;
  for (const TypeInfo& info : kTypes) {
    if (types.has(info.type)) text.append(text.empty() ? "" : ", ").append(info.name);
  }
  return text;
}

}  // namespace foothill

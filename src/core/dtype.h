// Data types, and the rules that combine them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "acl/acl_base.h"

namespace foothill {

// The types that operators compute on, with dense numbers, and INT4, which is only ever read as a weight. Descriptors
// hold every other aclDataType as kOther.
enum class DType : uint8_t {
  kBool,
  kUInt8,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt16,
  kUInt32,
  kUInt64,
  kFloat16,
  kBFloat16,
  kFloat,
  kDouble,
  kComplex64,
  kComplex128,
  kInt4,
  kOther,
};
inline constexpr size_t kTypeCount = static_cast<size_t>(DType::kInt4);

// In casting order: a result converts within its kind or to a later one.
enum class Category : uint8_t { kBool, kInteger, kFloating, kComplex };

constexpr Category category_of(DType type) {
  if (type == DType::kBool) return Category::kBool;
  if (type < DType::kFloat16) return Category::kInteger;
  return type < DType::kComplex64 ? Category::kFloating : Category::kComplex;
}
constexpr bool is_integral(DType type) { return category_of(type) <= Category::kInteger; }
constexpr bool is_complex(DType type) { return category_of(type) == Category::kComplex; }
constexpr bool is_half(DType type) { return type == DType::kFloat16 || type == DType::kBFloat16; }
constexpr bool castable(DType from, DType to) { return category_of(from) <= category_of(to); }

// Two INT4 elements share their byte.
inline constexpr std::array<uint8_t, kTypeCount + 2> kTypeSizes{1, 1, 1, 2, 4, 8, 2, 4, 8, 2, 2, 4, 8, 8, 16, 1, 1};
constexpr int64_t size_of(DType type) { return kTypeSizes[static_cast<size_t>(type)]; }
constexpr int64_t alignment_of(DType type) { return is_complex(type) ? size_of(type) / 2 : size_of(type); }

// The type in which arithmetic on `type` is carried out. Narrow integers widen, and wrap when the result is narrowed.
constexpr DType compute_type(DType type) {
  if (is_half(type)) return DType::kFloat;
  if (type == DType::kUInt32) return DType::kInt64;
  return is_integral(type) && size_of(type) < 4 ? DType::kInt32 : type;
}

class TypeSet {
 public:
  constexpr TypeSet() = default;
  constexpr TypeSet(std::initializer_list<DType> types) {
    for (const DType type : types) bits_ |= 1U << static_cast<unsigned>(type);
  }

  constexpr bool has(DType type) const { return (bits_ >> static_cast<unsigned>(type) & 1U) != 0; }
  constexpr bool empty() const { return bits_ == 0; }
  constexpr bool operator==(const TypeSet&) const = default;
  constexpr TypeSet operator|(TypeSet other) const { return from_bits(bits_ | other.bits_); }
  constexpr TypeSet operator|(DType type) const { return *this | TypeSet{type}; }
  constexpr TypeSet operator&(TypeSet other) const { return from_bits(bits_ & other.bits_); }
  constexpr TypeSet without(TypeSet other) const { return from_bits(bits_ & ~other.bits_); }
  constexpr TypeSet without(DType type) const { return without(TypeSet{type}); }
  std::vector<DType> members() const;

 private:
  static constexpr TypeSet from_bits(unsigned bits) {
    TypeSet set;
    set.bits_ = bits;
    return set;
  }
  unsigned bits_ = 0;
};

// The deduced type of two tensors, or of a tensor and a scalar. Empty where the two do not combine.
std::optional<DType> promote(DType a, DType b);
std::optional<DType> promote_with_scalar(DType tensor, DType scalar);

// What is known about a value of aclDataType.
struct TypeInfo {
  aclDataType code;
  std::string_view name;
  int bits;
  DType type;
};

// Null for a number outside the enum.
const TypeInfo* find_type(int code);
const TypeInfo& info_of(DType type);
inline std::string_view name_of(DType type) { return info_of(type).name; }
std::string to_text(TypeSet types);

}  // namespace foothill

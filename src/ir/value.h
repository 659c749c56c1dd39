// Single values on the host: scalars, constants, and what is worked out from them once per task.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>

#include "core/dtype.h"
#include "ir/element/primitive.h"

namespace foothill {

// The bytes of one element. Its type is known from elsewhere.
struct Value {
  alignas(8) std::array<std::byte, 16> bytes{};

  template <class T>
  static Value of(T element) {
    Value value;
    std::memcpy(value.bytes.data(), &element, sizeof element);
    return value;
  }

  static Value at(const void* address, DType type) {
    Value value;
    std::memcpy(value.bytes.data(), address, static_cast<size_t>(size_of(type)));
    return value;
  }

  template <class T>
  T as() const {
    T element;
    std::memcpy(&element, bytes.data(), sizeof element);
    return element;
  }

  bool operator==(const Value&) const = default;
};

// Both need a DefaultFloatMode.
Value convert(const Value& value, DType from, DType to);
Value evaluate(Primitive primitive, DType type, const Value& a, const Value& b = {}, const Value& c = {});

// What a reduction by Add, Min or Max starts from.
Value identity_of(Primitive primitive, DType type);

struct Scalar {
  const TypeInfo* info = nullptr;
  Value value;

  DType type() const { return info->type; }
  double real() const { return convert(value, type(), DType::kDouble).as<double>(); }
};

}  // namespace foothill

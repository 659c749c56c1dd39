// The objects behind the handles of legacy operators. They don't depend on the runtime, and outlast aclFinalize.
#pragma once

#include <map>
#include <variant>

#include "api/boundary.h"
#include "api/descriptors.h"
#include "lower/values/shape.h"

namespace foothill::api {

struct TensorDesc {
  aclDataType type{};
  lower::Shape shape{};
  aclFormat format{};
  lower::Shape stored_shape{};
  aclFormat stored_format{};
  bool on_host = false;

  bool absent() const { return type == ACL_DT_UNDEFINED; }
};

struct DataBuffer {
  void* data;
  size_t bytes;
};

using Attribute = std::variant<bool, int64_t, float, std::string, aclDataType, std::vector<uint8_t>,
                               std::vector<int64_t>, std::vector<float>, std::vector<std::vector<int64_t>>>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct LegacyObjects {
  HandleTable<TensorDesc> descs{HandleKind::kTensorDesc, "tensor descriptor", ACL_ERROR_INVALID_PARAM};
  HandleTable<DataBuffer> buffers{HandleKind::kDataBuffer, "data buffer", ACL_ERROR_INVALID_PARAM};
  HandleTable<Attributes> attributes{HandleKind::kAttributes, "set of attributes", ACL_ERROR_INVALID_PARAM};
};

LegacyObjects& legacy_objects();

template <class Body>
int legacy_call(const char* call, Body body) noexcept {
  return guard(call, Codes::kLegacy, body);
}

// The caller's array, which may be null if it is empty.
template <class T>
std::span<const T> counted(const T* values, const char* name, int count, const char* count_name, size_t most) {
  if (count < 0 || static_cast<size_t>(count) > most)
    fail(ACL_ERROR_INVALID_PARAM, "{} is {}, but it must be from 0 to {}", count_name, count, most);
  return {count > 0 ? required(values, name) : values, static_cast<size_t>(count)};
}

}  // namespace foothill::api

#pragma once

#include "api/boundary.h"
#include "api/descriptors.h"

namespace foothill::api {

// A creator: `make` returns the object, and a failure gives null.
template <class Handle, class T, class Make>
Handle* creator(const char* call, HandleTable<T> Descriptors::* table, Make make) {
  void* handle = nullptr;
  aclnn_call(call, [&] { handle = create(descriptors().*table, make()); });
  return static_cast<Handle*>(handle);
}

template <class T>
aclnnStatus destroyer(const char* call, HandleTable<T> Descriptors::* table, const void* handle,
                      const char* parameter) {
  return aclnn_call(call, [&] {
    if (handle != nullptr) destroy(descriptors().*table, handle, parameter);
  });
}

// The caller's array, which may be null if it is empty.
template <class T>
std::span<const T> array_of(const T* values, const char* name, uint64_t size, const char* size_name, size_t most) {
  if (size > most) fail(ACLNN_ERR_PARAM_INVALID, "{} is {}, but the limit is {}", size_name, size, most);
  return {size > 0 ? aclnn_required(values, name) : values, size};
}

}  // namespace foothill::api

// Scalars, arrays and lists.
#include "aclnn/acl_meta.h"
#include "api/nnopbase/creation.h"

using namespace foothill;
using namespace foothill::api;

namespace {

template <class Handle, class Stored, class Given>
Handle* create_array(const char* call, HandleTable<std::vector<Stored>> Descriptors::* table, const Given* value,
                     uint64_t size) {
  return creator<Handle>(call, table, [&] {
    const std::span<const Given> values = array_of(value, "value", size, "size", kLongestList);
    return std::vector<Stored>(values.begin(), values.end());
  });
}

template <class T>
aclnnStatus get_size(const char* call, HandleTable<T> Descriptors::* table, const void* handle, const char* parameter,
                     uint64_t* size) {
  return aclnn_call(call, [&] {
    aclnn_required(size, "size");
    *size = (descriptors().*table).get(aclnn_required(handle, parameter), parameter).size();
  });
}

// A member may be listed twice, or have gone with another list.
template <class Member>
aclnnStatus destroy_list(const char* call, HandleTable<List> Descriptors::* lists,
                         HandleTable<Member> Descriptors::* members, const void* list) {
  return aclnn_call(call, [&] {
    if (list == nullptr) return;
    Descriptors& tables = descriptors();
    for (const void* member : (tables.*lists).get(list, "array")) {
      if ((tables.*members).find(member) != nullptr) destroy(tables.*members, member, "member");
    }
    destroy(tables.*lists, list, "array");
  });
}

}  // namespace

aclScalar* aclCreateScalar(void* value, aclDataType dataType) {
  return creator<aclScalar>(__func__, &Descriptors::scalars, [&] {
    Scalar scalar{.info = find_type(dataType), .value = {}};
    aclnn_required(value, "value");
    if (scalar.info == nullptr)
      fail(ACLNN_ERR_PARAM_INVALID, "dataType is {}, which is not an aclDataType", static_cast<int>(dataType));
    std::memcpy(scalar.value.bytes.data(), value, (scalar.info->bits + 7) / 8);
    return scalar;
  });
}

aclIntArray* aclCreateIntArray(const int64_t* value, uint64_t size) {
  return create_array<aclIntArray>(__func__, &Descriptors::int_arrays, value, size);
}

aclFloatArray* aclCreateFloatArray(const float* value, uint64_t size) {
  return create_array<aclFloatArray>(__func__, &Descriptors::float_arrays, value, size);
}

aclBoolArray* aclCreateBoolArray(const bool* value, uint64_t size) {
  return create_array<aclBoolArray>(__func__, &Descriptors::bool_arrays, reinterpret_cast<const uint8_t*>(value), size);
}

aclTensorList* aclCreateTensorList(const aclTensor* const* value, uint64_t size) {
  return create_array<aclTensorList>(__func__, &Descriptors::tensor_lists, value, size);
}

aclScalarList* aclCreateScalarList(const aclScalar* const* value, uint64_t size) {
  return create_array<aclScalarList>(__func__, &Descriptors::scalar_lists, value, size);
}

aclnnStatus aclDestroyScalar(const aclScalar* scalar) {
  return destroyer(__func__, &Descriptors::scalars, scalar, "scalar");
}

aclnnStatus aclDestroyIntArray(const aclIntArray* array) {
  return destroyer(__func__, &Descriptors::int_arrays, array, "array");
}

aclnnStatus aclDestroyFloatArray(const aclFloatArray* array) {
  return destroyer(__func__, &Descriptors::float_arrays, array, "array");
}

aclnnStatus aclDestroyBoolArray(const aclBoolArray* array) {
  return destroyer(__func__, &Descriptors::bool_arrays, array, "array");
}

aclnnStatus aclDestroyTensorList(const aclTensorList* array) {
  return destroy_list(__func__, &Descriptors::tensor_lists, &Descriptors::tensors, array);
}

aclnnStatus aclDestroyScalarList(const aclScalarList* array) {
  return destroy_list(__func__, &Descriptors::scalar_lists, &Descriptors::scalars, array);
}

aclnnStatus aclGetIntArraySize(const aclIntArray* array, uint64_t* size) {
  return get_size(__func__, &Descriptors::int_arrays, array, "array", size);
}

aclnnStatus aclGetFloatArraySize(const aclFloatArray* array, uint64_t* size) {
  return get_size(__func__, &Descriptors::float_arrays, array, "array", size);
}

aclnnStatus aclGetBoolArraySize(const aclBoolArray* array, uint64_t* size) {
  return get_size(__func__, &Descriptors::bool_arrays, array, "array", size);
}

aclnnStatus aclGetTensorListSize(const aclTensorList* tensorList, uint64_t* size) {
  return get_size(__func__, &Descriptors::tensor_lists, tensorList, "tensorList", size);
}

aclnnStatus aclGetScalarListSize(const aclScalarList* scalarList, uint64_t* size) {
  return get_size(__func__, &Descriptors::scalar_lists, scalarList, "scalarList", size);
}

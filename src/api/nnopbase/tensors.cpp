#include <algorithm>

#include "aclnn/acl_meta.h"
#include "api/nnopbase/creation.h"

using namespace foothill;
using namespace foothill::api;

namespace {

Tensor make_tensor(const int64_t* viewDims, uint64_t viewDimsNum, int dataType, const int64_t* stride, int64_t offset,
                   int format, const int64_t* storageDims, uint64_t storageDimsNum, void* address) {
  return {array_of(viewDims, "viewDims", viewDimsNum, "viewDimsNum", kMaxDescriptorRank),
          dataType,
          stride,
          offset,
          format,
          array_of(storageDims, "storageDims", storageDimsNum, "storageDimsNum", kMaxDescriptorRank),
          address};
}

Tensor& find(const aclTensor* tensor) { return descriptors().tensors.get(aclnn_required(tensor, "tensor"), "tensor"); }

template <class T, class Member>
aclnnStatus get(const char* call, const aclTensor* tensor, T* result, const char* name, Member member) {
  return aclnn_call(call, [&] {
    aclnn_required(result, name);
    *result = std::invoke(member, find(tensor));
  });
}

aclnnStatus get_dims(const char* call, const aclTensor* tensor, Dims (Tensor::*member)() const, int64_t** values,
                     const char* name, uint64_t* count, const char* count_name) {
  return aclnn_call(call, [&] {
    aclnn_required(values, name);
    aclnn_required(count, count_name);
    const Dims dims = (find(tensor).*member)();
    *values = new int64_t[dims.size()];
    *count = dims.size();
    std::ranges::copy(dims, *values);
  });
}

}  // namespace

aclTensor* aclCreateTensor(const int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType, const int64_t* stride,
                           int64_t offset, aclFormat format, const int64_t* storageDims, uint64_t storageDimsNum,
                           void* tensorData) {
  return creator<aclTensor>(__func__, &Descriptors::tensors, [&] {
    return make_tensor(viewDims, viewDimsNum, dataType, stride, offset, format, storageDims, storageDimsNum,
                       tensorData);
  });
}

aclnnStatus aclInitTensor(aclTensor* tensor, const int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType,
                          const int64_t* stride, int64_t offset, aclFormat format, const int64_t* storageDims,
                          uint64_t storageDimsNum, void* tensorDataAddr) {
  return aclnn_call(__func__, [&] {
    Tensor& changed = find(tensor);
    changed = make_tensor(viewDims, viewDimsNum, dataType, stride, offset, format, storageDims, storageDimsNum,
                          tensorDataAddr);
  });
}

aclnnStatus aclDestroyTensor(const aclTensor* tensor) {
  return destroyer(__func__, &Descriptors::tensors, tensor, "tensor");
}

aclnnStatus aclSetRawTensorAddr(aclTensor* tensor, void* addr) {
  return aclnn_call(__func__, [&] { find(tensor).set_address(addr); });
}

aclnnStatus aclGetRawTensorAddr(const aclTensor* tensor, void** addr) {
  return get(__func__, tensor, addr, "addr", &Tensor::address);
}

aclnnStatus aclGetViewOffset(const aclTensor* tensor, int64_t* offset) {
  return get(__func__, tensor, offset, "offset", &Tensor::offset);
}

aclnnStatus aclGetFormat(const aclTensor* tensor, aclFormat* format) {
  return get(__func__, tensor, format, "format", &Tensor::format);
}

aclnnStatus aclGetDataType(const aclTensor* tensor, aclDataType* dataType) {
  return get(__func__, tensor, dataType, "dataType", [](const Tensor& found) { return found.info().code; });
}

aclnnStatus aclGetViewShape(const aclTensor* tensor, int64_t** viewDims, uint64_t* viewDimsNum) {
  return get_dims(__func__, tensor, &Tensor::shape, viewDims, "viewDims", viewDimsNum, "viewDimsNum");
}

aclnnStatus aclGetViewStrides(const aclTensor* tensor, int64_t** stridesValue, uint64_t* stridesNum) {
  return get_dims(__func__, tensor, &Tensor::strides, stridesValue, "stridesValue", stridesNum, "stridesNum");
}

aclnnStatus aclGetStorageShape(const aclTensor* tensor, int64_t** storageDims, uint64_t* storageDimsNum) {
  return get_dims(__func__, tensor, &Tensor::storage, storageDims, "storageDims", storageDimsNum, "storageDimsNum");
}

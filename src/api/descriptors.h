// The objects behind the aclnn handles. They don't depend on the runtime, and outlast aclFinalize.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/handle_table.h"
#include "lower/binding/bind.h"
#include "ops/operator.h"
#include "runtime/state.h"

namespace foothill::api {

inline constexpr size_t kLongestList = 1 << 20;

// The handles of the members, which may be null.
using List = std::vector<const void*>;

// The descriptor of each output whose size depends on data, and the axis of that size.
using ResizedOutputs = std::vector<std::pair<const void*, size_t>>;

struct Executor {
  const ops::Operator* op = nullptr;
  std::unique_ptr<lower::BoundPlan> bound;
  uint64_t workspace_size = 0;
  bool repeatable = false;
  std::string description{};          // for the trace, and for a search for NaN
  const check::Site* site = nullptr;  // of phase one, in check mode
  ResizedOutputs resized{};
};

struct Descriptors {
  HandleTable<Tensor> tensors{HandleKind::kTensor, "tensor", ACLNN_ERR_PARAM_INVALID};
  HandleTable<Scalar> scalars{HandleKind::kScalar, "scalar", ACLNN_ERR_PARAM_INVALID};
  HandleTable<std::vector<int64_t>> int_arrays{HandleKind::kIntArray, "int array", ACLNN_ERR_PARAM_INVALID};
  HandleTable<std::vector<float>> float_arrays{HandleKind::kFloatArray, "float array", ACLNN_ERR_PARAM_INVALID};
  HandleTable<std::vector<uint8_t>> bool_arrays{HandleKind::kBoolArray, "bool array", ACLNN_ERR_PARAM_INVALID};
  HandleTable<List> tensor_lists{HandleKind::kTensorList, "tensor list", ACLNN_ERR_PARAM_INVALID};
  HandleTable<List> scalar_lists{HandleKind::kScalarList, "scalar list", ACLNN_ERR_PARAM_INVALID};
  HandleTable<Executor> executors{HandleKind::kExecutor, "executor", ACLNN_ERR_PARAM_INVALID};
};

Descriptors& descriptors();

template <class T>
void* create(HandleTable<T>& table, T object) {
  void* handle = table.insert(std::move(object));
  runtime::observer::created(handle, table.noun());
  return handle;
}

template <class T>
void destroy(HandleTable<T>& table, const void* handle, std::string_view parameter) {
  table.get(handle, parameter);
  table.erase(handle);
  runtime::observer::destroyed(handle);
}

}  // namespace foothill::api
